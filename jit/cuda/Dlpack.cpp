#include "jit/cuda/Dlpack.h"

#include "jit/support/Fail.h"

#include "sdfuse/DeviceArray.h"

#include "llvm/Support/MathExtras.h"

namespace sdfuse {
namespace {

dlpack::Code codeOf(DType dtype) {
  using enum dlpack::Code;
  return dtype == DType::Bool       ? Bool
         : dtype == DType::BFloat16 ? BFloat
         : dtype == DType::UInt8    ? UInt
         : isFloat(dtype)           ? Float
                                    : Int;
}

DType dtypeOf(const dlpack::Tensor &tensor) {
  for (DType dtype : allDTypes)
    if (tensor.code == codeOf(dtype) && tensor.bits == 8 * byteSize(dtype) && tensor.lanes == 1)
      return dtype;
  fail("DLPack's dtype of code {0} and {1} bits is not supported", static_cast<int>(tensor.code),
       static_cast<int>(tensor.bits));
}

struct Exported {
  DeviceArray array;
  Shape strides;
  dlpack::Tensor tensor;
};

} // namespace

DeviceArray DeviceArray::fromDlpack(DLManagedTensorVersioned *given) {
  auto *tensor = reinterpret_cast<dlpack::Tensor *>(given);
  if (!tensor)
    fail("the DLPack tensor is null");
  std::shared_ptr<const void> owner;
  if (tensor->deleter)
    owner = std::shared_ptr<dlpack::Tensor>(tensor, tensor->deleter);
  if (tensor->major != dlpack::majorVersion)
    fail("DLPack's version {0} is not supported", tensor->major);
  if (tensor->deviceType != dlpack::cudaDevice || tensor->device < 0)
    fail("the DLPack tensor is not on a CUDA device");
  if (static_cast<size_t>(tensor->rank) > maxRank || (tensor->rank > 0 && !tensor->shape))
    fail("the DLPack tensor has no valid shape of rank {0}", tensor->rank);

  DType dtype = dtypeOf(*tensor);
  Shape strides(tensor->strides ? tensor->rank : 0);
  for (size_t axis = 0; axis < strides.size(); ++axis)
    llvm::MulOverflow<int64_t>(tensor->strides[axis], byteSize(dtype), strides[axis]);
  auto *data =
      reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(tensor->data) + tensor->byteOffset);
  ShapeRef shape(tensor->shape, tensor->rank);
  if (tensor->flags & dlpack::readOnlyFlag)
    return borrow(ArrayView{data, dtype, shape, strides, tensor->device}, std::move(owner));
  return borrow(MutableView{data, dtype, shape, strides, tensor->device}, std::move(owner));
}

DLManagedTensorVersioned *DeviceArray::toDlpack(void *stream) const {
  handTo(stream);
  auto *exported = new Exported{*this, Shape(extents.size(), 1)};
  for (size_t axis = extents.size(); axis-- > 1;)
    exported->strides[axis - 1] = exported->strides[axis] * extents[axis];
  exported->tensor = {
      .major = dlpack::majorVersion,
      .manager = exported,
      .deleter = [](dlpack::Tensor *self) { delete static_cast<Exported *>(self->manager); },
      .flags = isWritable() ? 0 : dlpack::readOnlyFlag,
      .data = const_cast<void *>(view().data),
      .deviceType = dlpack::cudaDevice,
      .device = device(),
      .rank = static_cast<int32_t>(extents.size()),
      .code = codeOf(type),
      .bits = static_cast<uint8_t>(8 * byteSize(type)),
      .lanes = 1,
      .shape = exported->array.shape().data(),
      .strides = exported->strides.data()};
  return reinterpret_cast<DLManagedTensorVersioned *>(&exported->tensor);
}

} // namespace sdfuse
