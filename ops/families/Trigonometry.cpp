#include "ops/families/Trigonometry.h"

#include <numbers>

namespace sdfuse::sd {

static Tensor log1p(Tensor x) { return map(Fn::log1p, {x}); }

/// The odd function that is `positive` from 0 on. Unlike `abs`, a select has a gradient at 0.
static Tensor odd(Tensor x, llvm::function_ref<Tensor(Tensor)> positive) {
  Tensor y = positive(select(x < 0, -x, x));
  return select(x < 0, -y, y);
}

/// `small` below `limit` and `large` from there on. Each sees only its own side, since an overflow
/// on the other would make the gradient NaN.
static Tensor piecewise(Tensor x, double limit, llvm::function_ref<Tensor(Tensor)> small,
                        llvm::function_ref<Tensor(Tensor)> large) {
  Tensor isSmall = x < limit;
  return select(isSmall, small(select(isSmall, x, limit)), large(select(isSmall, limit, x)));
}

/// From here on `exp(-x)` is lost beside `exp(x)`, even in float64.
constexpr double exponentialFrom = 20;
/// From here on 1 is lost beside a square.
constexpr double logarithmicFrom = 0x1p28;

static Tensor halfExp(Tensor x) {
  Tensor root = exp(0.5 * x);
  return 0.5 * root * root;
}

static Tensor logOfTwice(Tensor x) { return log(x) + std::numbers::ln2; }

static Tensor otherLeg(Tensor x) { return sqrt((1 - x) * (1 + x)); }

Tensor tan(Tensor x) { return map(Fn::sin, {x}) / map(Fn::cos, {x}); }
Tensor asin(Tensor x) { return map(Fn::atan2, {x, otherLeg(x)}); }
Tensor acos(Tensor x) { return map(Fn::atan2, {otherLeg(x), x}); }
Tensor atan(Tensor x) { return map(Fn::atan2, {x, 1}); }

Tensor sinh(Tensor x) {
  auto small = [](Tensor a) {
    Tensor grown = map(Fn::expm1, {a});
    return 0.5 * (grown + grown / (grown + 1));
  };
  return odd(x, [&](Tensor a) { return piecewise(a, exponentialFrom, small, halfExp); });
}

Tensor cosh(Tensor x) {
  auto small = [](Tensor a) { return 0.5 * (exp(a) + 1 / exp(a)); };
  return piecewise(select(x < 0, -x, x), exponentialFrom, small, halfExp);
}

Tensor asinh(Tensor x) {
  auto small = [](Tensor a) { return log1p(a + square(a) / (1 + sqrt(1 + square(a)))); };
  return odd(x, [&](Tensor a) { return piecewise(a, logarithmicFrom, small, logOfTwice); });
}

Tensor acosh(Tensor x) {
  auto small = [](Tensor a) { return log1p((a - 1) + sqrt(a - 1) * sqrt(a + 1)); };
  return piecewise(x, logarithmicFrom, small, logOfTwice);
}

Tensor atanh(Tensor x) {
  return odd(x, [](Tensor a) { return 0.5 * log1p((a + a) / (1 - a)); });
}

} // namespace sdfuse::sd
