// Names each dynamic extent of the arguments, and infers every type again from those names.
//
// Expects: one block, whose arguments are supported tensors.
// Ensures: the k-th dynamic extent among the arguments is symbol k.
// Skips:   primitives, which keep the types that they were given.

#include "lowering/Passes.h"

#include "dialect/Structure.h"
#include "ops/Tracer.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_INFERTYPESPASS
#include "lowering/Passes.h.inc"

namespace {

LogicalResult nameArgumentExtents(func::FuncOp function) {
  unsigned nextSymbol = 0;
  for (BlockArgument argument : function.getArguments()) {
    if (!isSupportedTensor(argument.getType()))
      return function.emitOpError() << "argument " << argument.getArgNumber() << " has type "
                                    << argument.getType() << ", expected a supported tensor";
    Shape shape = shapeOf(argument);
    for (Extent &extent : shape)
      if (!extent.isStatic())
        extent = Extent::symbol(nextSymbol++, function.getContext());
    argument.setType(tensorType(shape, getElementTypeOrSelf(argument)));
  }
  return success();
}

LogicalResult reinfer(Operation *op, KnownValues &known) {
  SmallVector<Type> types(op->getResultTypes());
  if (auto grad = dyn_cast<GradOp>(op)) {
    types = llvm::to_vector(grad.getWrt().getTypes());
  } else if (auto named = dyn_cast<NamedOp>(op)) {
    FailureOr<SmallVector<Type>> inferred = inferResultTypes(named, &known);
    if (failed(inferred))
      return failure();
    types = *inferred;
  }
  if (types.size() != op->getNumResults())
    return op->emitOpError() << "has " << op->getNumResults() << " results, but these shapes give "
                             << types.size();
  for (auto [result, type] : llvm::zip_equal(op->getResults(), types))
    result.setType(type);
  return success();
}

struct InferTypes : impl::InferTypesPassBase<InferTypes> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!function.getBody().hasOneBlock()) {
      function.emitOpError("must have a body of one block");
      return signalPassFailure();
    }
    Block &body = function.front();
    KnownValues known(&body);
    if (failed(nameArgumentExtents(function)) ||
        llvm::any_of(body, [&](Operation &op) { return failed(reinfer(&op, known)); }))
      return signalPassFailure();
    function.setType(FunctionType::get(&getContext(), body.getArgumentTypes(),
                                       body.getTerminator()->getOperandTypes()));
  }
};

} // namespace
} // namespace sdfuse::sd
