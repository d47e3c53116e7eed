#include "ops/families/Elementwise.h"
#include "ops/formulas/Formulas.h"

#include <numbers>

#define GET_OP_CLASSES
#include "ops/families/Activations.h.inc"

using namespace mlir;

namespace sdfuse::sd {

using enum Takes;

Results ReluOp::decompose(Tracer &t) {
  return unary(t, Numbers, [&](Tensor x) { return atLeast(x, getCutoff()); });
}

Results Relu6Op::decompose(Tracer &t) {
  return unary(t, Numbers, [&](Tensor x) { return clip(x, getCutoff(), 6); });
}

Results StepOp::decompose(Tracer &t) {
  return unary(t, Numbers, [&](Tensor x) { return convert(x > getCutoff(), x.dtype()); });
}

static Tensor leak(Tensor x, Operand slope) { return select(x < 0, slope * x, x); }

Results LeakyReluOp::decompose(Tracer &t) {
  return unary(t, Floats, [&](Tensor x) { return leak(x, getAlpha()); });
}

Results PreluOp::decompose(Tracer &t) {
  auto [x, alpha] = t.operands<2>();
  Axes shared(getSharedAxes());
  Checks checks = t.expect();
  if (!checks.isFloat(x).sameDType(alpha, x).rankAtLeast(x, 2).axes(x, shared))
    return {};
  Shape shape = x.shape();
  for (int64_t axis : shared)
    shape[axis] = 1;
  shape.erase(shape.begin());
  if (alpha.rank() == std::ssize(shape) && mayBeEqual(alpha.shape(), shape))
    return {leak(x, assumeShape(alpha, shape))};
  if (!mayBeEqual(alpha.size(), product(shape)) && !checks.shape(alpha, shape))
    return {};
  return {leak(x, reshape(alpha, shape))};
}

/// `exp` never sees the positive side, where it could overflow and make the gradient NaN.
static Tensor elu(Tensor x, Tensor isLinear, double alpha) {
  return select(isLinear, x, alpha * map(Fn::expm1, {select(isLinear, 0, x)}));
}

Results EluOp::decompose(Tracer &t) {
  return unary(t, Floats, [&](Tensor x) { return elu(x, x >= 0, getAlpha()); });
}

Results SeluOp::decompose(Tracer &t) {
  constexpr double scale = 1.0507009873554805, alpha = 1.6732632423543772;
  return unary(t, Floats, [](Tensor x) { return scale * elu(x, x > 0, alpha); });
}

Results SigmoidOp::decompose(Tracer &t) { return unary(t, Floats, sigmoid); }
Results SoftplusOp::decompose(Tracer &t) { return unary(t, Floats, softplus); }

Results LogSigmoidOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) { return -softplus(-x); });
}

Results SoftsignOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) { return x / (1 + abs(x)); });
}

Results SwishOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) { return x * sigmoid(x); });
}

Results HardTanhOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) { return minimum(maximum(x, -1), 1); });
}

Results HardSigmoidOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) { return minimum(maximum(0.2 * x + 0.5, 0), 1); });
}

Results GeluOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) { return x * sigmoid(1.702 * x); });
}

Results GeluErfOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) {
    return 0.5 * x * (1 + map(Fn::erf, {x * (1 / std::numbers::sqrt2)}));
  });
}

/// `(1 + tanh(u)) / 2` is `sigmoid(2 * u)`, which does not cancel for negative `u`.
static Results geluByTanh(Tracer &t, double cubic) {
  constexpr double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return unary(t, Floats,
               [&](Tensor x) { return x * sigmoid(x * (scale + scale * cubic * square(x))); });
}

constexpr double geluCubic = 0.044715;

Results GeluTanhOp::decompose(Tracer &t) { return geluByTanh(t, geluCubic); }
Results PreciseGeluOp::decompose(Tracer &t) { return geluByTanh(t, std::pow(geluCubic, 3)); }

} // namespace sdfuse::sd
