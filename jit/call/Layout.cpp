#include "jit/call/Layout.h"

#include "jit/cuda/Device.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cstring>

namespace sdfuse {
namespace {

using Strides = llvm::SmallVector<int64_t, 8>;

bool isEmpty(const ArrayView &view) { return std::ranges::count(view.shape, 0) > 0; }

Strides stridesOf(const ArrayView &view) {
  if (!view.strides.empty())
    return {view.strides.begin(), view.strides.end()};
  Strides strides(view.shape.size());
  int64_t stride = byteSize(view.dtype);
  for (size_t axis = strides.size(); axis-- > 0; stride *= view.shape[axis])
    strides[axis] = stride;
  return strides;
}

/// A place in an array, with the strides of the axes that are left.
template <typename Byte>
struct Cursor {
  Byte *address;
  const int64_t *strides;

  Cursor at(int64_t index) const { return {address + index * *strides, strides + 1}; }
};

template <int64_t ElementBytes>
void copyStrided(Cursor<const std::byte> from, Cursor<std::byte> to, ShapeRef shape) {
  if (shape.size() > 1) {
    for (int64_t index = 0; index < shape[0]; ++index)
      copyStrided<ElementBytes>(from.at(index), to.at(index), shape.subspan(1));
  } else if (*from.strides == ElementBytes && *to.strides == ElementBytes) {
    std::memcpy(to.address, from.address, shape[0] * ElementBytes);
  } else {
    for (int64_t index = 0; index < shape[0]; ++index)
      std::memcpy(to.at(index).address, from.at(index).address, ElementBytes);
  }
}

} // namespace

size_t checkedBytes(const ArrayView &view) {
  size_t bytes = elementCount(view.shape) * byteSize(view.dtype);
  if (!view.data && bytes > 0)
    fail("an array of shape {0} has no data", toString(view.shape));
  if (!view.strides.empty() && view.strides.size() != view.shape.size())
    fail("an array of shape {0} has {1} strides", toString(view.shape), view.strides.size());
  return bytes;
}

bool isRowMajor(const ArrayView &view) {
  int64_t stride = byteSize(view.dtype);
  for (size_t axis = view.strides.size(); axis-- > 0; stride *= view.shape[axis])
    if (view.strides[axis] != stride && view.shape[axis] != 1)
      return false;
  return true;
}

bool isDense(const ArrayView &view) {
  // No element is wider than a double, so the dtype rarely matters.
  auto address = reinterpret_cast<uintptr_t>(view.data);
  bool isAligned = address % sizeof(double) == 0 || address % byteSize(view.dtype) == 0;
  return view.device == onHost && isAligned && (view.strides.empty() || isRowMajor(view));
}

AddressRange addressRange(const ArrayView &view) {
  if (isEmpty(view))
    return {};
  auto begin = reinterpret_cast<uintptr_t>(view.data);
  if (view.strides.empty())
    return {begin, begin + elementCount(view.shape) * byteSize(view.dtype)};
  uintptr_t end = begin + byteSize(view.dtype);
  for (auto [stride, extent] : llvm::zip(view.strides, view.shape))
    (stride < 0 ? begin : end) += static_cast<uintptr_t>(stride) * (extent - 1);
  return {begin, end};
}

bool mayOverlapItself(const ArrayView &view) {
  if (view.strides.empty() || isEmpty(view))
    return false;
  llvm::SmallVector<std::pair<uint64_t, int64_t>, 8> axes;
  for (auto [stride, extent] : llvm::zip(view.strides, view.shape))
    if (extent > 1)
      axes.emplace_back(llvm::AbsoluteValue(stride), extent);
  llvm::sort(axes);
  uint64_t span = byteSize(view.dtype);
  for (auto [stride, extent] : axes) {
    if (stride < span)
      return true;
    span += stride * (extent - 1);
  }
  return false;
}

void copyElements(const ArrayView &from, const MutableView &to) {
  size_t bytes = checkedBytes(from);
  if (bytes == 0)
    return;
  if (from.device != onHost || to.device != onHost)
    return cuda::copyAcross(from, to);
  if (from.shape.empty() || (isDense(from) && isDense(readOnly(to)))) {
    std::memcpy(to.data, from.data, bytes);
    return;
  }
  size_t size = byteSize(from.dtype);
  auto *copy = size == 1   ? copyStrided<1>
               : size == 2 ? copyStrided<2>
               : size == 4 ? copyStrided<4>
                           : copyStrided<8>;
  Strides fromStrides = stridesOf(from), toStrides = stridesOf(readOnly(to));
  copy({static_cast<const std::byte *>(from.data), fromStrides.data()},
       {static_cast<std::byte *>(to.data), toStrides.data()}, from.shape);
}

} // namespace sdfuse
