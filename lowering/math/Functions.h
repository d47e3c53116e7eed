// The elementary functions. Each treats zeros, infinities and NaN as its namesake in Annex F of
// C99. docs/numerics.md has their errors.

#pragma once

#include "lowering/math/DoubleWord.h"

namespace sdfuse::sd::elementary {

Real exp(Real x);
Real expm1(Real x);
Real sinh(Real x);
Real cosh(Real x);
Real tanh(Real x);
Real log(Real x);
Real log1p(Real x);
Real asinh(Real x);
Real acosh(Real x);
Real atanh(Real x);
Real pow(Real x, Real y);
Real sin(Real x);
Real cos(Real x);
Real tan(Real x);
Real asin(Real x);
Real acos(Real x);
Real atan2(Real y, Real x);
Real erf(Real x);
Real fmod(Real x, Real y);

/// Slower and more accurate than that of a `Real`. Where `x.high` is huge, `x.low` may be anything.
Real exp(DoubleWord x);

} // namespace sdfuse::sd::elementary
