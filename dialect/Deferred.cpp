#include "dialect/Deferred.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialect/Deferred.cpp.inc"

namespace sdfuse::sd {

LogicalResult DeferredOp::verify() {
  int64_t least = 0, count = std::ssize(getInputs()) + std::ssize(getAbsent());
  for (int64_t position : getAbsent()) {
    if (position < least || position >= count)
      return emitOpError() << "absent must hold rising positions below " << count;
    least = position + 1;
  }
  for (Type type : getResultTypes())
    if (auto tensor = dyn_cast<TensorType>(type);
        tensor && !isSupportedTensor(RankedTensorType::get({}, tensor.getElementType())))
      return emitOpError() << "has a result of the unsupported type " << type;
  return success();
}

} // namespace sdfuse::sd
