// DLPack tensors, which nanobind unwraps from their capsules.

#pragma once

#include "Arrays.h"

#include <nanobind/ndarray.h>

namespace sdfuse::python {

nb::dlpack::dtype toDlpack(DType dtype);

/// The view refers to `strides`, which this fills. Refuses a device that is not CUDA's.
ArrayView viewOf(const nb::ndarray<nb::ro> &tensor, Shape &strides);

/// Shares the elements of another library's array on a GPU, in stream order.
DeviceArray borrowFromDevice(nb::handle object);

} // namespace sdfuse::python
