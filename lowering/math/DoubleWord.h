// Arithmetic of about twice the format's precision, for the steps whose error is magnified later.

#pragma once

#include "lowering/math/Real.h"

namespace sdfuse::sd::elementary {

/// The unevaluated sum of a value and a much smaller correction.
struct DoubleWord {
  Real high, low;

  Real rounded() const { return high + low; }
};

/// The first two parts of a constant, in the type of `model`.
inline DoubleWord doubleWord(Real model, const PerFormat<double> &constant) {
  llvm::ArrayRef<double> parts = model.format().pick(constant);
  return {model.constant(parts[0]), model.constant(parts[1])};
}

/// `coarse` must be a multiple of the last place of `fine`, as it is if it is the larger.
inline DoubleWord exactSum(Real coarse, Real fine) {
  Real sum = coarse + fine;
  return {sum, fine - (sum - coarse)};
}

inline DoubleWord exactSumInAnyOrder(Real a, Real b) {
  Real sum = a + b;
  Real ofB = sum - a;
  return {sum, (a - (sum - ofB)) + (b - ofB)};
}

inline DoubleWord exactProduct(Real a, RealOperand b) {
  Real product = a * b;
  return {product, fma(a, b, -product)};
}

/// The operands of a sum are ordered as those of `exactSum`.
inline DoubleWord operator+(DoubleWord coarse, Real fine) {
  DoubleWord sum = exactSum(coarse.high, fine);
  return {sum.high, sum.low + coarse.low};
}

inline DoubleWord operator+(Real coarse, DoubleWord fine) {
  DoubleWord sum = exactSum(coarse, fine.high);
  return {sum.high, sum.low + fine.low};
}

inline DoubleWord operator+(DoubleWord coarse, DoubleWord fine) {
  DoubleWord sum = coarse + fine.high;
  return {sum.high, sum.low + fine.low};
}

inline DoubleWord operator*(DoubleWord a, Real b) {
  DoubleWord product = exactProduct(a.high, b);
  return {product.high, fma(a.low, b, product.low)};
}

inline DoubleWord operator*(DoubleWord a, DoubleWord b) {
  DoubleWord product = a * b.high;
  return {product.high, fma(a.high, b.low, product.low)};
}

inline DoubleWord operator/(Real a, DoubleWord b) {
  Real quotient = a / b.high;
  Real remainder = fma(-quotient, b.low, fma(-quotient, b.high, a));
  return {quotient, remainder / b.high};
}

inline DoubleWord operator/(DoubleWord a, DoubleWord b) {
  Real quotient = a.high / b.high;
  Real remainder = fma(-quotient, b.low, fma(-quotient, b.high, a.high) + a.low);
  return {quotient, remainder / b.high};
}

inline DoubleWord sqrt(DoubleWord x) {
  Real root = sqrt(x.high);
  Real remainder = fma(-root, root, x.high) + x.low;
  return {root, remainder / atLeast(root * 2, root.format().smallestNormal())};
}

inline DoubleWord select(Mask condition, DoubleWord whenTrue, DoubleWord whenFalse) {
  return {select(condition, whenTrue.high, whenFalse.high),
          select(condition, whenTrue.low, whenFalse.low)};
}

} // namespace sdfuse::sd::elementary
