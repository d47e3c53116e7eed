#include "lowering/linalg/Storage.h"

#include "lowering/primitives/Scalars.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd {

static RankedTensorType plainType(ArrayRef<Extent> shape, Type dtype) {
  return RankedTensorType::get(llvm::map_to_vector(shape, std::mem_fn(&Extent::size)),
                               storageType(dtype));
}

static MemRefType bufferType(RankedTensorType type) {
  return MemRefType::get(type.getShape(), type.getElementType());
}

Storage::Storage(func::FuncOp function, ImplicitLocOpBuilder &builder)
    : builder(builder),
      prelude(ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front())) {
  for (BlockArgument argument : function.getArguments()) {
    Shape shape = shapeOf(argument);
    auto standIn = UnrealizedConversionCastOp::create(prelude, argument.getType(), ValueRange());
    standIns.push_back(standIn);
    argument.replaceAllUsesWith(standIn.getResult(0));
    argument.setType(plainType(shape, getElementTypeOrSelf(argument)));
    bind(standIn.getResult(0), argument, shape);
    for (auto [axis, extent] : llvm::enumerate(shape))
      if (!extent.isStatic())
        symbols.push_back(tensor::DimOp::create(prelude, argument, axis));
  }
}

void Storage::bind(Value value, Value tensor, ArrayRef<Extent> shape) {
  stored[value] = {tensor, Shape(shape)};
}

void Storage::alias(Value value, Value same) {
  Stored entry = stored.at(same);
  stored[value] = entry;
}

Value Storage::tensor(Value value, ArrayRef<Extent> shape) {
  auto [result, current] = stored.at(value);
  if (ArrayRef<Extent>(current) == shape)
    return result;
  // Stages that read one tensor must be seen to.
  Value &known = reshaped[{result, tensorType(shape, getElementTypeOrSelf(result))}];
  if (!known)
    known = reshape(result, current, shape);
  return known;
}

Value Storage::reshape(Value result, ArrayRef<Extent> current, ArrayRef<Extent> shape) {
  // Any reshape is a collapse to one axis and an expansion from it.
  auto together = [](size_t rank) {
    return SmallVector<ReassociationIndices>(
        std::min<size_t>(rank, 1), llvm::to_vector<2>(llvm::seq(static_cast<int64_t>(rank))));
  };
  auto mixed = [&](ArrayRef<Extent> extents) {
    return llvm::map_to_vector(extents, [&](Extent extent) { return mixedIndex(extent); });
  };
  Type element = getElementTypeOrSelf(result);
  if (current.empty())
    result = tensor::ExpandShapeOp::create(builder, plainType({1}, element), result, together(0));
  else if (current.size() > 1)
    result = tensor::CollapseShapeOp::create(builder, result, together(current.size()));
  if (Type flat = plainType(product(shape), element); flat != result.getType())
    result = tensor::CastOp::create(builder, flat, result);
  if (shape.empty())
    return tensor::CollapseShapeOp::create(builder, result, together(0));
  if (shape.size() == 1)
    return result;
  return tensor::ExpandShapeOp::create(builder, plainType(shape, element), result,
                                       together(shape.size()), mixed(shape));
}

Value Storage::onlyElement(Value value) {
  const auto &[plain, shape] = stored.at(value);
  auto origin = llvm::map_to_vector(shape, [&](Extent) { return index(0); });
  return tensor::ExtractOp::create(builder, plain, origin);
}

Value Storage::buffer(Value value, ArrayRef<Extent> shape) {
  Value plain = tensor(value, shape);
  return bufferization::ToBufferOp::create(
      builder, bufferType(cast<RankedTensorType>(plain.getType())), plain, /*read_only=*/true);
}

Value Storage::index(Extent extent) {
  AffineExpr expr = extent.expr(builder.getContext());
  Value &value = indices[expr];
  if (!value)
    value = affine::expandAffineExpr(prelude, prelude.getLoc(), expr, {}, symbols);
  return value;
}

OpFoldResult Storage::mixedIndex(Extent extent) {
  return extent.isStatic() ? OpFoldResult(builder.getIndexAttr(extent.size())) : index(extent);
}

Value Storage::emptyTensor(ArrayRef<Extent> shape, Type dtype) {
  auto sizes = llvm::map_to_vector(shape, [&](Extent extent) { return mixedIndex(extent); });
  return tensor::EmptyOp::create(builder, sizes, storageType(dtype));
}

Value Storage::emptyBuffer(ArrayRef<Extent> shape, Type dtype) {
  SmallVector<Value> sizes;
  for (Extent extent : shape)
    if (!extent.isStatic())
      sizes.push_back(index(extent));
  return memref::AllocOp::create(builder, bufferType(plainType(shape, dtype)), sizes);
}

void Storage::bindBuffer(Value value, Value buffer, ArrayRef<Extent> shape) {
  bind(value,
       bufferization::ToTensorOp::create(builder, plainType(shape, getElementTypeOrSelf(value)),
                                         buffer, /*restrict=*/true, /*writable=*/true),
       shape);
}

} // namespace sdfuse::sd
