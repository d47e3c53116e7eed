// Evaluates small tensors that follow from constants and extents, so that they need no kernel.
//
// Expects: primitives with unified extents.
// Ensures: nothing new is assumed of the extents. What it replaces is left dead.
// Skips:   floats, tensors whose elements differ, and checks that fail.

#include "lowering/Passes.h"

#include "ops/Evaluate.h"
#include "ops/Tensor.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_FOLDSHAPESPASS
#include "lowering/Passes.h.inc"

namespace {

/// Enough for the two paddings of each axis at the highest rank.
constexpr int64_t mostElements = 64;

using KnownTensors = DenseMap<Value, Known>;

/// Leaves alone what needs an assumption: a call that broke it would cost a compile.
std::optional<Known> evaluateIfSmall(Operation *op, const KnownTensors &known) {
  if (!canEvaluate(op) || product(shapeOf(op->getResult(0))).sizeOr(INT64_MAX) > mostElements)
    return std::nullopt;
  SmallVector<const Known *> operands;
  for (Value operand : op->getOperands()) {
    auto found = known.find(operand);
    if (found == known.end())
      return std::nullopt;
    operands.push_back(&found->second);
  }
  std::optional<Known> result = evaluate(op, operands);
  return result && result->assumptions.empty() ? result : std::nullopt;
}

/// The value of all elements of an integer tensor, if they have one.
std::optional<Extent> repeatedInteger(Tensor tensor, const Known &known) {
  if (tensor.isFloat() || known.elements.empty() || !llvm::all_equal(known.elements))
    return std::nullopt;
  return std::get<Extent>(known.elements.front());
}

struct FoldShapes : impl::FoldShapesPassBase<FoldShapes> {
  void runOnOperation() override {
    KnownTensors known;
    for (Operation &op : llvm::make_early_inc_range(getOperation().front())) {
      if (auto require = dyn_cast<RequireOp>(op)) {
        auto condition = known.find(require.getCondition());
        if (condition != known.end() && condition->second.elements[0] != Element(Extent(0)))
          require.erase();
        continue;
      }
      std::optional<Known> result = evaluateIfSmall(&op, known);
      if (!result)
        continue;
      ImplicitLocOpBuilder builder(op.getLoc(), &op);
      Tensor tensor(builder, op.getResult(0));
      std::optional<Extent> integer = repeatedInteger(tensor, *result);
      if (integer && integer->sizeOr(0) >= -largestExtent && integer->sizeOr(0) <= largestExtent &&
          !isa<ConstantOp, ExtentOp, ViewOp>(op)) {
        Tensor scalar = integer->isStatic() ? tensor.scalar(static_cast<double>(integer->size()))
                                            : tensor.scalarOf(*integer);
        tensor = broadcastTo(scalar, tensor.shape());
        op.getResult(0).replaceAllUsesWith(tensor.value());
      }
      known[tensor.value()] = *std::move(result);
    }
  }
};

} // namespace
} // namespace sdfuse::sd
