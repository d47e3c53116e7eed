#include "dialect/Structure.h"

#include "dialect/Deferred.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialect/Structure.cpp.inc"

namespace sdfuse::sd {

void SDDialect::addStructure() {
  addOperations<
#define GET_OP_LIST
#include "dialect/Structure.cpp.inc"
      >();
  addOperations<DeferredOp>();
}

LogicalResult GradOp::verify() {
  for (OpOperand &operand : getOperation()->getOpOperands()) {
    Type element = getElementTypeOrSelf(operand.get());
    if (!isa<FloatType>(element))
      return emitOpError() << "operand " << operand.getOperandNumber() << " is "
                           << dtypeName(element) << ", but only floats have gradients";
  }
  return success();
}

static LogicalResult verifyYield(Operation *op) {
  Block &body = op->getRegion(0).front();
  auto yield = body.empty() ? YieldOp() : dyn_cast<YieldOp>(body.back());
  if (!yield || yield.getValues().getTypes() != op->getResultTypes())
    return op->emitOpError("must end with an sd.yield of its result types");
  return success();
}

LogicalResult FusionOp::verify() { return verifyYield(*this); }

LogicalResult KernelOp::verify() { return verifyYield(*this); }

} // namespace sdfuse::sd
