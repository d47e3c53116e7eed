// The part of Step that reads and adds at computed positions. Such stages have no lanes across
// rows.

#include "lowering/cpu/vector/Step.h"

#include "dialect/Structure.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

Step::Place Step::locate(Operation *access, Directions directions, int64_t piece) {
  Emitter &b = *builder;
  const Strided &buffer = stage->accesses.find(access)->second;
  int64_t firstLane = piece * schedule->lanes;
  Place place{{buffer.flat, buffer.offset, 0,
               std::min(schedule->lanes, numLanes(directions) - firstLane),
               directions.columns ? mask : Value()}};
  for (auto [axis, index] : llvm::enumerate(Stage::indicesOf(access))) {
    int64_t step = directions.columns ? *stage->stepOf(index, *schedule->column) : 0;
    Index first = firstLaneOf(index) + step * firstLane;
    place.run.start = place.run.start + first * buffer.strides[axis];
    place.run.stride = place.run.stride + buffer.strides[axis] * step;
    if (!llvm::is_contained(Stage::checkedAxesOf(access), axis))
      continue;
    auto isInside = [&, size = buffer.sizes[axis].value(b)](Index position) {
      return isWithin(b, position.value(b), size);
    };
    if (step == 0) {
      place.isInside = emitAnd(b, place.isInside, isInside(first));
      continue;
    }
    place.lanesInside =
        emitAnd(b, place.lanesInside, lanes.inRange(first, step, buffer.sizes[axis]));
    place.allInside = emitAnd(b, place.allInside, isInside(first));
    place.allInside = emitAnd(b, place.allInside, isInside(first + step * (place.run.count - 1)));
  }
  if (place.lanesInside)
    place.lanesInside = emitAnd(b, place.lanesInside, validLanes(directions, piece));
  return place;
}

Value Step::read(Operation *op, Directions directions, int64_t piece) {
  Emitter &b = *builder;
  if (directions.columns && !stage->strideOf(op, *schedule->column))
    return gather(op, piece);

  Value outside = own(cast<ReadOp>(op).getOutside(), 0);
  Place place = locate(op, directions, piece);
  auto whole = [&]() -> Value {
    if (directions.isScalar())
      return memref::LoadOp::create(b, place.run.flat, place.run.start.value(b));
    return lanes.load(place.run);
  };
  auto partial = [&] {
    Run run = place.run;
    run.mask = place.lanesInside;
    return lanes.load(run, outside);
  };
  // A masked load is as fast as any other only if it is contiguous.
  auto inside = [&] {
    if (!place.lanesInside)
      return whole();
    return place.run.stride == 1 ? partial() : emitIfElse(b, place.allInside, whole, partial);
  };
  if (!place.isInside)
    return inside();
  return emitIfElse(b, place.isInside, inside,
                    [&] { return directions.isScalar() ? outside : lanes.splat(outside); });
}

Value Step::scanAcrossLanes(Operation *sum, int64_t piece) {
  int64_t width = schedule->lanes;
  Value sums = get(sum->getOperand(1), full(), piece);
  Value zeros = lanes.constant(builder->getZeroAttr(sum->getResult(0).getType()));
  for (int64_t distance = 1; distance < width; distance *= 2) {
    auto shifted = llvm::to_vector(llvm::seq(width - distance, 2 * width - distance));
    sums = emitAdd(*builder, sums, lanes.pick({zeros, sums}, shifted));
  }
  Value before = piece == 0 ? lanes.splat(read(sum->getOperand(0).getDefiningOp(), Directions(), 0))
                            : lanes.pick(own(sum->getResult(0), piece - 1),
                                         SmallVector<int64_t>(width, width - 1));
  return emitAdd(*builder, before, sums);
}

Value Step::gather(Operation *op, int64_t piece) {
  Emitter &b = *builder;
  auto read = cast<ReadOp>(op);
  const Strided &buffer = stage->accesses.find(op)->second;
  Directions directions{.columns = true};
  Value offsets = lanes.constant(b.getIndexAttr(0));
  Value inside = emitAnd(b, lanes.firstLanes(schedule->lanes), validLanes(directions, piece));
  for (auto [axis, index] : llvm::enumerate(read.getIndices())) {
    Value along = get(index, directions, piece);
    Value scaled = arith::MulIOp::create(b, along, lanes.splat(buffer.strides[axis].value(b)));
    offsets = arith::AddIOp::create(b, offsets, scaled);
    if (llvm::is_contained(read.getChecked(), axis))
      inside = emitAnd(b, inside, isWithin(b, along, lanes.splat(buffer.sizes[axis].value(b))));
  }
  Value outside = get(read.getOutside(), directions, piece);
  return vector::GatherOp::create(b, lanes.vectorOf(read.getType()), buffer.flat,
                                  buffer.offset.value(b), offsets, inside, outside);
}

void Step::addTo(Operation *op, int64_t piece) {
  Emitter &b = *builder;
  Directions directions = full();
  Value term = get(cast<AddToOp>(op).getValue(), directions, piece);
  // A scan writes each element once, and nothing has cleared it.
  auto plusTerm = [&](Value old) { return stage->runningSum() ? term : emitAdd(b, old, term); };
  Place place = locate(op, directions, piece);
  auto add = [&](const Run &run) { lanes.store(run, plusTerm(lanes.load(run))); };
  emitIf(b, place.isInside, [&] {
    if (directions.isScalar()) {
      Value start = place.run.start.value(b);
      memref::StoreOp::create(b, plusTerm(memref::LoadOp::create(b, place.run.flat, start)),
                              place.run.flat, start);
      return;
    }
    emitIf(b, place.allInside, [&] { add(place.run); });
    if (!place.allInside)
      return;
    Run masked = place.run;
    masked.mask = place.lanesInside;
    emitIf(b, emitNot(b, place.allInside), [&] { add(masked); });
  });
}

} // namespace sdfuse::sd::cpu
