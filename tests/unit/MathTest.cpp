// The elementary functions against the C library's, evaluated in a wider format.

#include "ops/Expectations.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <numbers>
#include <numeric>
#include <random>

namespace sdfuse {
namespace {

using Wide = long double;

/// What f(-x) is, given f(x).
enum class Symmetry : uint8_t { None, Even, Odd };

/// Whose last place an error is measured in.
enum class Unit : uint8_t { OfResult, OfLargerOfResultAndInput };

struct MathOp {
  /// `formula` takes the operands in any float type.
  template <typename Formula>
  MathOp(const char *name, double budget, Formula, Symmetry symmetry = Symmetry::None,
         Unit unit = Unit::OfResult)
      : name(name), arity(std::invocable<Formula, Wide> ? 1 : 2), budget(budget),
        symmetry(symmetry), unit(unit), forFloat(apply<Formula, double>),
        forDouble(apply<Formula, Wide>) {}

  double reference(float x, float y) const { return forFloat(x, y); }
  Wide reference(double x, double y) const { return forDouble(x, y); }

  template <typename Formula, typename T>
  static T apply(T x, T y) {
    if constexpr (std::invocable<Formula, T>)
      return Formula()(x);
    else
      return Formula()(x, y);
  }

  const char *name;
  int arity;
  /// In units in the last place.
  double budget;
  Symmetry symmetry;
  Unit unit;
  double (*forFloat)(double, double);
  Wide (*forDouble)(Wide, Wide);
};

void PrintTo(const MathOp &op, std::ostream *out) { *out << op.name; }

auto sigmoid(auto x) { return 1 / (1 + std::exp(-x)); }
auto softplus(auto x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }

auto geluByTanh(auto x, Wide cubic) {
  constexpr Wide scale = 2 * std::numbers::sqrt2_v<Wide> * std::numbers::inv_sqrtpi_v<Wide>;
  return x * sigmoid(scale * (x + cubic * x * x * x));
}

using enum Symmetry;
using enum Unit;

const MathOp mathOps[] = {
    {"exp", 2, [](auto x) { return std::exp(x); }},
    {"expm1", 2, [](auto x) { return std::expm1(x); }},
    {"log", 2, [](auto x) { return std::log(x); }},
    {"log1p", 2, [](auto x) { return std::log1p(x); }},
    {"sin", 2, [](auto x) { return std::sin(x); }, Odd},
    {"cos", 2, [](auto x) { return std::cos(x); }, Even},
    {"tan", 2, [](auto x) { return std::tan(x); }, Odd},
    {"asin", 2, [](auto x) { return std::asin(x); }, Odd},
    {"acos", 2, [](auto x) { return std::acos(x); }},
    {"atan", 2, [](auto x) { return std::atan(x); }, Odd},
    {"sinh", 2, [](auto x) { return std::sinh(x); }, Odd},
    {"cosh", 2, [](auto x) { return std::cosh(x); }, Even},
    {"tanh", 3, [](auto x) { return std::tanh(x); }, Odd},
    {"asinh", 2, [](auto x) { return std::asinh(x); }, Odd},
    {"acosh", 2, [](auto x) { return std::acosh(x); }},
    {"atanh", 2, [](auto x) { return std::atanh(x); }, Odd},
    {"erf", 2, [](auto x) { return std::erf(x); }, Odd},
    {"Pow", 2, [](auto x, auto y) { return std::pow(x, y); }},
    {"tf_atan2", 2, [](auto x, auto y) { return std::atan2(x, y); }},
    {"rsqrt", 2, [](auto x) { return 1 / std::sqrt(x); }},
    {"cube", 2, [](auto x) { return x * x * x; }, Odd},
    {"softsign", 2, [](auto x) { return x / (1 + std::abs(x)); }, Odd},
    {"elu", 2, [](auto x) { return x < 0 ? std::expm1(x) : x; }},
    {"selu", 4,
     [](auto x) {
       return 1.05070098735548049342L * (x > 0 ? x : 1.67326324235437728482L * std::expm1(x));
     }},
    {"sigmoid", 4, [](auto x) { return sigmoid(x); }},
    {"softplus", 4, [](auto x) { return softplus(x); }},
    {"logsigmoid", 4, [](auto x) { return -softplus(-x); }},
    {"swish", 3, [](auto x) { return x * sigmoid(x); }, None, OfLargerOfResultAndInput},
    {"gelu", 3, [](auto x) { return x * sigmoid(1.702L * x); }, None, OfLargerOfResultAndInput},
    {"gelu_tanh", 3, [](auto x) { return geluByTanh(x, 0.044715L); }, None,
     OfLargerOfResultAndInput},
    {"precise_gelu", 3, [](auto x) { return geluByTanh(x, std::pow(0.044715L, 3)); }, None,
     OfLargerOfResultAndInput},
    {"gelu_erf", 3, [](auto x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<Wide>); },
     None, OfLargerOfResultAndInput},
};

const MathOp mod = {"mod", 0, [](auto x, auto y) { return std::fmod(x, y); }};

/// Infinite unless the sign, and any NaN, infinity or exact zero, are right. `scale` gives the
/// unit.
template <typename T, typename Exact>
double errorInUlps(T actual, Exact exact, Exact scale) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(actual) || std::isnan(exact))
    return std::isnan(actual) == std::isnan(exact) ? 0 : wrong;
  if (std::signbit(actual) != std::signbit(exact))
    return wrong;
  if (auto rounded = static_cast<T>(exact); std::isinf(rounded) || exact == 0)
    return actual == rounded ? 0 : wrong;
  int exponent = std::max(std::ilogb(scale), Limits::min_exponent - 1);
  return std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent);
}

/// The largest error among an op's results.
template <typename T>
struct Worst {
  void consider(T first, T second, T result, auto exact) {
    auto scale = op.unit == OfResult ? exact : std::fmax(std::abs(exact), std::abs(first));
    if (double next = errorInUlps(result, exact, scale); next > error)
      std::tie(error, x, y, actual) = std::tuple(next, first, second, result);
  }

  /// Returns the error.
  double expectWithinBudget() const {
    EXPECT_LE(error, op.budget) << std::hexfloat << toString(dtypeOf<T>()) << " " << op.name << "("
                                << x << ", " << y << ") gave " << actual;
    return error;
  }

  const MathOp &op;
  double error = 0;
  T x = 0, y = 0, actual = 0;
};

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
  Worst<T> worst{op};
  for (size_t i = 0; i < points.x.size(); ++i)
    worst.consider(points.x[i], points.y[i], actual[i], op.reference(points.x[i], points.y[i]));
  return worst.expectWithinBudget();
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
           std::sqrt(Limits::epsilon() / 2), std::log(Limits::max()), std::acosh(Limits::max()),
           std::log(Limits::denorm_min()), static_cast<T>(hardestAngle)})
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
    switch (random() % 7) {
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
    case 5:
      return 1 + within(1) * std::exp(within(8) - 8);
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

constexpr int quickSample = 15'000;

class Elementary : public testing::TestWithParam<MathOp> {};

TEST_P(Elementary, HandlesSpecialValues) {
  expectWithinBudget(GetParam(), specialPoints<float>());
  expectWithinBudget(GetParam(), specialPoints<double>());
}

TEST_P(Elementary, StaysWithinBudget) {
  expectWithinBudget(GetParam(), randomPoints<float>(quickSample, 0));
  expectWithinBudget(GetParam(), randomPoints<double>(quickSample, 0));
}

constexpr int sweepBatch = 1 << 16;

template <typename T>
double sweepRandomly(const MathOp &op) {
  double largest = 0;
  for (uint64_t seed = 0; seed < 64; ++seed)
    largest = std::max(largest, expectWithinBudget(op, randomPoints<T>(sweepBatch, seed)));
  return largest;
}

TEST_P(Elementary, DISABLED_SweepsRandomly) {
  std::cout << GetParam().name << ": float32 " << sweepRandomly<float>(GetParam())
            << " ULP, float64 " << sweepRandomly<double>(GetParam()) << " ULP\n";
}

TEST_P(Elementary, DISABLED_SweepsEveryFloat32) {
  const MathOp &op = GetParam();
  if (op.arity > 1)
    GTEST_SKIP() << "there are too many pairs";
  constexpr uint32_t signBit = 1U << 31;
  auto bitsOf = [](float x) { return std::bit_cast<uint32_t>(x); };
  Worst<float> worst{op};
  // Most results are about the nearest float, and so not the worst. glibc's sinf and cosf are
  // within 0.56 ULP, and tell that several times sooner for huge angles.
  std::string_view name = op.name;
  float (*screen)(float) = name == "sin" ? sinf : name == "cos" ? cosf : nullptr;
  auto judge = [&](float x, float actual) {
    if (screen && bitsOf(actual) == bitsOf(screen(x)))
      return;
    if (double exact = op.reference(x, 0); bitsOf(actual) != bitsOf(static_cast<float>(exact)))
      worst.consider(x, 0, actual, exact);
  };

  // Each number is followed by its negative.
  Array inputs = Array::uninitialized(DType::Float32, Shape{int64_t{2} * sweepBatch});
  std::span<float> x = inputs.elements<float>();
  for (uint32_t first = 0; first < signBit; first += sweepBatch) {
    for (uint32_t i = 0; i < x.size(); ++i)
      x[i] = std::bit_cast<float>((first + i / 2) | (i % 2 * signBit));
    Array results = test::execOp(op.name, {inputs}).front();
    std::span<float> y = results.elements<float>();
    for (size_t i = 0; i < x.size(); i += 2) {
      judge(x[i], y[i]);
      // A mirror image has the same error, which saves a call of the reference.
      if (op.symmetry == None || bitsOf(y[i + 1]) != bitsOf(op.symmetry == Odd ? -y[i] : y[i]))
        judge(x[i + 1], y[i + 1]);
    }
  }
  std::cout << op.name << ": float32 " << worst.expectWithinBudget() << " ULP\n";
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

TEST(Math, RoundingsAreExact) {
  for (const MathOp &op : {MathOp("floor", 0, [](auto x) { return std::floor(x); }),
                           MathOp("ceil", 0, [](auto x) { return std::ceil(x); }),
                           MathOp("rint", 0, [](auto x) { return std::rint(x); }),
                           MathOp("round", 0, [](auto x) { return std::round(x); })}) {
    expectWithinBudget(op, specialPoints<float>());
    expectWithinBudget(op, specialPoints<double>());
    expectWithinBudget(op, randomPoints<float>(quickSample, 0));
    expectWithinBudget(op, randomPoints<double>(quickSample, 0));
  }
}

/// Tells the zeros apart, but not the NaNs.
void expectSameValues(const Array &got, const Array &want) {
  std::vector<double> wanted = want.toDoubles();
  for (size_t i = 0; double value : got.toDoubles()) {
    ASSERT_EQ(errorInUlps(value, wanted[i], wanted[i]), 0) << value << " for " << wanted[i];
    ++i;
  }
}

TEST(Math, Float16ConversionsRoundToTheNearest) {
  Array all = Array::uninitialized(DType::Float16, Shape{1 << 16});
  std::iota(static_cast<uint16_t *>(all.data()), static_cast<uint16_t *>(all.data()) + (1 << 16),
            0);
  auto cast = [](const Array &x, DType to) {
    return test::execOp("cast", {x}, {.dargs = {to}})[0];
  };
  Array widened = cast(all, DType::Float32);
  expectSameValues(widened, all);

  // Each float16, the point halfway to the next, and the neighbours of both.
  std::vector<float> inputs = specialPoints<float>().x;
  for (float x : widened.elements<float>()) {
    float halfStep = std::ldexp(0x1p-11F, std::clamp(std::ilogb(x), -14, 15));
    for (float y : {x, x + std::copysign(halfStep, x)})
      inputs.insert(inputs.end(), {std::nextafter(y, 0.F), y, std::nextafter(y, 2 * y)});
  }
  Array narrowed = Array::from(Shape{std::ssize(inputs)}, inputs);
  expectSameValues(cast(narrowed, DType::Float16),
                   Array::fromDoubles(DType::Float16, narrowed.shape(), narrowed.toDoubles()));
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
  for (const char *even : {"cos", "cosh"})
    expectExactly<T>(even, 1, {{0}, {0}}, {1});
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
