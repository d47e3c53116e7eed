// Gives arithmetic the precision that docs/numerics.md promises.
//
// Expects: primitives.
// Ensures: 16-bit floats are only moved and converted, and a long float32 sum has a float64 total.
// Skips:   short sums, whose error is small already.

#include "lowering/Passes.h"

#include "dialect/Elements.h"
#include "lowering/primitives/Loops.h"
#include "ops/Tensor.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_WIDENPASS
#include "lowering/Passes.h.inc"

namespace {

/// Back ends add a sum in runs of at most 64 terms. Up to this many terms there are so few runs
/// that adding them in float32 too keeps the error near 1e-6.
constexpr int64_t longestNarrowSum = 1024;

bool onlyMovesData(Operation *op) {
  auto map = dyn_cast<MapOp>(op);
  return isa<LoadOp>(op) || (map && (map.getFn() == Fn::convert || map.getFn() == Fn::select));
}

/// Gives `op` a result of `wide` elements, and its users what they had.
void widenResult(Operation *op, Type wide) {
  Value result = op->getResult(0);
  Type narrow = getElementTypeOrSelf(result);
  result.setType(tensorType(shapeOf(result), wide));
  ImplicitLocOpBuilder builder(op->getLoc(), op->getNextNode());
  Value rounded = convert(Tensor(builder, result), narrow).value();
  result.replaceAllUsesExcept(rounded, rounded.getDefiningOp());
}

void computeInFloat32(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  for (OpOperand &operand : op->getOpOperands())
    if (is16BitFloat(getElementTypeOrSelf(operand.get())))
      operand.set(convert(Tensor(builder, operand.get()), builder.getF32Type()).value());
  if (is16BitFloat(getElementTypeOrSelf(op->getResult(0))))
    widenResult(op, builder.getF32Type());
}

bool isLongNarrowSum(Operation *op) {
  auto sum = dyn_cast<ReduceOp>(op);
  if (!sum || sum.getCombiner() != Combiner::sum || !sum.getType().getElementType().isF32())
    return false;
  Shape shape = loopShape(op);
  Extent terms = product(dropAxes(shape, otherAxes(std::ssize(shape), sum.getAxes())));
  return !terms.isStatic() || terms.size() > longestNarrowSum;
}

struct Widen : impl::WidenPassBase<Widen> {
  void runOnOperation() override {
    for (Operation &op : llvm::make_early_inc_range(getOperation().front())) {
      if (isComputation(&op) && !onlyMovesData(&op))
        computeInFloat32(&op);
      if (isLongNarrowSum(&op))
        widenResult(&op, Float64Type::get(&getContext()));
    }
  }
};

} // namespace
} // namespace sdfuse::sd
