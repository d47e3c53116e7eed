// The elementary functions against the C library's, evaluated in a wider format.

#include "ops/Expectations.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <numbers>
#include <random>

namespace sdfuse {
namespace {

using Wide = long double;

struct MathOp {
  const char *name;
  int arity;
  /// In units in the last place.
  double budget;
  Wide (*reference)(Wide x, Wide y);
};

void PrintTo(const MathOp &op, std::ostream *out) { *out << op.name; }

const MathOp mathOps[] = {
    {"exp", 1, 2, [](Wide x, Wide) { return std::exp(x); }},
    {"expm1", 1, 2, [](Wide x, Wide) { return std::expm1(x); }},
    {"log", 1, 2, [](Wide x, Wide) { return std::log(x); }},
    {"log1p", 1, 2, [](Wide x, Wide) { return std::log1p(x); }},
    {"sin", 1, 2, [](Wide x, Wide) { return std::sin(x); }},
    {"cos", 1, 2, [](Wide x, Wide) { return std::cos(x); }},
    {"tanh", 1, 3, [](Wide x, Wide) { return std::tanh(x); }},
    {"erf", 1, 2, [](Wide x, Wide) { return std::erf(x); }},
    {"Pow", 2, 2, [](Wide x, Wide y) { return std::pow(x, y); }},
    {"tf_atan2", 2, 2, [](Wide x, Wide y) { return std::atan2(x, y); }},
};

const MathOp mod = {"mod", 2, 0, [](Wide x, Wide y) { return std::fmod(x, y); }};

/// Infinite unless the sign, and any NaN, infinity or exact zero, are right.
template <typename T>
double errorInUlps(T actual, Wide exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(actual) || std::isnan(exact))
    return std::isnan(actual) == std::isnan(exact) ? 0 : wrong;
  if (std::signbit(actual) != std::signbit(exact))
    return wrong;
  if (auto rounded = static_cast<T>(exact); std::isinf(rounded) || exact == 0)
    return actual == rounded ? 0 : wrong;
  int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent);
}

/// Unary ops ignore `y`.
template <typename T>
struct Points {
  std::vector<T> x, y;

  void add(T first, T second) {
    x.push_back(first);
    y.push_back(second);
  }
};

template <typename T>
Array evaluate(const char *op, int arity, const Points<T> &points) {
  Shape shape{std::ssize(points.x)};
  std::vector<Array> inputs{Array::from(shape, points.x), Array::from(shape, points.y)};
  inputs.resize(arity);
  return test::execOp(op, inputs).front();
}

/// Returns the largest error.
template <typename T>
double expectWithinBudget(const MathOp &op, const Points<T> &points) {
  Array result = evaluate(op.name, op.arity, points);
  std::span<T> actual = result.elements<T>();
  double largest = 0;
  size_t worst = 0;
  for (size_t i = 0; i < points.x.size(); ++i)
    if (double error = errorInUlps(actual[i], op.reference(points.x[i], points.y[i]));
        error > largest) {
      largest = error;
      worst = i;
    }
  EXPECT_LE(largest, op.budget) << std::hexfloat << toString(dtypeOf<T>()) << " " << op.name << "("
                                << points.x[worst] << ", " << points.y[worst] << ") gave "
                                << actual[worst];
  return largest;
}

/// Every pair of the values at which some function changes its behaviour, and of their neighbours.
template <typename T>
Points<T> specialPoints() {
  using Limits = std::numeric_limits<T>;
  // Of all doubles, the nearest to a multiple of pi/2.
  constexpr Wide hardestAngle = 6381956970095103 * 0x1p797L;
  std::vector<T> values;
  for (T value : std::initializer_list<T>{
           0, 0.5, 1, 2, 3, 88, std::numbers::pi_v<T>, 1 / Limits::epsilon(), 2 / Limits::epsilon(),
           Limits::min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN(),
           std::log(Limits::max()), std::log(Limits::denorm_min()), static_cast<T>(hardestAngle)})
    for (T near : {std::nextafter(value, T{0}), value, std::nextafter(value, Limits::infinity())})
      values.insert(values.end(), {near, -near});
  Points<T> points;
  for (T x : values)
    for (T y : values)
      points.add(x, y);
  return points;
}

/// A mixture, since uniform bits alone would seldom fall where the functions are hard.
template <typename T>
Points<T> randomPoints(int count, uint64_t seed) {
  using Word = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  std::mt19937_64 random(seed);
  auto within = [&](T limit) { return std::uniform_real_distribution<T>(-limit, limit)(random); };
  T expRange = -std::log(std::numeric_limits<T>::denorm_min());
  auto draw = [&]() -> T {
    switch (random() % 6) {
    case 0:
      return std::bit_cast<T>(static_cast<Word>(random()));
    case 1:
      return within(1.5);
    case 2:
      return within(7);
    case 3:
      return within(expRange);
    case 4:
      return std::exp(within(40));
    default:
      return std::round(std::exp(15 + within(15))) * (std::numbers::pi_v<Wide> / 2);
    }
  };
  Points<T> points;
  for (int i = 0; i < count; ++i) {
    T x = draw();
    // The other two make a power that is in range, and a point near a diagonal.
    T partners[] = {draw(), within(expRange) / std::log(std::abs(x)), x * within(4)};
    points.add(x, partners[i % 3]);
  }
  return points;
}

constexpr int quickSample = 30'000;

class Elementary : public testing::TestWithParam<MathOp> {};

TEST_P(Elementary, HandlesSpecialValues) {
  expectWithinBudget(GetParam(), specialPoints<float>());
  expectWithinBudget(GetParam(), specialPoints<double>());
}

TEST_P(Elementary, StaysWithinBudget) {
  expectWithinBudget(GetParam(), randomPoints<float>(quickSample, 0));
  expectWithinBudget(GetParam(), randomPoints<double>(quickSample, 0));
}

constexpr int sweepBatch = 1 << 20;

template <typename T>
double sweepRandomly(const MathOp &op) {
  double largest = 0;
  for (uint64_t seed = 0; seed < 20; ++seed)
    largest = std::max(largest, expectWithinBudget(op, randomPoints<T>(sweepBatch, seed)));
  return largest;
}

TEST_P(Elementary, DISABLED_SweepsRandomly) {
  std::cout << GetParam().name << ": float32 " << sweepRandomly<float>(GetParam())
            << " ULP, float64 " << sweepRandomly<double>(GetParam()) << " ULP\n";
}

TEST_P(Elementary, DISABLED_SweepsEveryFloat32) {
  if (GetParam().arity > 1)
    GTEST_SKIP() << "there are too many pairs";
  double largest = 0;
  for (uint64_t first = 0; first <= UINT32_MAX; first += sweepBatch) {
    Points<float> points;
    for (uint64_t bits = first; bits < first + sweepBatch; ++bits)
      points.add(std::bit_cast<float>(static_cast<uint32_t>(bits)), 0);
    largest = std::max(largest, expectWithinBudget(GetParam(), points));
  }
  std::cout << GetParam().name << ": float32 " << largest << " ULP\n";
}

INSTANTIATE_TEST_SUITE_P(Math, Elementary, testing::ValuesIn(mathOps),
                         testing::PrintToStringParamName());

/// Where the signs agree, `mod` is C's `fmod`.
template <typename T>
void expectExactRemainders() {
  for (Points<T> points : {specialPoints<T>(), randomPoints<T>(quickSample, 0)}) {
    std::ranges::transform(points.y, points.x, points.y.begin(),
                           [](T y, T x) { return std::copysign(y, x); });
    expectWithinBudget(mod, points);
  }
}

TEST(Math, RemaindersAreExact) {
  expectExactRemainders<float>();
  expectExactRemainders<double>();
}

template <typename T>
void expectExactly(const char *op, int arity, const Points<T> &points,
                   const std::vector<double> &wanted) {
  EXPECT_EQ(evaluate(op, arity, points).toDoubles(), wanted) << op << " " << sizeof(T) * 8;
}

template <typename T>
void expectExactValues() {
  constexpr T infinity = std::numeric_limits<T>::infinity();
  expectExactly<T>("exp", 1, {{0, -infinity}, {0, 0}}, {1, 0});
  expectExactly<T>("expm1", 1, {{-100, -infinity}, {0, 0}}, {-1, -1});
  expectExactly<T>("cos", 1, {{0}, {0}}, {1});
  for (const char *saturating : {"tanh", "erf"})
    expectExactly<T>(saturating, 1, {{30, -infinity}, {0, 0}}, {1, -1});

  Points<T> points;
  std::vector<double> powers;
  for (int base = -100; base <= 100; ++base)
    for (int exponent = 0, power = 1; exponent <= 3; ++exponent, power *= base) {
      points.add(base, exponent);
      powers.push_back(power);
    }
  expectExactly("Pow", 2, points, powers);
}

TEST(Math, LimitsAndSmallPowersAreExact) {
  expectExactValues<float>();
  expectExactValues<double>();
}

} // namespace
} // namespace sdfuse
