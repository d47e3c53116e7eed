// Expands each request for gradients, by running backwards through the ops before it.
//
// Expects: inferred types.
// Ensures: no `sd.grad` is left. A value that the output does not depend on gets zeros.
// Skips:   ops that are on no path from a value in `wrt` to the output.

#include "lowering/Passes.h"

#include "dialect/Structure.h"
#include "ops/Gradients.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_DIFFERENTIATEPASS
#include "lowering/Passes.h.inc"

namespace {

void expand(GradOp grad) {
  ImplicitLocOpBuilder builder(grad.getLoc(), grad);
  Tensor output(builder, grad.getOf());
  Results wrt(llvm::map_range(grad.getWrt(), [&](Value value) { return Tensor(builder, value); }));
  Tensor ones = output.filled(1);
  Results gradients = backpropagate(builder, grad->getBlock()->begin(), output, ones, wrt);
  for (auto [result, value, gradient] : llvm::zip_equal(grad.getResults(), wrt, gradients))
    result.replaceAllUsesWith((gradient ? gradient : value.filled(0)).value());
  grad.erase();
}

struct Differentiate : impl::DifferentiatePassBase<Differentiate> {
  void runOnOperation() override {
    // In order, so that a gradient of a gradient finds the first one expanded.
    for (GradOp grad : llvm::make_early_inc_range(getOperation().getOps<GradOp>()))
      expand(grad);
  }
};

} // namespace
} // namespace sdfuse::sd
