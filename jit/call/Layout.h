// Where the elements of a view lie in memory.

#pragma once

#include "sdfuse/Array.h"

#include "llvm/ADT/AddressRanges.h"

#include <algorithm>

namespace sdfuse {

inline ArrayView readOnly(const MutableView &view) {
  return {view.data, view.dtype, view.shape, view.strides, view.device};
}

/// Whether `shape` has each extent of `declared` that is not dynamic.
inline bool fits(ShapeRef shape, ShapeRef declared) {
  return std::ranges::equal(shape, declared, [](int64_t extent, int64_t wanted) {
    return extent == wanted || wanted == dynamic;
  });
}

/// Refuses a view that cannot describe an array, and returns the size of its elements.
size_t checkedBytes(const ArrayView &view);

/// Whether the strides are those of dense row-major elements.
bool isRowMajor(const ArrayView &view);

/// Whether the host can use the elements where they are: in its memory, row-major and aligned.
bool isDense(const ArrayView &view);

using llvm::AddressRange;

/// From the lowest byte of the elements to the highest.
AddressRange addressRange(const ArrayView &view);

/// False if the strides nest, as those of any slice or transpose of a dense array do.
bool mayOverlapItself(const ArrayView &view);

/// The two have the same dtype and shape, and do not overlap. Either may be on a device.
void copyElements(const ArrayView &from, const MutableView &to);

} // namespace sdfuse
