#include "jit/compile/Types.h"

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

mlir::Type unrankedType(std::optional<DType> dtype, mlir::MLIRContext *context) {
  if (!dtype)
    return mlir::NoneType::get(context);
  return mlir::UnrankedTensorType::get(elementType(*dtype, context));
}

mlir::Type plainType(mlir::Type type) {
  auto tensor = dyn_cast<mlir::RankedTensorType>(type);
  return tensor ? mlir::RankedTensorType::get(tensor.getShape(), tensor.getElementType()) : type;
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

Array toArray(mlir::DenseElementsAttr elements) {
  Array array = Array::uninitialized(dtypeOf(elements.getType()), extentsOf(elements.getType()));
  if (array.dtype() == DType::Bool) {
    llvm::copy(elements.getValues<bool>(), array.elements<bool>().begin());
    return array;
  }
  // A splat holds one element.
  llvm::ArrayRef<char> bytes = elements.getRawData();
  for (size_t offset = 0; offset < array.bytes(); offset += bytes.size())
    llvm::copy(bytes, static_cast<char *>(array.data()) + offset);
  return array;
}

} // namespace sdfuse
