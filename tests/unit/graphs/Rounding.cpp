#include "Rounding.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>
#include <sstream>

namespace sdfuse::test {

static std::set<std::string> words(const char *text) {
  std::istringstream in(text);
  return {std::istream_iterator<std::string>(in), {}};
}

Accuracy accuracyOf(const std::string &op) {
  static const std::set<std::string> exact = words(R"(
      add subtract multiply divide reversesubtract reversedivide maximum minimum mod floormod assign
      add_scalar sub_scalar mul_scalar div_scalar rsub_scalar rdiv_scalar max_scalar scalar_min
      ClipByValue cast identity identity_n stop_gradient neg abs sign square Reciprocal sqrt
      floor ceil round rint relu relu6 step prelu hardtanh dropout biasadd sgd_updater
      equals not_equals greater greater_equal less less_equal and or xor bool_not select Where
      equals_scalar notequals_scalar greaterthan_scalar greaterthanorequal_scalar lessthan_scalar
      lessthanorequal_scalar reduce_max reduce_min reduce_normmax any all argmax argmin
      maxpool2d maxpool3dnew slice strided_slice gather scatter_nd_update onehot pad
      reshape permute transpose expand_dims squeeze concat stack split unstack tile
      shape_of size size_at rank zeroslike ones_as isnan gather_nd reverse split_v broadcast_to
      fill)");
  static const std::set<std::string> elementary = words(R"(
      exp expm1 log log1p sin cos tan asin acos atan sinh cosh asinh acosh atanh tanh erf
      Pow pow tf_atan2 rsqrt cube squaredsubtract floordiv sigmoid softsign leakyrelu
      dropout_inverted)");
  return exact.contains(op)        ? Accuracy::Exact
         : elementary.contains(op) ? Accuracy::Elementary
                                   : Accuracy::Formula;
}

bool isFlat(const std::string &op) {
  static const std::set<std::string> flat =
      words("stop_gradient floor ceil round rint sign step floordiv onehot zeroslike ones_as");
  return flat.contains(op);
}

double roundoffOf(DType dtype) {
  switch (dtype) {
  case DType::BFloat16:
    return 0x1p-8;
  case DType::Float16:
    return 0x1p-11;
  case DType::Float32:
    return 0x1p-24;
  case DType::Float64:
    return 0x1p-53;
  default:
    return 0;
  }
}

/// To a binary format whose normal numbers have exponents from `1 - top` to `top`.
static double rounded(double value, DType dtype, int top) {
  if (!std::isfinite(value) || value == 0)
    return value;
  double spacing = std::ldexp(2 * roundoffOf(dtype), std::max(std::ilogb(value), 1 - top));
  double nearest = std::rint(value / spacing) * spacing;
  return std::ilogb(nearest) > top ? nearest * HUGE_VAL : nearest;
}

static double saturated(double value, double low, double high) {
  return std::isnan(value) ? 0 : std::trunc(std::clamp(value, low, high)) + 0.0;
}

double converted(double value, DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return value != 0 ? 1 : 0;
  case DType::UInt8:
    return saturated(value, 0, UINT8_MAX);
  case DType::Int32:
    return saturated(value, INT32_MIN, INT32_MAX);
  case DType::Int64:
    return saturated(value, -0x1p63, 0x1p63);
  case DType::Float16:
    return rounded(value, dtype, 15);
  case DType::BFloat16:
    return rounded(value, dtype, 127);
  case DType::Float32:
    return static_cast<float>(value);
  case DType::Float64:
    break;
  }
  return value;
}

} // namespace sdfuse::test
