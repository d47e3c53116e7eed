// Shorthand for tests that spell out their inputs and results.

#pragma once

#include "sdfuse/sdfuse.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace sdfuse::test {

/// Where the tests run their ops: the environment's SDFUSE_TEST_TARGET, or the CPU.
inline std::string testedTarget() {
  const char *target = std::getenv("SDFUSE_TEST_TARGET");
  return target ? target : "cpu";
}

/// Hides `sdfuse::execOp`, which a function would only overload.
inline constexpr auto execOp = [](std::string_view name, const ArrayViews &inputs,
                                  const Arguments &arguments = {}) {
  return sdfuse::execOp(name, inputs, arguments, testedTarget());
};

inline Array floats(const Shape &shape, const std::vector<double> &values) {
  return Array::fromDoubles(DType::Float32, shape, values);
}

inline Array doubles(const Shape &shape, const std::vector<double> &values) {
  return Array::fromDoubles(DType::Float64, shape, values);
}

inline Array filled(const Shape &shape, double value) {
  return floats(shape, std::vector(elementCount(shape), value));
}

/// Whether each element is within `tolerance` of the wanted one. NaN matches NaN.
inline testing::AssertionResult holds(const Array &got, const std::vector<double> &want,
                                      double tolerance = 1e-6) {
  auto matches = [&](double a, double b) {
    return a == b || std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
  };
  if (std::ranges::equal(got.toDoubles(), want, matches))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << testing::PrintToString(got.toDoubles());
}

/// The message of the error that `action` raises.
template <typename Action>
std::string errorFrom(Action action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

} // namespace sdfuse::test
