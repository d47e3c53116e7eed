#include "lowering/primitives/Loops.h"

using namespace mlir;

namespace sdfuse::sd {

LoopList Access::longLoops() const {
  return llvm::filter_to_vector<4>(loops, [](int64_t loop) { return loop != noLoop; });
}

double typicalVolume(ArrayRef<Extent> shape) {
  double volume = 1;
  for (Extent extent : shape)
    volume *= static_cast<double>(extent == 0 ? typicalExtent : extent.sizeOr(typicalExtent));
  return volume;
}

bool isFree(Operation *op) {
  if (auto constant = dyn_cast_if_present<ConstantOp>(op))
    return constant.getValue().isSplat();
  return isa_and_present<ViewOp, IotaOp, ExtentOp>(op);
}

bool isComputation(Operation *op) {
  return isa_and_present<MapOp, ReduceOp, ScanOp, ContractOp, LoadOp, SpreadOp>(op);
}

Value viewedTensor(Value value) {
  while (auto view = value.getDefiningOp<ViewOp>())
    value = view.getInput();
  return value;
}

Value reshapedTensor(Value value) {
  while (auto reshape = value.getDefiningOp<ReinterpretOp>())
    value = reshape.getInput();
  return value;
}

SmallVector<Operation *> readersOf(Value value) {
  SmallVector<Operation *> readers;
  for (Operation *user : value.getUsers()) {
    if (auto view = dyn_cast<ViewOp>(user))
      readers.append(readersOf(view));
    else
      readers.push_back(user);
  }
  return readers;
}

Shape loopShape(Operation *op) {
  if (auto contract = dyn_cast<ContractOp>(op))
    return contract.getLoopShape();
  return shapeOf(isa<ReduceOp, SpreadOp>(op) ? op->getOperand(0) : op->getResult(0));
}

bool isReadInStep(OpOperand &operand) {
  return !isa<LoadOp>(operand.getOwner()) || operand.getOperandNumber() > 0;
}

static int64_t rankOf(Value tensor) { return cast<ShapedType>(tensor.getType()).getRank(); }

static Access withoutUnitLoops(Value tensor, LoopList loops) {
  for (auto [loop, size] : llvm::zip_equal(loops, cast<ShapedType>(tensor.getType()).getShape()))
    if (size == 1)
      loop = noLoop;
  return {tensor, std::move(loops)};
}

Access readAccess(OpOperand &operand) {
  Value tensor = operand.get();
  LoopList loops = llvm::to_vector<4>(llvm::seq(rankOf(tensor)));
  if (auto contract = dyn_cast<ContractOp>(operand.getOwner()))
    loops.assign(operand.getOperandNumber() == 0 ? contract.getLhsLoops() : contract.getRhsLoops());
  while (auto view = tensor.getDefiningOp<ViewOp>()) {
    loops = llvm::map_to_vector<4>(view.getAxes(), [&](int64_t axis) {
      return axis == ViewOp::dropped ? noLoop : loops[axis];
    });
    tensor = view.getInput();
  }
  return withoutUnitLoops(tensor, std::move(loops));
}

Access writeAccess(Operation *op) {
  Value result = op->getResult(0);
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return withoutUnitLoops(result, otherAxes(rankOf(reduce.getInput()), reduce.getAxes()));
  return withoutUnitLoops(result, llvm::to_vector<4>(llvm::seq(rankOf(result))));
}

} // namespace sdfuse::sd
