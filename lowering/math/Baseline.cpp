#include "lowering/math/Baseline.h"

#include "lowering/math/DoubleWord.h"

namespace sdfuse::sd::elementary::baseline {
namespace {

/// A float64 as two of 26 significant bits, whose products are exact.
DoubleWord halves(Real x) {
  constexpr uint64_t lastPlace = uint64_t{1} << 27;
  Real high = fromBits((bitsOf(x) + lastPlace / 2) & ~(lastPlace - 1));
  return {high, x - high};
}

/// What `product` lacks of a b, by Dekker's method.
Real errorOfProduct(Real a, Real b, Real product) {
  auto [aHigh, aLow] = halves(a);
  auto [bHigh, bLow] = halves(b);
  Real error = aHigh * bHigh - product;
  error = error + aHigh * bLow;
  error = error + aLow * bHigh;
  return error + aLow * bLow;
}

constexpr Format float16{16, 10, 15}, float32{32, 23, 127};
constexpr int droppedBits = float32.fractionBits - float16.fractionBits;
/// What float32's exponent field has more than float16's.
constexpr uint64_t excessBias = uint64_t{float32.bias - float16.bias} << float32.fractionBits;
constexpr uint64_t float16Sign = 0x8000, float16Infinity = 0x7c00, float16NaN = 0x7e00;

/// The float32 whose last place is float16's smallest subnormal.
Real subnormalShift(Real model) { return model.constant(0.5); }

} // namespace

Real multiplyAdd(Real a, Real b, Real addend) {
  if (a.format().width == 32) {
    Real product = toFloat64(a) * toFloat64(b);
    return toFloat32(product + toFloat64(addend));
  }
  Real product = a * b;
  DoubleWord sum = exactSumInAnyOrder(product, addend);
  // Unlike adding a zero, subtracting this one keeps the sign of a zero sum.
  Real excess = 0 - (sum.low + errorOfProduct(a, b, product));
  return select(abs(excess) < infinity, sum.high - excess, sum.high);
}

Real roundToEven(Real x) {
  double shift = x.format().integerShift();
  Real magnitude = abs(x);
  return select(magnitude < shift, copySign((magnitude + shift) - shift, x), x);
}

Real roundDown(Real x) {
  Real nearest = roundToEven(x);
  return select(nearest > x, nearest - 1, nearest);
}

Real roundUp(Real x) { return -roundDown(-x); }

Real fromFloat16(Lanes x) {
  Bits bits = bitsOfFloat16(x);
  Bits magnitude = bits & (float16Sign - 1);
  Real normal = fromBits((magnitude << droppedBits) + excessBias);
  Real shift = subnormalShift(normal);
  Real subnormal = fromBits(bitsOf(shift) + magnitude) - shift;
  Real special = fromBits(bitsOf(normal) + excessBias);
  Real finite = select(normal < float16.smallestNormal(), subnormal, normal);
  Real value = select(magnitude < float16Infinity, finite, special);
  return copySign(value, fromBits(bits << float16.width));
}

Lanes toFloat16(Real x) {
  // The bound has the bits of infinity.
  Real magnitude = atMost(abs(x), 0x1p16);
  Real shift = subnormalShift(x);
  Bits subnormal = bitsOf(magnitude + shift) - bitsOf(shift);

  Bits rebiased = bitsOf(magnitude) - excessBias;
  // Halves go to the even neighbour.
  Bits toNearest = ((rebiased >> droppedBits) & 1) + ((uint64_t{1} << (droppedBits - 1)) - 1);
  Bits normal = (rebiased + toNearest) >> droppedBits;

  Bits number = select(magnitude < float16.smallestNormal(), subnormal, normal);
  Bits sign = (bitsOf(x) >> float16.width) & float16Sign;
  return float16FromBits(select(magnitude < infinity, number, float16NaN) | sign);
}

} // namespace sdfuse::sd::elementary::baseline
