#pragma once

#include "ops/Tensor.h"

namespace sdfuse::sd {

/// The gradient of a convolution's image stores every window and then adds them up. With strides of
/// 1 it is another convolution, with the weights reversed. Returns that, or null if `op` is no such
/// gradient or would gain nothing.
Tensor convolveInPlaceOfSpread(SpreadOp op, Tensor result);

} // namespace sdfuse::sd
