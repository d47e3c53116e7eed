// Binary floating-point formats, and rounding to them in each of PTX's modes.

#pragma once

#include <cstdint>

namespace sdfuse::emulator {

enum class Rounding : uint8_t { NearestEven, NearestAway, Zero, Down, Up };

struct Format {
  int exponentBits;
  int fractionBits;

  uint64_t signBit() const { return uint64_t{1} << (exponentBits + fractionBits); }

  /// Ignores the bits above the format's own.
  double decode(uint64_t bits) const;
  /// A NaN becomes the canonical one, in which every bit but the sign is set.
  uint64_t encode(double value, Rounding rounding = Rounding::NearestEven) const;
  /// Rounds `magnitude * 2^exponent`.
  uint64_t encode(bool isNegative, uint64_t magnitude, int exponent, Rounding rounding) const;

private:
  int bias() const { return (1 << (exponentBits - 1)) - 1; }
  uint64_t infinity() const { return signBit() - (uint64_t{1} << fractionBits); }
};

inline constexpr Format f16{5, 10}, bf16{8, 7}, tf32{8, 10}, f32{8, 23}, f64{11, 52};

/// A TF32 number fills the upper bits of its register.
inline constexpr int tf32Shift = f32.fractionBits - tf32.fractionBits;

} // namespace sdfuse::emulator
