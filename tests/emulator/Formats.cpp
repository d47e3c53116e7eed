#include "Formats.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sdfuse::emulator {

double Format::decode(uint64_t bits) const {
  if (fractionBits == f64.fractionBits)
    return std::bit_cast<double>(bits);
  if (exponentBits == f32.exponentBits)
    return std::bit_cast<float>(static_cast<uint32_t>(bits << (f32.fractionBits - fractionBits)));
  double sign = bits & signBit() ? -1 : 1;
  bits &= signBit() - 1;
  if (bits >= infinity())
    return bits == infinity() ? sign * HUGE_VAL : std::nan("");
  int exponent = std::max<int>(bits >> fractionBits, 1);
  uint64_t significand = bits - (static_cast<uint64_t>(exponent - 1) << fractionBits);
  return sign * std::ldexp(significand, exponent - bias() - fractionBits);
}

uint64_t Format::encode(double value, Rounding rounding) const {
  if (std::isnan(value))
    return signBit() - 1;
  if (std::isinf(value))
    return (value < 0 ? signBit() : 0) | infinity();
  auto bits = std::bit_cast<uint64_t>(std::abs(value));
  int exponent = std::max<int>(bits >> f64.fractionBits, 1);
  return encode(std::signbit(value),
                bits - (static_cast<uint64_t>(exponent - 1) << f64.fractionBits),
                exponent - f64.bias() - f64.fractionBits, rounding);
}

uint64_t Format::encode(bool isNegative, uint64_t magnitude, int exponent,
                        Rounding rounding) const {
  using enum Rounding;
  using Wide = unsigned __int128;
  uint64_t sign = isNegative ? signBit() : 0;
  if (magnitude == 0)
    return sign;
  int leading = std::max<int>(std::bit_width(magnitude) - 1 + exponent, 1 - bias());
  int dropped = std::min(leading - fractionBits - exponent, 65);
  // The significand above the point, and 66 bits below it.
  Wide scaled = Wide{magnitude} << (66 - dropped), one = Wide{1} << 66, rest = scaled % one;
  auto kept = static_cast<uint64_t>(scaled / one);

  bool isNearest = rounding == NearestEven || rounding == NearestAway;
  bool isOutward = rounding == (isNegative ? Down : Up);
  bool breaksTieUp = rounding == NearestAway || kept % 2 == 1;
  kept += isNearest ? rest > one / 2 || (rest == one / 2 && breaksTieUp) : isOutward && rest > 0;
  // The hidden bit, and any carry out of it, add to the exponent.
  uint64_t bits = (static_cast<uint64_t>(leading + bias() - 1) << fractionBits) + kept;
  return sign | std::min(bits, isNearest || isOutward ? infinity() : infinity() - 1);
}

} // namespace sdfuse::emulator
