#include "lowering/cpu/vector/Lanes.h"

#include "lowering/backend/Strided.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

using LaneList = SmallVector<int64_t, 16>;

template <typename Function>
static LaneList listOf(int64_t count, Function lane) {
  return llvm::map_to_vector<16>(llvm::seq(count), lane);
}

static Pieces combineEach(const Pieces &lhs, const Pieces &rhs, Combine combine) {
  Pieces result;
  for (auto [left, right] : llvm::zip_equal(lhs, rhs))
    result.push_back(combine(left, right));
  return result;
}

/// As a balanced tree, which is shorter than a chain and rounds less.
static Pieces combineTree(int64_t begin, int64_t end, function_ref<Pieces(int64_t)> term,
                          Combine combine) {
  if (end - begin == 1)
    return term(begin);
  int64_t middle = (begin + end) / 2;
  Pieces first = combineTree(begin, middle, term, combine);
  return combineEach(first, combineTree(middle, end, term, combine), combine);
}

VectorType Lanes::vectorOf(Type element) const { return VectorType::get(width, element); }

Value Lanes::splat(Value scalar) const {
  if (auto known = scalar.getDefiningOp<arith::ConstantOp>())
    return constant(known.getValue());
  return vector::BroadcastOp::create(builder, vectorOf(scalar.getType()), scalar);
}

Value Lanes::constant(TypedAttr scalar) const {
  return arith::ConstantOp::create(
      builder, DenseElementsAttr::get(vectorOf(scalar.getType()), Attribute(scalar)));
}

Value Lanes::ramp(Type element, int64_t step) const {
  auto values = llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) -> Attribute {
    return builder.getIntegerAttr(element, lane * step);
  });
  return arith::ConstantOp::create(builder, DenseElementsAttr::get(vectorOf(element), values));
}

Value Lanes::firstLanes(Index count) const {
  if (count.isStatic()) {
    SmallVector<bool> isValid(count.valueOr(0), true);
    isValid.resize(width, false);
    return arith::ConstantOp::create(
        builder, DenseElementsAttr::get(vectorOf(builder.getI1Type()), isValid));
  }
  Value narrow =
      arith::IndexCastOp::create(builder, builder.getI32Type(), min(count, width).value(builder));
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, ramp(narrow.getType(), 1),
                               splat(narrow));
}

Value Lanes::inRange(Index start, int64_t step, Index size) const {
  // The limits are clamped to what the lanes span, so that 32 bits are enough to compare.
  int64_t span = std::abs(step) * width + 1;
  Type type = builder.getIntegerType(span < std::numeric_limits<int32_t>::max() ? 32 : 64);
  auto limit = [&](Index value) {
    return splat(
        arith::IndexCastOp::create(builder, type, max(min(value, span), -span).value(builder)));
  };
  Value offsets = ramp(type, step);
  Value above =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, offsets, limit(0 - start));
  Value below =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, offsets, limit(size - start));
  return arith::AndIOp::create(builder, above, below);
}

Value Lanes::shuffle(Value first, Value second, ArrayRef<int64_t> lanes) const {
  return vector::ShuffleOp::create(builder, first, second, lanes);
}

Value Lanes::pick(ArrayRef<Value> pieces, ArrayRef<int64_t> sources) const {
  llvm::SmallSetVector<int64_t, 8> used;
  llvm::SmallDenseMap<int64_t, int64_t> pieceAt;
  bool collides = false;
  for (int64_t source : sources) {
    used.insert(source / width);
    collides |= pieceAt.try_emplace(source % width, source / width).first->second != source / width;
  }
  auto sourceOf = [&](int64_t lane) { return lane < std::ssize(sources) ? sources[lane] : -1; };

  // Blends are cheaper than shuffles, so lanes that can stay where they are move only at the end.
  Value result = pieces[used[0]];
  LaneList position = listOf(
      width, [&](int64_t lane) { return sourceOf(lane) < 0 ? lane : sourceOf(lane) % width; });
  LaneList identity = listOf(width, [](int64_t lane) { return lane; });
  for (int64_t piece : llvm::drop_begin(used)) {
    if (used.size() > 2 && !collides) {
      result = shuffle(result, pieces[piece], listOf(width, [&](int64_t lane) {
                         return pieceAt.lookup_or(lane, -1) == piece ? width + lane : lane;
                       }));
      continue;
    }
    result = shuffle(result, pieces[piece], listOf(width, [&](int64_t lane) {
                       bool isHere = sourceOf(lane) >= 0 && sourceOf(lane) / width == piece;
                       return isHere ? width + sourceOf(lane) % width : position[lane];
                     }));
    position = identity;
  }
  return position == identity ? result : shuffle(result, result, position);
}

Pieces Lanes::pick(ArrayRef<Value> pieces, int64_t count,
                   function_ref<int64_t(int64_t)> source) const {
  Pieces result;
  for (int64_t first = 0; first < count; first += width)
    result.push_back(pick(pieces, listOf(std::min(width, count - first),
                                         [&](int64_t lane) { return source(first + lane); })));
  return result;
}

Pieces Lanes::transpose(ArrayRef<Value> rows) const {
  // Each round swaps the off-diagonal blocks of one size.
  Pieces result(rows);
  for (int64_t block = width / 2; block > 0; block /= 2) {
    LaneList upper = listOf(width, [&](int64_t l) { return (l & block) ? width + l - block : l; });
    LaneList lower = listOf(width, [&](int64_t l) { return (l & block) ? width + l : l + block; });
    for (int64_t row : llvm::seq(width)) {
      if (row & block)
        continue;
      Value top = result[row], bottom = result[row + block];
      result[row] = shuffle(top, bottom, upper);
      result[row + block] = shuffle(top, bottom, lower);
    }
  }
  return result;
}

Value Lanes::reduceAll(ArrayRef<Value> pieces, Combine combine) const {
  Value total = combineTree(
      0, std::ssize(pieces), [&](int64_t piece) { return Pieces{pieces[piece]}; }, combine)[0];
  for (int64_t half = width / 2; half > 0; half /= 2) {
    auto lanesFrom = [&](int64_t first) {
      return shuffle(total, total, listOf(half, [&](int64_t lane) { return first + lane; }));
    };
    Value low = lanesFrom(0);
    total = combine(low, lanesFrom(half));
  }
  return vector::ExtractOp::create(builder, total, 0);
}

Pieces Lanes::reduceEachRow(Pieces block, int64_t rows, int64_t columns, Combine combine) const {
  // Halving needs only shuffles of two vectors, and an odd stride only blends.
  for (; columns % 2 == 0; columns /= 2) {
    auto alternate = [&](int64_t parity) {
      return pick(block, rows * columns / 2, [&](int64_t lane) { return 2 * lane + parity; });
    };
    block = combineTree(0, 2, alternate, combine);
  }
  auto column = [&](int64_t index) {
    return pick(block, rows, [&](int64_t row) { return row * columns + index; });
  };
  return combineTree(0, columns, column, combine);
}

Pieces Lanes::reduceEachColumn(const Pieces &block, int64_t rows, int64_t columns,
                               Combine combine) const {
  auto row = [&](int64_t index) {
    return pick(block, columns, [&](int64_t column) { return index * columns + column; });
  };
  return combineTree(0, rows, row, combine);
}

Value Lanes::loadContiguous(Value flat, Index start, int64_t count) const {
  auto type = VectorType::get(count, getElementTypeOrSelf(flat));
  Value loaded = vector::LoadOp::create(builder, type, flat, start.value(builder));
  if (count == width)
    return loaded;
  Value zeros = arith::ConstantOp::create(builder, builder.getZeroAttr(type));
  return shuffle(loaded, zeros, listOf(width, [&](int64_t lane) { return std::min(lane, count); }));
}

Value Lanes::loadSpan(const Run &run) const {
  int64_t stride = run.stride.valueOr(0);
  int64_t lowest = std::min<int64_t>(0, (run.count - 1) * stride);
  int64_t span = (run.count - 1) * std::abs(stride) + 1;
  // The last vector overlaps the one before it, so that it is whole and ends with the span.
  int64_t count = std::min(span, width), numPieces = llvm::divideCeilSigned(span, width);
  auto startOf = [&](int64_t piece) { return std::min(piece * width, span - count); };
  Pieces pieces;
  for (int64_t piece : llvm::seq(numPieces))
    pieces.push_back(loadContiguous(run.flat, run.start + (lowest + startOf(piece)), count));
  return pick(pieces, listOf(run.count, [&](int64_t lane) {
                int64_t offset = lane * stride - lowest, piece = offset / width;
                return piece * width + offset - startOf(piece);
              }));
}

Value Lanes::offsetsOf(const Run &run) const {
  Value lanes = ramp(builder.getIndexType(), 1);
  return arith::MulIOp::create(builder, lanes, splat(run.stride.value(builder)));
}

Value Lanes::load(const Run &run, Value outside) const {
  VectorType type = vectorOf(getElementTypeOrSelf(run.flat));
  if (run.mask) {
    Value rest = outside ? splat(outside) : constant(builder.getZeroAttr(type.getElementType()));
    Value start = run.start.value(builder);
    if (run.stride == 1)
      return vector::MaskedLoadOp::create(builder, type, run.flat, start, run.mask, rest);
    return vector::GatherOp::create(builder, type, run.flat, start, offsetsOf(run), run.mask, rest);
  }
  if (run.stride.isStatic() && std::abs(run.stride.valueOr(0)) <= widestShuffledStride)
    return loadSpan(run);
  SmallVector<Value> elements;
  for (int64_t lane : llvm::seq(run.count))
    elements.push_back(
        memref::LoadOp::create(builder, run.flat, (run.start + run.stride * lane).value(builder)));
  elements.resize(width, Value(elements.back()));
  return vector::FromElementsOp::create(builder, type, elements);
}

void Lanes::store(const Run &run, Value vector) const {
  Value start = run.start.value(builder);
  if (run.mask && run.stride == 1) {
    vector::MaskedStoreOp::create(builder, run.flat, start, run.mask, vector);
  } else if (run.mask) {
    vector::ScatterOp::create(builder, Type(), run.flat, start, offsetsOf(run), run.mask, vector);
  } else if (run.stride == 1) {
    if (run.count < width)
      vector = shuffle(vector, vector, listOf(run.count, [](int64_t lane) { return lane; }));
    vector::StoreOp::create(builder, vector, run.flat, start);
  } else {
    for (int64_t lane : llvm::seq(run.count)) {
      Value element = vector::ExtractOp::create(builder, vector, lane);
      memref::StoreOp::create(builder, element, run.flat,
                              (run.start + run.stride * lane).value(builder));
    }
  }
}

void Lanes::prefetch(Value flat, Index position) const {
  memref::PrefetchOp::create(builder, flat, position.value(builder), /*isWrite=*/false,
                             /*localityHint=*/2, /*isDataCache=*/true);
}

void Lanes::stream(Value flat, Index start, ArrayRef<Value> vectors, Value wanted) const {
  int64_t elementBytes = bytesOf(getElementTypeOrSelf(flat)), alignment = width * elementBytes;
  Index base(builder, memref::ExtractAlignedPointerAsIndexOp::create(builder, flat).getResult());
  Value bypasses = isEqual(builder, (base + start * elementBytes) % alignment, 0);
  if (wanted)
    bypasses = arith::AndIOp::create(builder, bypasses, wanted);
  auto storeAll = [&](bool isNontemporal) {
    for (auto [piece, vector] : llvm::enumerate(vectors)) {
      Value position = (start + width * static_cast<int64_t>(piece)).value(builder);
      auto store = vector::StoreOp::create(builder, vector, flat, position, isNontemporal);
      if (isNontemporal)
        store.setAlignment(alignment);
    }
    return Value();
  };
  emitIfElse(builder, bypasses, [&] { return storeAll(true); }, [&] { return storeAll(false); });
}

Value Lanes::concatenate(ArrayRef<Value> vectors) const {
  if (vectors.size() == 1)
    return vectors.front();
  Value low = concatenate(vectors.take_front(vectors.size() / 2));
  return shuffle(low, concatenate(vectors.drop_front(vectors.size() / 2)),
                 listOf(width * std::ssize(vectors), [](int64_t lane) { return lane; }));
}

} // namespace sdfuse::sd::cpu
