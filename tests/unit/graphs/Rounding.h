// How far each op may stray from its reference: docs/numerics.md, as data.

#pragma once

#include "sdfuse/Array.h"

namespace sdfuse::test {

enum class Accuracy : uint8_t {
  /// It moves, chooses or rounds once, so every bit of its result is known.
  Exact,
  /// Within a few ULP of the exact result.
  Elementary,
  /// Several roundings, which may cancel: as if its operands were a few ULP off too.
  Formula,
};

Accuracy accuracyOf(const std::string &op);
/// Whether its gradient is 0 by definition, even where it jumps.
bool isFlat(const std::string &op);

/// The largest relative error of rounding to `dtype`; 0 for an integer.
double roundoffOf(DType dtype);
/// As a cast of a float: rounds to the nearest float, or truncates and saturates.
double converted(double value, DType dtype);

} // namespace sdfuse::test
