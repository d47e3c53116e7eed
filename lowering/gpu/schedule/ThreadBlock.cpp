#include "lowering/gpu/schedule/ThreadBlock.h"

#include "lowering/backend/Arithmetic.h"
#include "lowering/backend/Strided.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

/// Each thread passes this many values through shared memory at a time.
static constexpr int64_t valuesPerRound = 4;
static constexpr int64_t largestElementBytes = 8;

/// Each bit of `bits` on its own, the lowest first.
static SmallVector<int64_t> separate(int64_t bits) {
  SmallVector<int64_t> each;
  for (; bits != 0; bits &= bits - 1)
    each.push_back(bits & -bits);
  return each;
}

ThreadBlock::ThreadBlock(Emitter &builder, Index blocks, int64_t threads, Options options)
    : builder(builder), launch(createLaunch(builder, blocks, threads, options.origin)),
      threads(threads) {
  if (options.isNarrow)
    launch->setAttr(narrowAttrName, builder.getUnitAttr());
  if (options.residentBlocks > 1)
    launch->setAttr(residentAttrName, builder.getI64IntegerAttr(options.residentBlocks));
  builder.setInsertionPointToStart(&launch.getBody().front());
}

ThreadBlock::~ThreadBlock() {
  setSharedBytes(launch, mostSharedBytes);
  builder.setInsertionPointAfter(launch);
}

Index ThreadBlock::block() const { return {builder, LaunchOp(launch).getBlockIds().x}; }

Index ThreadBlock::thread() const { return {builder, LaunchOp(launch).getThreadIds().x}; }

Index ThreadBlock::threadIn(const Dimension &dimension) const {
  if (dimension.threads == 1)
    return 0;
  Index place = thread() / dimension.threadStride;
  return dimension.threadStride * dimension.threads == threads ? place : place % dimension.threads;
}

Value ThreadBlock::isFirstIn(int64_t bits) {
  bits &= threads - 1;
  if (bits == 0)
    return {};
  Value kept = arith::AndIOp::create(builder, thread().value(builder), Index(bits).value(builder));
  return isEqual(builder, Index(builder, kept), 0);
}

Coordinates ThreadBlock::locate(const Dimension &dimension, Index start) {
  Coordinates coordinates{&dimension};
  Index first = start + threadIn(dimension) * dimension.vector;
  int64_t run = dimension.threads * dimension.vector;
  for (int64_t fixed = 0; fixed < dimension.step(); fixed += run) {
    bool isKnownInside = start.isStatic() && dimension.extent.isStatic() &&
                         start.valueOr(0) + fixed + run <= dimension.extent.valueOr(0);
    if (isKnownInside || !dimension.isRagged()) {
      coordinates.vectors.push_back({first, fixed});
      continue;
    }
    Index position = first + fixed;
    coordinates.vectors.push_back({min(position, dimension.extent - dimension.vector), 0,
                                   isLess(builder, position, dimension.extent)});
  }
  return coordinates;
}

void ThreadBlock::forEachStep(const Dimension &dimension, Index ordinal, Carried &carried,
                              function_ref<void(Index)> body) {
  Index start = ordinal * dimension.span;
  if (!dimension.isSerial())
    return body(start);
  emitLoop(builder, start, min(start + dimension.span, dimension.extent), dimension.step(), carried,
           body);
}

int64_t ThreadBlock::scratchBytes(int64_t threads) {
  return valuesPerRound * threads * largestElementBytes;
}

int64_t ThreadBlock::reserveShared(int64_t bytes) {
  int64_t offset = sharedBytes;
  sharedBytes = static_cast<int64_t>(llvm::alignTo(offset + bytes, vectorBytes));
  mostSharedBytes = std::max(mostSharedBytes, sharedBytes);
  return offset;
}

Value ThreadBlock::sharedView(Type element, int64_t count, int64_t offset) {
  auto space = builder.getAttr<mlir::gpu::AddressSpaceAttr>(mlir::gpu::AddressSpace::Workgroup);
  auto typeOf = [&](int64_t size, Type type) {
    return MemRefType::get(size, type, MemRefLayoutAttrInterface(), space);
  };
  Value memory = mlir::gpu::DynamicSharedMemoryOp::create(
      builder, typeOf(ShapedType::kDynamic, builder.getI8Type()));
  return memref::ViewOp::create(builder, typeOf(count, element), memory,
                                Index(offset).value(builder), ValueRange());
}

Value ThreadBlock::allocateShared(Type element, int64_t count) {
  return sharedView(element, count, reserveShared(count * bytesOf(element)));
}

void ThreadBlock::reuseSharedMemory() {
  barrier();
  sharedBytes = 0;
  scratchOffset.reset();
}

void ThreadBlock::barrier() { mlir::gpu::BarrierOp::create(builder); }

Value ThreadBlock::shuffle(Value value, int64_t bit) {
  auto shuffleWord = [&](Value word) -> Value {
    return mlir::gpu::ShuffleOp::create(builder, word, static_cast<int32_t>(bit), warpSize,
                                        mlir::gpu::ShuffleMode::XOR)
        .getShuffleResult();
  };
  Type type = value.getType(), word = builder.getI32Type();
  unsigned width = type.getIntOrFloatBitWidth();
  if (width == 32)
    return shuffleWord(value);
  Type integer = builder.getIntegerType(width);
  Value bits = builder.createOrFold<arith::BitcastOp>(integer, value);
  if (width < 32) {
    bits = arith::TruncIOp::create(builder, integer,
                                   shuffleWord(arith::ExtUIOp::create(builder, word, bits)));
  } else {
    auto shuffleLowHalf = [&](Value whole) -> Value {
      return arith::ExtUIOp::create(builder, integer,
                                    shuffleWord(arith::TruncIOp::create(builder, word, whole)));
    };
    Value half = emitInteger(builder, 32, width), low = shuffleLowHalf(bits);
    Value high = shuffleLowHalf(arith::ShRUIOp::create(builder, bits, half));
    bits = arith::OrIOp::create(builder, low, arith::ShLIOp::create(builder, high, half));
  }
  return builder.createOrFold<arith::BitcastOp>(type, bits);
}

void ThreadBlock::throughSharedMemory(ArrayRef<Value> values, ArrayRef<Index> senders,
                                      function_ref<void(size_t, ArrayRef<Value>)> receive) {
  if (!scratchOffset)
    scratchOffset = reserveShared(scratchBytes(threads));
  for (size_t first = 0; first < values.size(); first += valuesPerRound) {
    // Slower threads may still be reading the round before.
    barrier();
    SmallVector<Value> slots;
    for (Value value : values.drop_front(first).take_front(valuesPerRound)) {
      int64_t offset = *scratchOffset + std::ssize(slots) * threads * largestElementBytes;
      slots.push_back(sharedView(value.getType(), threads, offset));
      storeVector(builder, value, slots.back(), thread());
    }
    barrier();
    for (auto [position, slot] : llvm::enumerate(slots))
      receive(first + position, llvm::map_to_vector(senders, [&](Index sender) {
                return loadVector(builder, 1, slot, sender).front();
              }));
  }
}

void ThreadBlock::allReduce(MutableArrayRef<Value> values, ArrayRef<Operation *> combiners,
                            int64_t bits) {
  auto butterfly = [&](ArrayRef<int64_t> laneBits) {
    for (int64_t bit : laneBits)
      for (auto [value, combiner] : llvm::zip_equal(values, combiners))
        value = emitCombination(builder, combiner, value, shuffle(value, bit));
  };
  SmallVector<int64_t> laneBits = separate(bits & (warpSize - 1));
  SmallVector<int64_t> warpBits = separate(bits & -warpSize);
  butterfly(laneBits);
  if (warpBits.empty())
    return;

  // Lanes that now agree each fetch from a different warp, and then shuffle again.
  laneBits.truncate(std::min(laneBits.size(), warpBits.size()));
  Index first = thread();
  for (int64_t bit : warpBits)
    first = first - thread() / bit % 2 * bit;
  for (auto [laneBit, warpBit] : llvm::zip(laneBits, warpBits))
    first = first + thread() / laneBit % 2 * warpBit;
  SmallVector<Index> senders = {first};
  for (int64_t bit : llvm::drop_begin(warpBits, laneBits.size()))
    for (Index sender : SmallVector<Index>(senders))
      senders.push_back(sender + bit);
  throughSharedMemory(values, senders, [&](size_t position, ArrayRef<Value> copies) {
    values[position] = copies.front();
    for (Value copy : copies.drop_front())
      values[position] = emitCombination(builder, combiners[position], values[position], copy);
  });
  butterfly(laneBits);
}

SmallVector<Value> ThreadBlock::exchange(ArrayRef<Value> values, int64_t bit) {
  if (bit < warpSize)
    return llvm::map_to_vector(values, [&](Value value) { return shuffle(value, bit); });
  Value partner =
      arith::XOrIOp::create(builder, thread().value(builder), Index(bit).value(builder));
  SmallVector<Value> received;
  throughSharedMemory(values, Index(builder, partner),
                      [&](size_t, ArrayRef<Value> copies) { received.push_back(copies.front()); });
  return received;
}

void storeVector(Emitter &builder, ArrayRef<Value> values, Value flat, Index offset) {
  Value position = offset.value(builder);
  if (values.size() == 1) {
    memref::StoreOp::create(builder, values.front(), flat, position);
    return;
  }
  Type element = getElementTypeOrSelf(flat);
  Value whole =
      vector::FromElementsOp::create(builder, VectorType::get(std::ssize(values), element), values);
  vector::StoreOp::create(builder, whole, flat, position, /*nontemporal=*/false,
                          llvm::Align(values.size() * bytesOf(element)));
}

SmallVector<Value> loadVector(Emitter &builder, int64_t count, Value flat, Index offset) {
  Value position = offset.value(builder);
  if (count == 1)
    return {memref::LoadOp::create(builder, flat, position)};
  Type element = getElementTypeOrSelf(flat);
  Value whole =
      vector::LoadOp::create(builder, VectorType::get(count, element), flat, position,
                             /*nontemporal=*/false, llvm::Align(count * bytesOf(element)));
  return vector::ToElementsOp::create(builder, whole).getElements();
}

} // namespace sdfuse::sd::gpu
