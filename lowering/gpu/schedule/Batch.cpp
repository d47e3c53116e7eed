#include "lowering/gpu/schedule/Batch.h"

#include "lowering/backend/Arithmetic.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

static bool touches(const Coordinates &coordinates, LoopMask loops) {
  return (coordinates.dimension->mask() & loops).any();
}

static bool dependsOnData(Value index) {
  Operation *op = index.getDefiningOp();
  return isa_and_present<arith::IndexCastOp>(op) ||
         (isa_and_present<arith::AddIOp, arith::MulIOp>(op) &&
          llvm::any_of(op->getOperands(), dependsOnData));
}

Batch::Batch(Emitter &builder, const Stage &stage, ArrayRef<Coordinates> coordinates)
    : b(builder), stage(stage), coordinates(coordinates), weights(coordinates.size(), 1) {
  for (size_t dimension = coordinates.size(); dimension-- > 1;)
    weights[dimension - 1] = weights[dimension] * coordinates[dimension].dimension->registers();
}

int64_t Batch::registerAt(size_t dimension, Point point) const {
  return point / weights[dimension] % coordinates[dimension].dimension->registers();
}

SmallVector<Batch::Point> Batch::pointsOf(LoopMask loops) const {
  SmallVector<Point> points = {0};
  for (auto [each, weight] : llvm::zip_equal(coordinates, weights)) {
    if (!touches(each, loops))
      continue;
    for (Point outer : std::exchange(points, {}))
      for (int64_t digit : llvm::seq(each.dimension->registers()))
        points.push_back(outer + digit * weight);
  }
  return points;
}

Batch::Point Batch::firstLike(Point point, LoopMask loops) const {
  Point first = 0;
  for (auto [dimension, each] : llvm::enumerate(coordinates)) {
    int64_t digit = touches(each, loops) ? registerAt(dimension, point) : 0;
    if (each.dimension->isUniform(loops))
      digit -= digit % each.dimension->vector;
    first += digit * weights[dimension];
  }
  return first;
}

Value Batch::isInside(Point point, LoopMask loops) {
  Value inside;
  for (auto [dimension, each] : llvm::enumerate(coordinates))
    if (touches(each, loops))
      inside = emitAnd(
          b, inside, each.vectors[registerAt(dimension, point) / each.dimension->vector].isInside);
  return inside;
}

Batch::Sum Batch::digit(size_t dimension, Point point, size_t begin, size_t end) {
  const Dimension &along = *coordinates[dimension].dimension;
  int64_t which = registerAt(dimension, point), element = which % along.vector;
  const Coordinates::Vector &vector = coordinates[dimension].vectors[which / along.vector];
  ArrayRef<Index> own = ArrayRef(along.extents).slice(begin, end - begin);
  ArrayRef<Index> inner = ArrayRef(along.extents).drop_front(end);
  if (begin == 0 && inner.empty())
    return {vector.varying, vector.fixed + element};

  auto holdsWholeVectors = [&](ArrayRef<Index> extents) {
    int64_t alignment = 1;
    for (Index extent : extents)
      alignment = std::min(alignment * alignmentOf(extent), along.vector);
    return alignment == along.vector;
  };
  // One division serves a whole vector, unless that may straddle the end of a loop.
  int64_t skipped = holdsWholeVectors(inner.empty() ? own : inner) ? element : 0;
  auto [entry, isNew] =
      digits.try_emplace({static_cast<int64_t>(dimension), which - skipped,
                          static_cast<int64_t>(begin), static_cast<int64_t>(end)});
  if (isNew) {
    Index outer = (vector.varying + (vector.fixed + element - skipped)) / product(inner);
    entry->second = begin == 0 ? outer : outer % product(own);
  }
  return {entry->second, inner.empty() ? skipped : 0};
}

Value Batch::loopIndex(unsigned loop, Point point) {
  for (auto [dimension, each] : llvm::enumerate(coordinates)) {
    for (auto [position, candidate] : llvm::enumerate(each.dimension->loops)) {
      if (candidate != loop)
        continue;
      Sum index = digit(dimension, point, position, position + 1);
      return (index.varying + index.fixed).value(b);
    }
  }
  return Index(0).value(b);
}

Value Batch::wideIndex(Value index, Point point) {
  if (!dependsOnData(index))
    return arith::IndexCastOp::create(b, b.getI64Type(), at(index, point));
  Operation *op = index.getDefiningOp();
  if (isa<arith::IndexCastOp>(op))
    return at(op->getOperand(0), point);
  Value lhs = wideIndex(op->getOperand(0), point);
  return emitCombination(b, op, lhs, wideIndex(op->getOperand(1), point));
}

Batch::Address Batch::addressOf(const Place &place, Point point) {
  Sum total{place.offset};
  if (place.offset.isStatic())
    total = {0, place.offset.valueOr(0)};
  for (auto [dimension, each] : llvm::enumerate(coordinates)) {
    ArrayRef<unsigned> loops = each.dimension->loops;
    for (size_t begin = 0, end = 1; begin < loops.size(); begin = end++) {
      while (end < loops.size() && place.continues(loops[end - 1], loops[end]))
        ++end;
      Index stride = place.strides[loops[end - 1]];
      if (stride == 0)
        continue;
      Sum index = digit(dimension, point, begin, end);
      if (stride.isStatic())
        total.fixed += std::exchange(index.fixed, 0) * stride.valueOr(0);
      total.varying = total.varying + (index.varying + index.fixed) * stride;
    }
  }

  Value isPresent;
  for (const Place::Axis &axis : place.computedAxes) {
    Value index, size = axis.size.value(b);
    if (dependsOnData(axis.index)) {
      Value wide = wideIndex(axis.index, point);
      size = arith::IndexCastOp::create(b, wide.getType(), size);
      isPresent = emitAnd(b, isPresent, isWithin(b, wide, size));
      index = arith::IndexCastOp::create(b, b.getIndexType(), wide);
    } else {
      index = at(axis.index, point);
      if (axis.isChecked)
        isPresent = emitAnd(b, isPresent, isWithin(b, index, size));
    }
    total.varying = total.varying + Index(b, index) * axis.stride;
  }
  return {total.varying + total.fixed, isPresent};
}

Batch::Run Batch::runOf(const Place &place) const {
  for (auto [each, weight] : llvm::zip_equal(coordinates, weights))
    if (int64_t width = place.widthAlong(*each.dimension, each.dimension->vector); width > 1)
      return {width, weight};
  return {};
}

void Batch::loadSource(Value source, Point point) {
  auto moved = redirected.find(source);
  const Place &place =
      moved != redirected.end() ? moved->second : stage.sources.find(source)->second;
  auto [width, distance] = runOf(place);
  Point first = point - point / distance % width * distance;
  Address address = addressOf(place, first);
  SmallVector<Value> elements;
  if (address.isPresent) {
    SmallVector<Value> outside(width, at(source.getDefiningOp<ReadOp>().getOutside(), first));
    auto branch = scf::IfOp::create(
        b, address.isPresent,
        [&](OpBuilder &, Location) {
          scf::YieldOp::create(b, loadVector(b, std::ssize(outside), place.flat, address.offset));
        },
        [&](OpBuilder &, Location) { scf::YieldOp::create(b, outside); });
    elements = branch.getResults();
  } else {
    elements = loadVector(b, width, place.flat, address.offset);
  }
  for (Value element : elements)
    known[{source, std::exchange(first, first + distance)}] = element;
}

Value Batch::at(Value value, Point point) {
  if (value.getParentBlock() != stage.body())
    return value;
  if (Value scalar = stage.scalars.lookup(value))
    return scalar;
  point = firstLike(point, stage.dependenceOf(value));
  if (Value found = known.lookup({value, point}))
    return found;

  Operation *op = value.getDefiningOp();
  if (stage.sources.contains(value)) {
    loadSource(value, point);
  } else if (auto index = dyn_cast<linalg::IndexOp>(op)) {
    Value position = loopIndex(index.getDim(), point);
    known[{value, point}] = position;
  } else {
    auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value operand) { return at(operand, point); });
    Operation *copy = b.clone(*op);
    copy->setOperands(operands);
    known[{value, point}] = copy->getResult(0);
  }
  return known.lookup({value, point});
}

SmallVector<Value> Batch::valuesOf(Value value, LoopMask loops) {
  return llvm::map_to_vector(pointsOf(loops), [&](Point point) { return at(value, point); });
}

void Batch::loadFor(ArrayRef<Value> values) {
  for (Value source : stage.sourcesOf(values))
    valuesOf(source, stage.dependenceOf(source));
}

void Batch::provide(Value source, ArrayRef<Value> values) {
  for (auto [point, value] : llvm::zip_equal(pointsOf(stage.dependenceOf(source)), values))
    known[{source, point}] = value;
}

SmallVector<Value> Batch::load(const Place &place) {
  auto [width, distance] = runOf(place);
  DenseMap<Point, Value> byPoint;
  return llvm::map_to_vector(pointsOf(place.loops), [&](Point point) {
    if (!byPoint.contains(point))
      for (auto [element, value] :
           llvm::enumerate(loadVector(b, width, place.flat, addressOf(place, point).offset)))
        byPoint[point + static_cast<int64_t>(element) * distance] = value;
    return byPoint[point];
  });
}

void Batch::store(const Place &place, ArrayRef<Value> values, Value guard, Combine combine) {
  SmallVector<Point> points = pointsOf(place.loops);
  Run run = runOf(place);
  DenseMap<Point, Value> byPoint;
  for (auto [point, value] : llvm::zip_equal(points, values))
    byPoint[point] = value;

  for (Point first : points) {
    if (first / run.distance % run.width != 0)
      continue;
    SmallVector<Value> elements;
    for (int64_t element : llvm::seq(run.width))
      elements.push_back(byPoint[first + element * run.distance]);
    Address address = addressOf(place, first);
    Value isWanted = emitAnd(b, guard, isInside(first, place.loops));
    emitIf(b, emitAnd(b, isWanted, address.isPresent), [&] {
      if (combine)
        for (auto [element, old] :
             llvm::zip_equal(elements, loadVector(b, run.width, place.flat, address.offset)))
          element = combine(old, element);
      storeVector(b, elements, place.flat, address.offset);
    });
  }
}

} // namespace sdfuse::sd::gpu
