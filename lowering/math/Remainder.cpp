// The exact remainder of a truncating division, by long division with digits as wide as a float.

#include "lowering/math/Functions.h"

namespace sdfuse::sd::elementary {
namespace {

/// A positive `x`, scaled by a power of two to lie between 1 and 2.
Real significandOf(Real x) {
  Format format = x.format();
  Real normal = select(x < format.smallestNormal(), x * format.integerShift(), x);
  return fromBits((bitsOf(normal) & format.fractionMask()) | bitsOf(x.constant(1)));
}

/// `x` without its fraction bits: a power of two, or zero for a subnormal.
Real binadeOf(Real x) { return fromBits(bitsOf(x) & bitsOf(x.constant(infinity))); }

} // namespace

Real fmod(Real x, Real y) {
  Real dividend = abs(x);
  Real divisor = abs(y);
  Real significand = significandOf(divisor);
  auto unfinished = [&](Real rest) { return rest >= divisor; };

  auto takeDigit = [&](Real rest) {
    // The divisor times a power of two, so large that the quotient's integer part is a float.
    Real multiple =
        atLeast(significand * binadeOf(rest) * (2 / x.format().integerShift()), divisor);
    // The quotient may have been rounded up to the next integer. Halving keeps the product finite
    // even then, which a processor with no FMA needs.
    Mask isLarge = rest > 1;
    Real scale = select(isLarge, x.constant(0.5), 1);
    Real scaled = fma(-floor(rest / multiple), multiple * scale, rest * scale);
    Real left = select(isLarge, scaled * 2, scaled);
    return select(unfinished(rest), select(left < 0, left + multiple, left), rest);
  };
  Real start = select((dividend < infinity) & (divisor > 0), dividend, notANumber);
  return copySign(iterate(start, takeDigit, unfinished), x);
}

} // namespace sdfuse::sd::elementary
