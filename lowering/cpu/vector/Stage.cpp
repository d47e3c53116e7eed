#include "lowering/cpu/vector/Stage.h"

#include "lowering/backend/BufferKernel.h"
#include "lowering/backend/Positions.h"
#include "lowering/cpu/Ops.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::cpu {

Stage::Stage(LinalgOp op, Emitter &builder) : sizes(op.getNumLoops(), 1), block(op.getBlock()) {
  for (OpOperand &operand : op->getOpOperands()) {
    Value argument = op.getMatchingBlockArgument(&operand);
    if (!isa<MemRefType>(operand.get().getType())) {
      scalars[argument] = operand.get();
      continue;
    }
    Stream stream = streamOf(operand, builder);
    dependence[argument] = stream.loops;
    loops |= stream.loops;
    if (op.isDpsInit(&operand))
      readOutput(operand, stream, builder);
    else if (!argument.use_empty())
      inputs[argument] = stream;
  }
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    reductionLoops[loop] = kind == utils::IteratorType::reduction;

  propagateDependence(*block, loops, dependence);
  for (Operation &each : *block) {
    if (isa<ReadOp, AddToOp>(each)) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPoint(op->getParentOfType<LaunchOp>());
      accesses[&each] = Strided::of(builder, each.getOperand(0));
    }
  }
  for (unsigned inner : llvm::seq(sizes.size()))
    for (unsigned outer : llvm::reverse(llvm::seq(sizes.size())))
      if (continues(outer, inner))
        mergeLoops(outer, inner);
}

bool Stage::isOnlyAPosition(Value index) const {
  return llvm::all_of(index.getUsers(), [&](Operation *user) {
    if (isa<ReadOp, AddToOp>(user))
      return llvm::none_of(checkedAxesOf(user),
                           [&](int64_t axis) { return indicesOf(user)[axis] == index; });
    return isa<arith::AddIOp, arith::MulIOp>(user) && isOnlyAPosition(user->getResult(0));
  });
}

bool Stage::continues(unsigned outer, unsigned inner) const {
  if (outer == inner || !loops[outer] || !loops[inner] || !sizes[inner].isStatic())
    return false;
  auto follows = [&](std::optional<Index> far, std::optional<Index> near) {
    return far && near && near->isStatic() && *far == *near * sizes[inner];
  };
  for (auto index : block->getOps<linalg::IndexOp>())
    if (llvm::is_contained({outer, inner}, index.getDim()) && !isOnlyAPosition(index))
      return false;
  return llvm::all_of(
             llvm::make_first_range(accesses),
             [&](Operation *op) { return follows(strideOf(op, outer), strideOf(op, inner)); }) &&
         llvm::all_of(streams(), [&](const Stream *stream) {
           return follows(stream->strides[outer], stream->strides[inner]);
         });
}

void Stage::mergeLoops(unsigned outer, unsigned inner) {
  sizes[inner] = sizes[inner] * sizes[outer];
  sizes[outer] = 1;
  reductionLoops[inner] = reductionLoops[inner] || reductionLoops[outer];
  loops.reset(outer);
  for (Stream &input : llvm::make_second_range(inputs))
    input.loops.reset(outer);
  for (Output &output : outputs)
    output.stream.loops.reset(outer);
  for (LoopMask &mask : llvm::make_second_range(dependence))
    mask.reset(outer);
}

Operation *Stage::runningSum() const {
  AddToOp addition = additionOf(cast<LinalgOp>(block->getParentOp()));
  return addition ? runningSumOf(addition) : nullptr;
}

SmallVector<const Stream *> Stage::streams() const {
  SmallVector<const Stream *> all;
  for (const Output &output : outputs)
    all.push_back(&output.stream);
  for (const Stream &input : llvm::make_second_range(inputs))
    all.push_back(&input);
  return all;
}

ArrayRef<int64_t> Stage::checkedAxesOf(Operation *access) {
  auto read = dyn_cast<ReadOp>(access);
  return read ? read.getChecked() : cast<AddToOp>(access).getChecked();
}

Stream Stage::streamOf(OpOperand &operand, Emitter &builder) {
  Operation *hint = operand.get().getDefiningOp();
  Strided view = Strided::of(
      builder, isa_and_present<StreamOp, FetchNextOp>(hint) ? hint->getOperand(0) : operand.get());
  AffineMap map = cast<LinalgOp>(operand.getOwner()).getMatchingIndexingMap(&operand);
  Stream stream{view.flat, view.offset, SmallVector<Index>(sizes.size())};
  for (auto [axis, size] : llvm::enumerate(view.sizes)) {
    if (size == 1)
      continue;
    unsigned loop = map.getDimPosition(axis);
    sizes[loop] = size;
    stream.strides[loop] = view.strides[axis];
    stream.loops.set(loop);
  }
  if (isa_and_present<FetchNextOp>(hint))
    stream.ahead = view.sizes.front() * view.strides.front();
  return stream;
}

void Stage::readOutput(OpOperand &operand, Stream stream, Emitter &builder) {
  Output output{std::move(stream), contributionTo(operand), combinerOf(operand)};
  if (auto hint = operand.get().getDefiningOp<StreamOp>())
    output.streamedAmong = Index(builder, hint.getBytes());
  outputs.push_back(std::move(output));
}

std::optional<int64_t> Stage::stepOf(Value index, unsigned loop) const {
  int64_t step = 0;
  for (auto [value, factor] : indexTermsOf(index, *block)) {
    if (!dependenceOf(value)[loop])
      continue;
    if (!value.getDefiningOp<linalg::IndexOp>())
      return std::nullopt;
    step += factor;
  }
  return step;
}

ValueRange Stage::indicesOf(Operation *access) {
  auto read = dyn_cast<ReadOp>(access);
  return read ? read.getIndices() : cast<AddToOp>(access).getIndices();
}

std::optional<Index> Stage::strideOf(Operation *access, unsigned loop) const {
  Index total = 0;
  for (auto [index, stride] : llvm::zip(indicesOf(access), accesses.find(access)->second.strides)) {
    std::optional<int64_t> step = stepOf(index, loop);
    if (!step)
      return std::nullopt;
    total = total + stride * *step;
  }
  return total;
}

} // namespace sdfuse::sd::cpu
