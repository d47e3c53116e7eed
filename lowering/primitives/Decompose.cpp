// Runs each named op's one definition, and puts the primitives that it builds in the op's place.
//
// Expects: inferred types, and no `sd.grad`.
// Ensures: only primitives are left, and no gate among them.
// Skips:   repeated and dead work, which `sd-simplify` removes.

#include "lowering/Passes.h"

#include "dialect/Structure.h"
#include "ops/Tracer.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_DECOMPOSEPASS
#include "lowering/Passes.h.inc"

namespace {

LogicalResult replaceWithPrimitives(NamedOp op, KnownValues &known) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Results results = decompose(builder, op, &known);
  if (results.empty())
    return failure();
  for (auto [old, replacement] : llvm::zip_equal(op->getResults(), results))
    old.replaceAllUsesWith(assumeShape(replacement, shapeOf(old)).value());
  op.erase();
  return success();
}

struct Decompose : impl::DecomposePassBase<Decompose> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    for (GradOp grad : function.getOps<GradOp>()) {
      grad.emitOpError("must be expanded by sd-differentiate first");
      return signalPassFailure();
    }
    KnownValues known(&function.front());
    for (NamedOp op : llvm::make_early_inc_range(function.getOps<NamedOp>()))
      if (failed(replaceWithPrimitives(op, known)))
        return signalPassFailure();
    for (GateOp gate : llvm::make_early_inc_range(function.getOps<GateOp>())) {
      gate.replaceAllUsesWith(gate.getInput());
      gate.erase();
    }
  }
};

} // namespace
} // namespace sdfuse::sd
