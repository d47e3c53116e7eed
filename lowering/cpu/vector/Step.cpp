#include "lowering/cpu/vector/Step.h"

#include "dialect/Structure.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

Step::Step(const Stage &stage, const Schedule &schedule, Emitter &builder)
    : stage(&stage), schedule(&schedule), builder(&builder), lanes(builder, schedule.lanes),
      positions(stage.sizes.size()) {}

Step Step::at(unsigned loop, Index position) const {
  Step inner = *this;
  inner.positions[loop] = position;
  inner.entered.set(loop);
  return inner;
}

Step Step::atRows(Index position, int64_t count) const {
  if (!schedule->row)
    return *this;
  Step inner = at(*schedule->row, position);
  inner.rows = count;
  return inner;
}

Step Step::atColumns(Index position, int64_t count, Value validColumns) const {
  Step inner = at(*schedule->column, position);
  inner.columns = count;
  inner.mask = validColumns;
  return inner;
}

Step &Step::hoist() {
  if (entered == stage->loops)
    return *this;
  // Only values that an inner loop needs are asked for; they bring their operands with them.
  auto isReady = [&](Value value) { return (stage->dependenceOf(value) & ~entered).none(); };
  auto prepare = [&](Value value) {
    Directions directions = directionsOf(stage->dependenceOf(value));
    if (isReady(value) && isa<FloatType, IntegerType>(value.getType()))
      for (int64_t piece : llvm::seq(numPieces(directions)))
        own(value, piece);
  };
  for (Operation &op : stage->body().without_terminator()) {
    bool isCombiner =
        llvm::any_of(stage->outputs, [&](const Output &output) { return output.combiner == &op; });
    if (!isCombiner && (op.getNumResults() == 0 || !isReady(op.getResult(0))))
      llvm::for_each(op.getOperands(), prepare);
  }
  for (const Output &output : stage->outputs)
    prepare(output.value);
  return *this;
}

Directions Step::directionsOf(LoopMask loops) const {
  return {rows > 1 && loops[*schedule->row], schedule->column && loops[*schedule->column]};
}

int64_t Step::numLanes(Directions directions) const {
  return (directions.rows ? rows : 1) * (directions.columns ? columns : 1);
}

int64_t Step::numPieces(Directions directions) const {
  return llvm::divideCeilSigned(numLanes(directions), schedule->lanes);
}

Value Step::validLanes(Directions directions, int64_t piece) const {
  if (directions.columns && mask)
    return mask;
  int64_t count = numLanes(directions) - piece * schedule->lanes;
  return directions.isScalar() || count >= schedule->lanes ? Value() : lanes.firstLanes(count);
}

Value Step::get(Value value, Directions directions, int64_t piece) {
  Directions from = directionsOf(stage->dependenceOf(value));
  if (from == directions)
    return own(value, piece);
  if (from.isScalar()) {
    Value scalar = own(value, 0);
    Value &vector = splats[value];
    return vector ? vector : vector = lanes.splat(scalar);
  }
  Pieces sources;
  for (int64_t each : llvm::seq(numPieces(from)))
    sources.push_back(own(value, each));
  int64_t first = piece * schedule->lanes;
  auto all = llvm::seq(first, std::min(first + schedule->lanes, numLanes(directions)));
  return lanes.pick(sources, llvm::map_to_vector(all, [&](int64_t lane) {
                      return from.rows ? lane / columns : lane % columns;
                    }));
}

Value Step::own(Value value, int64_t piece) {
  if (value.getParentBlock() != &stage->body())
    return value;
  if (Value known = pieces.lookup({value, piece}))
    return known;
  Value computed = compute(value, piece);
  return pieces[{value, piece}] = computed;
}

Value Step::compute(Value value, int64_t piece) {
  if (Value scalar = stage->scalars.lookup(value))
    return scalar;
  Directions directions = directionsOf(stage->dependenceOf(value));
  if (const auto *input = stage->inputs.find(value); input != stage->inputs.end()) {
    const Stream &stream = input->second;
    if (!directions.rows || !directions.columns || stream.strides[*schedule->row] != 1)
      return load(stream, piece);
    Pieces down;
    for (int64_t column : llvm::seq(columns))
      down.push_back(lanes.load(
          {stream.flat, runOf(stream, 0).start + stream.strides[*schedule->column] * column, 1,
           rows}));
    for (auto [row, vector] : llvm::enumerate(lanes.transpose(down)))
      pieces[{value, row}] = vector;
    return pieces[{value, piece}];
  }

  Operation *op = value.getDefiningOp();
  if (isa<ReadOp>(op))
    return read(op, directions, piece);
  if (directions.columns && stage->reductionLoops[*schedule->column] && op == stage->runningSum())
    return scanAcrossLanes(op, piece);
  if (isa<linalg::IndexOp>(op))
    return countAlong(value, value.getType(), piece);
  if (auto cast = dyn_cast<arith::IndexCastOp>(op);
      cast && cast.getIn().getType().isIndex() && !directions.isScalar())
    return countAlong(cast.getIn(), value.getType(), piece);

  if (isLongFunction(op) && !directions.isScalar())
    return computeTogether(op, piece);

  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return get(operand, directions, piece); });
  Operation *copy = builder->clone(*op);
  copy->setOperands(operands);
  if (!directions.isScalar())
    copy->getResult(0).setType(lanes.vectorOf(value.getType()));
  return copy->getResult(0);
}

/// A long function is one chain of dependent instructions. As one op on several pieces, it expands
/// into interleaved chains that share each constant.
Value Step::computeTogether(Operation *op, int64_t piece) {
  Value result = op->getResult(0);
  Directions directions = directionsOf(stage->dependenceOf(result));
  int64_t first = piece - piece % schedule->interleave, count = schedule->interleave;
  for (; first + count > numPieces(directions); count /= 2)
    first = piece - piece % (count / 2);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return lanes.concatenate(
        llvm::map_to_vector(llvm::seq(first, first + count),
                            [&](int64_t each) { return get(operand, directions, each); }));
  });
  Operation *copy = builder->clone(*op);
  copy->setOperands(operands);
  Value wide = copy->getResult(0);
  wide.setType(operands.front().getType());
  for (int64_t each : llvm::seq(count)) {
    auto part = llvm::to_vector(llvm::seq(each * schedule->lanes, (each + 1) * schedule->lanes));
    pieces[{result, first + each}] =
        count == 1 ? wide : vector::ShuffleOp::create(*builder, wide, wide, part);
  }
  return pieces[{result, piece}];
}

Index Step::firstLaneOf(Value index) {
  Operation *op = index.getDefiningOp();
  if (auto loop = dyn_cast_if_present<linalg::IndexOp>(op);
      loop && loop->getBlock() == &stage->body())
    return positions[loop.getDim()];
  if (directionsOf(stage->dependenceOf(index)).isScalar())
    return {*builder, own(index, 0)};
  Index lhs = firstLaneOf(op->getOperand(0)), rhs = firstLaneOf(op->getOperand(1));
  return isa<arith::AddIOp>(op) ? lhs + rhs : lhs * rhs;
}

/// `index` is one loop's, perhaps with a tile's offset. Counting in `type` avoids 64-bit lanes.
Value Step::countAlong(Value index, Type type, int64_t piece) {
  Value first = (firstLaneOf(index) + piece * schedule->lanes).value(*builder);
  if (!type.isIndex())
    first = arith::IndexCastOp::create(*builder, type, first);
  if (directionsOf(stage->dependenceOf(index)).isScalar())
    return first;
  Value start = lanes.splat(first);
  return arith::AddIOp::create(*builder, start, lanes.ramp(type, 1));
}

Run Step::runOf(const Stream &stream, int64_t piece) const {
  Index start = stream.offset;
  for (auto [position, stride] : llvm::zip_equal(positions, stream.strides))
    start = start + position * stride;
  Directions directions = directionsOf(stream.loops);
  if (directions.isScalar())
    return {stream.flat, start, 0, 1};
  Index stride = stream.strides[directions.columns ? *schedule->column : *schedule->row];
  int64_t first = piece * schedule->lanes;
  bool isRowOfBlock = directions.rows && directions.columns && schedule->sweep == Sweep::Blocks;
  return {stream.flat,
          start + (isRowOfBlock ? stream.strides[*schedule->row] * piece : stride * first), stride,
          std::min(schedule->lanes, numLanes(directions) - first),
          directions.columns ? mask : Value()};
}

Value Step::load(const Stream &stream, int64_t piece) const {
  Run run = runOf(stream, piece);
  if (directionsOf(stream.loops).isScalar())
    return memref::LoadOp::create(*builder, run.flat, run.start.value(*builder));
  int64_t pieceBytes = schedule->lanes * bytesOf(getElementTypeOrSelf(run.flat));
  if (stream.ahead != 0 && run.stride == 1 && piece * pieceBytes % lineBytes == 0)
    lanes.prefetch(run.flat, run.start + stream.ahead);
  return lanes.load(run);
}

void Step::store(const Stream &stream, int64_t piece, Value value) const {
  Run run = runOf(stream, piece);
  if (directionsOf(stream.loops).isScalar())
    memref::StoreOp::create(*builder, value, run.flat, run.start.value(*builder));
  else
    lanes.store(run, value);
}

} // namespace sdfuse::sd::cpu
