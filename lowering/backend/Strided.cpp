#include "lowering/backend/Strided.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sdfuse::sd {

using Indices = SmallVector<Index, 4>;

static Indices toIndices(Emitter &builder, ArrayRef<OpFoldResult> values) {
  return llvm::map_to_vector<4>(values, [&](OpFoldResult value) { return Index(builder, value); });
}

static SmallVector<OpFoldResult> toMixed(Emitter &builder, ArrayRef<Index> indices) {
  return llvm::map_to_vector(indices, [&](Index index) { return index.mixed(builder); });
}

static SmallVector<int64_t> toStatic(ArrayRef<Index> indices) {
  return llvm::map_to_vector(indices,
                             [](Index index) { return index.valueOr(ShapedType::kDynamic); });
}

Indices sizesOf(Emitter &builder, Value view) {
  ArrayRef<int64_t> shape = cast<MemRefType>(view.getType()).getShape();
  auto with = [&](ValueRange dynamic) {
    return toIndices(builder, getMixedValues(shape, dynamic, builder));
  };
  if (ShapedType::isStaticShape(shape))
    return with({});
  if (isa<BlockArgument>(view)) {
    SmallVector<Value> dynamic;
    for (auto [axis, size] : llvm::enumerate(shape))
      if (ShapedType::isDynamic(size))
        dynamic.push_back(memref::DimOp::create(builder, view, axis));
    return with(dynamic);
  }
  return llvm::TypeSwitch<Operation *, Indices>(view.getDefiningOp())
      .Case([&](memref::AllocOp op) { return with(op.getDynamicSizes()); })
      .Case<memref::ViewOp, memref::SubViewOp, memref::ReinterpretCastOp>(
          [&](auto op) { return with(op.getSizes()); })
      .Case([&](memref::ExpandShapeOp op) { return with(op.getOutputShape()); })
      .Case([&](memref::CastOp op) { return sizesOf(builder, op.getSource()); })
      .Case([&](memref::CollapseShapeOp op) {
        Indices expanded = sizesOf(builder, op.getSrc()), sizes;
        for (const ReassociationIndices &group : op.getReassociationIndices())
          sizes.push_back(product(ArrayRef(expanded).slice(group.front(), group.size())));
        return sizes;
      });
}

Indices rowMajorStrides(ArrayRef<Index> sizes) {
  Indices strides(sizes.size(), 1);
  for (size_t axis = sizes.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * sizes[axis];
  return strides;
}

static Value flatten(Emitter &builder, Value buffer) {
  if (cast<MemRefType>(buffer.getType()).getRank() == 1)
    return buffer;
  return Strided{buffer, 0, {product(sizesOf(builder, buffer))}, {1}}.asMemRef(builder);
}

Strided Strided::of(Emitter &builder, Value view) {
  if (auto cast = view.getDefiningOp<memref::ReinterpretCastOp>())
    return {flatten(builder, cast.getSource()), Index(builder, cast.getMixedOffsets()[0]),
            sizesOf(builder, view), toIndices(builder, cast.getMixedStrides())};
  Indices sizes = sizesOf(builder, view);
  if (auto part = view.getDefiningOp<memref::SubViewOp>()) {
    SmallVector<Range> ranges;
    for (auto [offset, size] : llvm::zip_equal(toIndices(builder, part.getMixedOffsets()), sizes))
      ranges.push_back({offset, size});
    return of(builder, part.getSource()).slice(ranges);
  }
  while (isa_and_present<memref::ExpandShapeOp, memref::CollapseShapeOp, memref::CastOp>(
      view.getDefiningOp()))
    view = view.getDefiningOp()->getOperand(0);
  return {flatten(builder, view), 0, sizes, rowMajorStrides(sizes)};
}

Strided Strided::allocate(Emitter &builder, ArrayRef<Index> sizes, Type element) {
  Value flat = memref::AllocOp::create(builder, product(sizes).mixed(builder), element);
  return {flat, 0, Indices(sizes), rowMajorStrides(sizes)};
}

Type Strided::elementType() const { return getElementTypeOrSelf(flat); }

Strided Strided::slice(ArrayRef<Range> ranges) const {
  Strided part = *this;
  for (auto [size, stride, range] : llvm::zip_equal(part.sizes, strides, ranges)) {
    part.offset = part.offset + range.offset * stride;
    size = range.size;
  }
  return part;
}

Value Strided::asMemRef(Emitter &builder) const {
  MemRefLayoutAttrInterface layout;
  if (offset != 0 || strides.size() != 1 || strides[0] != 1)
    layout = StridedLayoutAttr::get(builder.getContext(), offset.valueOr(ShapedType::kDynamic),
                                    toStatic(strides));
  return memref::ReinterpretCastOp::create(
      builder, MemRefType::get(toStatic(sizes), elementType(), layout), flat, offset.mixed(builder),
      toMixed(builder, sizes), toMixed(builder, strides));
}

int64_t bytesOf(Type element) { return element.getIntOrFloatBitWidth() / 8; }

} // namespace sdfuse::sd
