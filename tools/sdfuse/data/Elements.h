// Changes of dtype that lose nothing but a float's last digits.

#pragma once

#include "sdfuse/Array.h"

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

namespace sdfuse::command {

struct NamedArray {
  std::string name;
  Array array;
};

/// `dtype`, or float32 for the 16-bit floats, which C++ has no type for.
constexpr DType nativeDType(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16 ? DType::Float32 : dtype;
}

/// Calls `visit` with a zero of the type of `nativeDType(dtype)`.
auto withNativeType(DType dtype, auto visit) {
  switch (dtype) {
  case DType::Bool:
    return visit(bool{});
  case DType::UInt8:
    return visit(uint8_t{});
  case DType::Int32:
    return visit(int32_t{});
  case DType::Int64:
    return visit(int64_t{});
  case DType::Float64:
    return visit(double{});
  default:
    return visit(float{});
  }
}

/// Nothing if `number` is beyond the range of `To`, or is a fraction and `To` holds none.
template <typename To, typename From>
std::optional<To> exactly(From number) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_floating_point_v<To>) {
    if (std::isinf(static_cast<To>(number)) && !std::isinf(static_cast<double>(number)))
      return std::nullopt;
  } else if constexpr (std::is_floating_point_v<From>) {
    if (number != std::trunc(number) || number < static_cast<From>(Limits::min()) ||
        number >= std::ldexp(From{1}, Limits::digits))
      return std::nullopt;
  } else if (std::cmp_less(+number, +Limits::min()) || std::cmp_greater(+number, +Limits::max())) {
    return std::nullopt;
  }
  return static_cast<To>(number);
}

/// Whether `dtype` is a 16-bit float that `number` is beyond. `exactly` has no type to say so for.
inline bool overflows16Bits(float number, DType dtype) {
  // Halfway from the largest finite number to the next power of two.
  float leastOverflow = dtype == DType::Float16 ? 0x1.FFEp15F : 0x1.FFp127F;
  return dtype != nativeDType(dtype) && std::isfinite(number) && std::abs(number) >= leastOverflow;
}

/// Refuses an element that `dtype` cannot hold.
Array convert(Array array, DType dtype);

/// A row of `classes` for each class number.
Array oneHot(const Array &numbers, int64_t classes);

} // namespace sdfuse::command
