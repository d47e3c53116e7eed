// Stand-ins for the instructions that baseline x86-64 lacks, from those that it has.

#pragma once

#include "lowering/math/Real.h"

namespace sdfuse::sd::elementary::baseline {

/// `fma`, but rounded first to about twice the precision, which matters only next to a tie. Unlike
/// with `fma`, a float64 product may overflow, and its last bits may underflow.
Real multiplyAdd(Real a, Real b, Real addend);

Real roundToEven(Real x);
Real roundDown(Real x);
Real roundUp(Real x);

/// To and from float32.
Real fromFloat16(Lanes x);
Lanes toFloat16(Real x);

} // namespace sdfuse::sd::elementary::baseline
