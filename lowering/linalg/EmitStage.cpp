#include "lowering/linalg/EmitStage.h"

#include "lowering/primitives/Scalars.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd {
namespace {

/// The loops that the tensor behind a contraction's operand must have: it may be a broadcast, but
/// linalg wants each summed loop in both operands and each other loop in one.
LoopSet loopsNeeded(const Member &product, OpOperand &operand) {
  auto contract = cast<ContractOp>(product.op);
  OpOperand &other = product.op->getOpOperand(1 - operand.getOperandNumber());
  LoopList nominal(operand.getOperandNumber() == 0 ? contract.getLhsLoops()
                                                   : contract.getRhsLoops());
  LoopSet available = toSet(product.inKernel({operand.get(), nominal}).loops);
  LoopSet varying = toSet(product.read(operand).loops);
  return varying | product.reduced | (available & ~toSet(product.read(other).loops));
}

StageOperand prepareOperand(KernelContext &kernel, const Member &product, OpOperand &operand) {
  Access access = product.read(operand);
  LoopSet needed = loopsNeeded(product, operand);
  if (!kernel.nest.producerOf(access.tensor) && !isFree(access.tensor.getDefiningOp()) &&
      needed == toSet(access.loops))
    return kernel.operandFor(access);
  LoopList loops = toList(needed & ~toSet(access.loops));
  llvm::append_range(loops, access.longLoops());
  StageBuilder stage(kernel, loops);
  stage.store(stage.read(product, operand),
              kernel.temporary(loops, getElementTypeOrSelf(access.tensor)));
  return {stage.finish().front(), loops};
}

Value emitContraction(KernelContext &kernel, const Member &product, StageOperand destination) {
  StageOperand lhs = prepareOperand(kernel, product, product.op->getOpOperand(0));
  StageOperand rhs = prepareOperand(kernel, product, product.op->getOpOperand(1));
  Type dtype = getElementTypeOrSelf(product.op->getResult(0));
  destination.tensor = emitFill(kernel.inside, scalarAttr(dtype, 0), destination.tensor);
  LoopList loops = kernel.ordered(product.loopSet());
  ArrayAttr maps = kernel.inside.getAffineMapArrayAttr(
      {indexingMap(loops, lhs), indexingMap(loops, rhs), indexingMap(loops, destination)});
  return linalg::ContractOp::create(kernel.inside, destination.tensor.getType(),
                                    ValueRange{lhs.tensor, rhs.tensor}, destination.tensor, maps)
      .getResult(0);
}

} // namespace

Value emitFill(ImplicitLocOpBuilder &builder, TypedAttr value, Value destination) {
  Value scalar = arith::ConstantOp::create(builder, storageAttr(value));
  auto op = linalg::FillOp::create(builder, scalar, destination);
  return op->getNumResults() == 1 ? op.getResult(0) : destination;
}

void emitStage(KernelContext &kernel, const KernelStage &plan, ArrayRef<Value> results) {
  auto destinationOf = [&](const Member &member) -> StageOperand {
    Access access = member.write();
    Type dtype = getElementTypeOrSelf(access.tensor);
    if (!llvm::is_contained(results, access.tensor))
      return kernel.temporary(toList(toSet(access.loops)), dtype);
    LoopList loops = access.longLoops();
    return {kernel.storage.emptyTensor(kernel.shapeAlong(loops), dtype), loops};
  };
  if (const Member &first = *plan.outputs.front(); isa<ContractOp>(first.op)) {
    StageOperand destination = destinationOf(first);
    Value product = emitContraction(kernel, first, destination);
    kernel.finished[first.op->getResult(0)] = {product, destination.loops};
    return;
  }

  StageBuilder stage(kernel, kernel.ordered(plan.loops));
  SmallVector<LoopList> layouts;
  for (const Member *member : plan.outputs) {
    StageOperand destination = destinationOf(*member);
    layouts.push_back(destination.loops);
    if (auto reduce = dyn_cast<ReduceOp>(member->op)) {
      TypedAttr identity = identityAttr(reduce.getCombiner(), reduce.getType().getElementType());
      destination.tensor = emitFill(kernel.inside, identity, destination.tensor);
      stage.accumulate(*member, destination);
    } else {
      stage.store(stage.compute(*member), destination);
    }
  }
  for (auto [member, tensor, loops] : llvm::zip_equal(plan.outputs, stage.finish(), layouts))
    kernel.finished[member->op->getResult(0)] = {tensor, loops};
}

} // namespace sdfuse::sd
