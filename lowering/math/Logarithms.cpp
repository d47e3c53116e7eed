// log, log1p, pow and the inverse hyperbolic functions, from
// log(2^n (1 + f)) = n ln(2) + 2 atanh(s), where s = f / (2 + f).

#include "lowering/math/Coefficients.h"
#include "lowering/math/Functions.h"

#include <numbers>

namespace sdfuse::sd::elementary {
namespace {

/// x = 2^n (1 + f) exactly, where 1 + f lies between sqrt(1/2) and sqrt(2).
struct Reduction {
  Real n, f;
};

/// `x` is positive and normal. `shiftedBias` is the format's, less any addend to n.
Reduction reduceNormal(Real x, RealOperand shiftedBias) {
  Format format = x.format();
  Bits lowest = bitsOf(x.constant(std::numbers::sqrt2 / 2));
  // Carries into the exponent from sqrt(2) upwards.
  Bits carried = bitsOf(x) + (bitsOf(x.constant(1)) - lowest);
  Real shiftedExponent = shiftedInteger(carried >> format.fractionBits);
  return {shiftedExponent - shiftedBias, fromBits((carried & format.fractionMask()) + lowest) - 1};
}

Reduction reduce(Real x) {
  Format format = x.format();
  Mask subnormal = x < format.smallestNormal();
  double shiftedBias = format.shiftedBias();
  return reduceNormal(
      select(subnormal, x * format.integerShift(), x),
      select(subnormal, x.constant(shiftedBias + format.fractionBits), shiftedBias));
}

/// log(1 + f) = f - s t. Unlike 2 s, the leading term f has no rounding error.
struct Series {
  Real s, t;

  explicit Series(Real f) : s(f / (f + 2)) {
    Real square = s * s;
    t = fma(-square, polynomial(square, coefficients::log), f);
  }
};

/// log(x), given its value for a positive finite x.
Real withSpecialCases(Real x, Real logarithm) {
  Real notNegative = select(equal(x, 0), -infinity, select(x < infinity, logarithm, x));
  return select(x < 0, notANumber, notNegative);
}

/// pow magnifies the relative error of this by up to the logarithm of the largest float.
DoubleWord preciseLog(Real x) {
  auto [n, f] = reduce(x);
  DoubleWord s = f / exactSum(x.constant(2), f);
  DoubleWord square = s * s;
  Real beyondCubic = square.high * polynomial(square.high, coefficients::preciseLog);
  DoubleWord cubic = s * square * (doubleWord(x, coefficients::twoThirds) + beyondCubic);
  DoubleWord series = DoubleWord{s.high * 2, s.low * 2} + cubic;
  DoubleWord sum = doubleWord(x, coefficients::ln2) * n + series;
  return {withSpecialCases(x, sum.high), sum.low};
}

/// `x` is not subnormal, and `shiftedBias` is as `reduceNormal` takes it.
Real logOfSum(DoubleWord x, RealOperand shiftedBias) {
  auto [n, f] = reduceNormal(x.high, shiftedBias);
  auto [s, t] = Series(f);
  DoubleWord ln2 = doubleWord(f, coefficients::ln2);
  // The first-order effect of the low word.
  Real small = fma(-s, t, fma(n, ln2.low, x.low / x.high));
  return withSpecialCases(x.high, fma(n, ln2.high, f + small));
}

/// log(x + sqrt(x^2 + addend)), where `x` is not negative and `addend` is 1 or -1.
Real hyperbolicAngle(Real x, double addend) {
  Format format = x.format();
  DoubleWord square = exactProduct(x, x);
  DoubleWord radicand = exactSumInAnyOrder(square.high, x.constant(addend));
  DoubleWord root = sqrt(DoubleWord{radicand.high, radicand.low + square.low});
  DoubleWord sum = addend > 0 ? root + x : x + root;
  // There the sum is 2 x, which may overflow, so the exponent takes the 2.
  Mask isLarge = x > format.integerShift();
  return logOfSum(select(isLarge, DoubleWord{x, x.constant(0)}, sum),
                  select(isLarge, x.constant(format.shiftedBias() - 1), format.shiftedBias()));
}

Mask isInteger(Real x) { return equal(floor(x), x); }

} // namespace

Real log(Real x) {
  auto [n, f] = reduce(x);
  auto [s, t] = Series(f);
  return withSpecialCases(x, fma(n, std::numbers::ln2, fma(-s, t, f)));
}

Real log1p(Real x) {
  return copySign(logOfSum(exactSum(x.constant(1), x), x.format().shiftedBias()), x);
}

Real asinh(Real x) {
  return select(abs(x) < x.format().linearBelow(), x, copySign(hyperbolicAngle(abs(x), 1), x));
}

Real acosh(Real x) { return select(x < 1, notANumber, hyperbolicAngle(x, -1)); }

Real atanh(Real x) {
  Format format = x.format();
  Real one = x.constant(1);
  Real magnitude = abs(x);
  DoubleWord odds = exactSum(one, magnitude) / exactSum(one, -magnitude);
  Real angle = logOfSum(odds, format.shiftedBias()) * 0.5;
  return select(magnitude < format.linearBelow(), x, copySign(angle, x));
}

Real pow(Real x, Real y) {
  Real base = abs(x);
  Real magnitude = exp(preciseLog(base) * y);
  // These are the cases where y log|x| is 0 times infinity or NaN.
  Mask isOne = equal(y, 0) | equal(x, 1) | (equal(base, 1) & equal(abs(y), infinity));
  Mask whole = isInteger(y);
  Real power = select(whole & !isInteger(y * 0.5), copySign(magnitude, x), magnitude);
  Mask isComplex = (x < 0) & (base < infinity) & !whole;
  return select(isOne, 1, select(isComplex, notANumber, power));
}

} // namespace sdfuse::sd::elementary
