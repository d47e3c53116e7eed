#include "jit/Types.h"

#include "dialect/Dialect.h"
#include "ops/Catalogue.h"

using mlir::ShapedType;

namespace sdfuse {

mlir::Type elementType(DType dtype, mlir::MLIRContext *context) {
  // Refuses a code that is no dtype.
  byteSize(dtype);
  return sd::typeFromNd4jCode(static_cast<int64_t>(dtype), context);
}

mlir::RankedTensorType plainTensorType(DType dtype, ShapeRef shape, mlir::MLIRContext *context) {
  Shape sizes(shape.begin(), shape.end());
  std::ranges::replace(sizes, dynamic, ShapedType::kDynamic);
  return mlir::RankedTensorType::get(sizes, elementType(dtype, context));
}

DType dtypeOf(mlir::Type tensorType) {
  return dtypeFromName(sd::dtypeName(cast<ShapedType>(tensorType).getElementType()));
}

Shape extentsOf(mlir::Type tensorType) {
  Shape shape = cast<ShapedType>(tensorType).getShape().vec();
  std::ranges::replace(shape, ShapedType::kDynamic, dynamic);
  return shape;
}

mlir::DenseElementsAttr toAttribute(const Array &array, mlir::MLIRContext *context) {
  ShapedType type = plainTensorType(array.dtype(), array.shape(), context);
  llvm::ArrayRef bytes(static_cast<const char *>(array.data()), array.bytes());
  if (array.dtype() != DType::Bool)
    return mlir::DenseElementsAttr::getFromRawBuffer(type, bytes);
  llvm::SmallVector<bool> flags(bytes.begin(), bytes.end());
  return mlir::DenseElementsAttr::get(type, llvm::ArrayRef(flags));
}

} // namespace sdfuse
