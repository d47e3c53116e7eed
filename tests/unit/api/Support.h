// What the tests of the C++ API share.

#pragma once

#include "sdfuse/sdfuse.h"

#include <gmock/gmock.h>

#include <numeric>

namespace sdfuse::test {

using testing::ElementsAre;
using testing::HasSubstr;

/// The message of the `Error` that `action` throws.
std::string errorOf(auto action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

#define ERROR_OF(...) errorOf([&] { __VA_ARGS__; })

inline Array floats(const Shape &shape, const std::vector<float> &values) {
  return Array::from(shape, values);
}

/// 0, 1, 2 and so on, as float32.
inline Array counting(const Shape &shape) {
  Array array = Array::uninitialized(DType::Float32, shape);
  std::iota(array.elements<float>().begin(), array.elements<float>().end(), 0.0F);
  return array;
}

inline auto holds(const std::vector<double> &expected, double tolerance = 0) {
  return testing::Property(&Array::toDoubles,
                           testing::Pointwise(testing::DoubleNear(tolerance), expected));
}

} // namespace sdfuse::test
