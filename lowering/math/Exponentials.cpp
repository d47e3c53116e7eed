// exp, expm1 and the hyperbolic functions, from exp(n ln(2) + r) = 2^n exp(r).

#include "lowering/math/Coefficients.h"
#include "lowering/math/Functions.h"

#include <numbers>

namespace sdfuse::sd::elementary {
namespace {

/// x = n ln(2) + r, where n is an integer and |r| <= ln(2) / 2.
struct Reduction {
  /// The low bits hold n + `offset`.
  Bits exponent;
  Real n;
  /// What the first part of ln(2) leaves of x, exactly.
  Real rough;
  double ln2Low;

  Reduction(Real x, int offset) {
    Format format = x.format();
    llvm::ArrayRef<double> ln2 = format.pick(coefficients::ln2);
    double shift = format.integerShift() + offset;
    Real shifted = fma(x, std::numbers::log2e, shift);
    exponent = bitsOf(shifted);
    n = shifted - shift;
    rough = fma(n, -ln2[0], x);
    ln2Low = ln2[1];
  }

  Real r() const { return fma(n, -ln2Low, rough); }
};

Real powerOfTwo(Bits biasedExponent, Format format) {
  return fromBits(biasedExponent << format.fractionBits);
}

/// Beyond the bias, exp has long overflowed or underflowed, and half of n is still an exponent.
Reduction reduceWholeRange(Real x) {
  int bias = x.format().bias;
  return {atMost(atLeast(x, -bias), bias), 2 * bias};
}

/// x 2^n, in two steps so that it overflows and underflows as it should.
Real scaleWholeRange(Real x, const Reduction &reduction) {
  Bits half = reduction.exponent >> 1;
  Real halfway = x * powerOfTwo(half, x.format());
  return halfway * powerOfTwo(reduction.exponent - half, x.format());
}

/// expm1(r) - r + addend.
Real beyondLinear(Real r, Real addend) {
  Real square = r * r;
  return fma(square, polynomial(r, coefficients::expm1), addend);
}

/// exp(r + low).
DoubleWord preciseExp(const Reduction &reduction, RealOperand low) {
  Real correction = fma(reduction.n, -reduction.ln2Low, low);
  Real rest = beyondLinear(reduction.rough + correction, correction);
  DoubleWord linear = exactSum(rest.constant(1), reduction.rough);
  return exactSum(linear.high, linear.low + rest);
}

/// (exp(|x|) + sign exp(-|x|)) / 2, which is 2^(n - 1) (exp(r) + sign 4^-n / exp(r)).
Real hyperbolic(Real x, double sign) {
  Format format = x.format();
  Reduction reduction = reduceWholeRange(abs(x));
  DoubleWord rising = preciseExp(reduction, 0);
  // Any smaller weight would be lost in the sum just the same.
  Real n = atMost(reduction.n, format.fractionBits);
  Real weight = powerOfTwo(bitsOf(format.shiftedBias() - n * 2), format);
  DoubleWord sum = rising + weight * sign / rising;
  return scaleWholeRange(sum.rounded() * 0.5, reduction);
}

} // namespace

Real exp(Real x) {
  Reduction reduction = reduceWholeRange(x);
  Real r = reduction.r();
  return scaleWholeRange(fma(polynomial(r, coefficients::exp), r, 1), reduction);
}

Real exp(DoubleWord x) {
  Reduction reduction = reduceWholeRange(x.high);
  Real low = select(abs(x.high) < x.high.format().bias, x.low, 0);
  return scaleWholeRange(preciseExp(reduction, low).high, reduction);
}

Real expm1(Real x) {
  Format format = x.format();
  // The largest finite results have n = bias + 1, so this computes half of the result.
  double overflows = (format.bias + 1.25) * std::numbers::ln2;
  Reduction reduction(atMost(atLeast(x, -format.fractionBits), overflows), format.bias - 1);
  Real scale = powerOfTwo(reduction.exponent, format);
  // The linear part is exact where it cancels.
  Real linear = fma(scale, reduction.rough, scale - 0.5);
  Real half = fma(scale, beyondLinear(reduction.r(), reduction.n * -reduction.ln2Low), linear);
  // Halving would round a tiny x.
  return select(abs(x) < 0.25 / format.integerShift(), x, half + half);
}

Real sinh(Real x) {
  return select(abs(x) < x.format().linearBelow(), x, copySign(hyperbolic(x, -1), x));
}

Real cosh(Real x) { return hyperbolic(x, 1); }

Real tanh(Real x) {
  Format format = x.format();
  Reduction reduction(atMost(abs(x) * 2, format.fractionBits), format.bias);
  Real scale = powerOfTwo(reduction.exponent, format);
  // The quotient damps an error that grows with n, so the first part of ln(2) is enough.
  Real grown = fma(scale, beyondLinear(reduction.rough, reduction.rough), scale - 1);
  return copySign(grown / (grown + 2), x);
}

} // namespace sdfuse::sd::elementary
