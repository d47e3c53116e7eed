// sin, cos and tan, from x = n pi/2 + r, and their inverses.

#include "lowering/math/Coefficients.h"
#include "lowering/math/Functions.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <numbers>

namespace sdfuse::sd::elementary {
namespace {

/// x = n pi/2 + r, where |r| is at most about pi/4.
struct Reduction {
  /// The two low bits are those of n.
  Bits quadrant;
  DoubleWord r;
};

/// Cody and Waite's method: subtracts n times each of three parts of pi/2.
Reduction reduceModerate(Real x) {
  Format format = x.format();
  llvm::ArrayRef<double> halfPi = format.pick(coefficients::halfPi);
  Real shifted = fma(x, 2 / std::numbers::pi, format.integerShift());
  Real n = shifted - format.integerShift();
  DoubleWord second = exactProduct(n, -halfPi[1]);
  DoubleWord r = exactSum(fma(n, -halfPi[0], x), second.high);
  return {bitsOf(shifted), {r.high, r.low + fma(n, -halfPi[2], second.low)}};
}

/// The three words of `turnsPerRadian` that start `offset` bits into it.
std::array<Bits, 3> turnsPerRadianFrom(Bits offset, Format format) {
  auto words = llvm::map_to_vector(format.pick(coefficients::turnsPerRadian),
                                   [&](uint64_t word) { return offset.constant(word); });
  // A barrel shifter stands in for a table in memory.
  constexpr size_t kept = 4;
  for (size_t step = llvm::bit_floor(words.size() - kept); step > 0; step /= 2) {
    Mask moves = hasBit(offset, llvm::Log2_64(step * format.width));
    for (size_t i = 0; i < kept + step - 1 && i + step < words.size(); ++i)
      words[i] = select(moves, words[i + step], words[i]);
  }
  Bits left = offset & (format.width - 1);
  Bits right = (format.width - 1) - left;
  // A shift by the whole width would be undefined.
  auto word = [&](size_t i) { return (words[i] << left) | (words[i + 1] >> 1 >> right); };
  return {word(0), word(1), word(2)};
}

/// Payne and Hanek's method: multiplies in fixed point by just those bits of 1 / (2 pi) that give
/// neither whole turns nor a negligible part of one.
Reduction reduceHuge(Real x) {
  Format format = x.format();
  Bits bits = bitsOf(x);
  Bits significand = (bits & format.fractionMask()) | (format.fractionMask() + 1);
  Bits offset = (bits >> format.fractionBits) - (format.bias + format.fractionBits - format.width);
  auto [first, second, third] = turnsPerRadianFrom(offset, format);

  Bits partial = significand * second;
  Bits low = partial + highProduct(significand, third);
  Bits high = significand * first + highProduct(significand, second);
  // An eighth of a turn rounds to the nearest quadrant, and is taken off again below.
  uint64_t eighth = uint64_t{1} << (format.width - 3);
  high = high + select(low < partial, high.constant(eighth + 1), eighth);

  // Half a word converts exactly.
  int half = format.width / 2;
  uint64_t halfMask = (uint64_t{1} << half) - 1;
  DoubleWord quarterTurns{x.constant(-0.5), x.constant(0)};
  double unit = 4;
  for (Bits word : {high & (2 * eighth - 1), low})
    for (Bits digit : {word >> half, word & halfMask}) {
      unit = std::ldexp(unit, -half);
      quarterTurns = quarterTurns + (shiftedInteger(digit) - format.integerShift()) * unit;
    }
  DoubleWord r = quarterTurns * doubleWord(x, coefficients::halfPi);
  return {high >> (format.width - 2), exactSum(r.high, r.low)};
}

/// `x` is not negative.
Reduction reduce(Real x) {
  auto pack = [](Reduction from) {
    return Reals{fromBits(from.quadrant), from.r.high, from.r.low};
  };
  // Up to here three parts of pi/2 outlast the worst cancellation.
  double moderate = std::ldexp(1, x.format().fractionBits * 3 / 4);
  Reals parts = selectRarely((x > moderate) & (x < infinity), [&] { return pack(reduceHuge(x)); },
                             pack(reduceModerate(x)));
  return {bitsOf(parts[0]), {parts[1], parts[2]}};
}

/// Negates `x` where bit `position` of `bits` is set.
Real negateOnBit(Real x, Bits bits, int position) {
  return fromBits(bitsOf(x) ^ (bits >> position << (x.format().width - 1)));
}

/// sin(r) - r.high, where `square` is that of r.high.
Real sinBeyondLinear(DoubleWord r, Real square) {
  Real cube = square * r.high;
  return fma(cube, polynomial(square, coefficients::sin), r.low);
}

/// sin(quadrant pi/2 + r).
Real sinInQuadrant(Bits quadrant, DoubleWord r) {
  Real square = r.high * r.high;
  Real sine = r.high + sinBeyondLinear(r, square);
  Real cosine = fma(square, polynomial(square, coefficients::cos), 1);
  return negateOnBit(select(hasBit(quadrant, 0), cosine, sine), quadrant, 1);
}

/// asin(|x|), or beyond 1/2 half of acos(|x|), which is asin(sqrt((1 - |x|) / 2)).
struct SmallAngle {
  Mask isComplement;
  DoubleWord angle;

  explicit SmallAngle(Real x) : isComplement(abs(x) > 0.5) {
    Real magnitude = abs(x);
    Real zero = x.constant(0);
    Real square = select(isComplement, (1 - magnitude) * 0.5, x * x);
    DoubleWord sine =
        select(isComplement, sqrt(DoubleWord{square, zero}), DoubleWord{magnitude, zero});
    Real cube = square * sine.high;
    angle = {sine.high, fma(cube, polynomial(square, coefficients::asin), sine.low)};
  }

  /// n pi/2 + factor angle, where both products are exact.
  Real combine(Real n, Real factor) const {
    DoubleWord halfPi = doubleWord(n, coefficients::halfPi);
    DoubleWord turns{n * halfPi.high, n * halfPi.low};
    return (turns + DoubleWord{factor * angle.high, factor * angle.low}).rounded();
  }
};

} // namespace

Real sin(Real x) {
  auto [quadrant, r] = reduce(abs(x));
  return negateOnBit(sinInQuadrant(quadrant, r), bitsOf(x), x.format().width - 1);
}

Real cos(Real x) {
  auto [quadrant, r] = reduce(abs(x));
  return sinInQuadrant(quadrant + 1, r);
}

Real tan(Real x) {
  auto [quadrant, r] = reduce(abs(x));
  DoubleWord square = r * r;
  DoubleWord sine = exactSum(r.high, sinBeyondLinear(r, square.high));
  DoubleWord cosine = x.constant(1) + square * polynomial(square.high, coefficients::cos);
  Mask isOdd = hasBit(quadrant, 0);
  Real ratio = (select(isOdd, cosine, sine) / select(isOdd, sine, cosine)).rounded();
  return negateOnBit(negateOnBit(ratio, quadrant, 0), bitsOf(x), x.format().width - 1);
}

Real asin(Real x) {
  SmallAngle small(x);
  Real n = select(small.isComplement, x.constant(1), 0);
  return copySign(small.combine(n, select(small.isComplement, x.constant(-2), 1)), x);
}

Real acos(Real x) {
  SmallAngle small(x);
  Real sign = copySign(x.constant(1), x);
  return small.combine(select(small.isComplement, 1 - sign, 1),
                       select(small.isComplement, sign * 2, -sign));
}

Real atan2(Real y, Real x) {
  Real run = abs(x);
  Real rise = abs(y);
  Mask steep = rise > run;
  Real small = select(steep, run, rise);
  Real large = select(steep, rise, run);

  // The angle is n pi/2 + atan(t), where 2 n is an integer and |t| <= 1/2. Near the diagonal the
  // point is turned by pi/4, and halved if the sum could overflow.
  Mask diagonal = (small >= large * 0.5) & (small > 0);
  Real scale = select(large > 1, x.constant(0.5), 1);
  Real numerator = select(diagonal, (small - large) * scale, small);
  Real denominator = select(diagonal, fma(small, scale, large * scale), large);
  // Two zeros or two infinities have no quotient.
  Real t = select(equal(small, large), 0, numerator / denominator);
  Real n = select(diagonal, x.constant(0.5), 0);

  auto mirror = [&](Mask where, double quarterTurns) {
    n = select(where, quarterTurns - n, n);
    t = select(where, -t, t);
  };
  mirror(steep, 1);
  mirror(hasBit(bitsOf(x), x.format().width - 1), 2);

  DoubleWord halfPi = doubleWord(x, coefficients::halfPi);
  Real square = t * t;
  Real rest = fma(square * t, polynomial(square, coefficients::atan), n * halfPi.low);
  return copySign(fma(n, halfPi.high, t) + rest, y);
}

} // namespace sdfuse::sd::elementary
