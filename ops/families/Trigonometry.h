// The circular and hyperbolic functions that are no primitives, on floats. None loses digits near
// zero, and none overflows before its result does.

#pragma once

#include "ops/Tensor.h"

namespace sdfuse::sd {

Tensor tan(Tensor x);
Tensor asin(Tensor x);
Tensor acos(Tensor x);
Tensor atan(Tensor x);
Tensor sinh(Tensor x);
Tensor cosh(Tensor x);
Tensor asinh(Tensor x);
Tensor acosh(Tensor x);
Tensor atanh(Tensor x);

} // namespace sdfuse::sd
