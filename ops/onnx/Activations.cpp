// Activation functions.

#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

Tensor withAlpha(Node &n, StringRef op, Tensor x, double alpha) {
  return n.call(op, x, {{"alpha", n.builder().getF64FloatAttr(alpha)}});
}

Tensor leakyRelu(Node &n, Tensor x) { return withAlpha(n, "leakyrelu", x, n.real("alpha", 0.01)); }
Tensor elu(Node &n, Tensor x) { return withAlpha(n, "elu", x, n.real("alpha", 1)); }

Tensor selu(Node &n, Tensor x) {
  constexpr double alpha = 1.6732632423543772, gamma = 1.0507009873554805;
  return n.real("gamma", gamma) * withAlpha(n, "elu", x, n.real("alpha", alpha));
}

Tensor celu(Node &n, Tensor x) {
  double alpha = n.real("alpha", 1);
  return select(x > 0, x, alpha * map(Fn::expm1, {select(x > 0, 0, x) / alpha}));
}

Tensor hardSigmoid(Node &n, Tensor x) {
  return clip(n.real("alpha", 0.2) * x + n.real("beta", 0.5), 0, 1);
}

Tensor hardSwish(Node &, Tensor x) { return x * clip(x * (1.0 / 6) + 0.5, 0, 1); }
Tensor mish(Node &, Tensor x) { return x * map(Fn::tanh, {softplus(x)}); }
Tensor swish(Node &n, Tensor x) { return x * sigmoid(n.real("alpha", 1) * x); }
Tensor thresholdedRelu(Node &n, Tensor x) { return select(x > n.real("alpha", 1), x, 0); }

Tensor gelu(Node &n, Tensor x) {
  return n.call(n.choice("approximate") == "tanh" ? "gelu_tanh" : "gelu_erf", x);
}

Results shrink(Node &n) {
  auto [input] = n.inputs<1>();
  n.need(n.expect().isNumeric(input));
  Tensor x = asPreciseFloat(input);
  double bias = n.real("bias", 0), lambda = n.real("lambd", 0.5);
  return {convert(select(x < -lambda, x + bias, select(x > lambda, x - bias, 0)), input.dtype())};
}

Results prelu(Node &n) {
  auto [x, slope] = n.inputs<2>();
  n.need(n.expect().isNumeric(x).sameDType(slope, x));
  return {select(x < 0, broadcastInput(n, slope, x.shape()) * x, x)};
}

Definition gated(Tensor (*activation)(Node &, Tensor)) {
  return [activation](Node &n) -> Results {
    auto [gate, value] = n.inputs<2>();
    n.need(n.expect().isFloat(gate).sameDType(value, gate).sameShape(value, gate));
    return {activation(n, gate) * assumeShape(value, gate.shape())};
  };
}

/// Before opset 13 the axes from `axis` on count as one.
Definition overAxis(Tensor (*formula)(Tensor, int64_t, Type stored)) {
  return [formula](Node &n) -> Results {
    auto [x] = n.inputs<1>();
    n.need(n.expect().isFloat(x));
    int64_t axis = n.axisOf(x, n.integer("axis", n.opset < 13 ? 1 : -1));
    if (n.opset >= 13)
      return {formula(x, axis, x.storedType)};
    return {reshape(formula(mergeAxes(x, axis, x.rank() - axis), axis, x.storedType), x.shape())};
  };
}

/// ONNX defines it as a function of other ops, each of which rounds to a 16-bit float.
Tensor roundingSoftmax(Tensor x, int64_t axis, Type stored) {
  if (stored == x.dtype())
    return softmax(x, axis);
  auto rounded = [&](Tensor exact) { return widened(convert(exact, stored)); };
  Tensor weights = rounded(exp(rounded(belowMaximum(x, axis))));
  Tensor total = sum(weights, axis, KeepDims::Yes);
  // A long row's total may be beyond float16.
  return weights / select(rounded(total) < HUGE_VAL, rounded(total), total);
}

Tensor hardmax(Tensor x, int64_t axis, Type) {
  Tensor largest = reduce(Combiner::max, x, axis, KeepDims::Yes);
  Tensor first = firstPositionOf(largest, x, axis, KeepDims::Yes);
  return convert(equal(positionsWithin(x, axis), first), x.dtype());
}

} // namespace

Mappings activationMappings() {
  return {
      {"Relu", 6, "X", "", as("relu")},
      {"Sigmoid", 6, "X", "", as("sigmoid")},
      {"Softplus", 1, "X", "", as("softplus")},
      {"Softsign", 1, "input", "", as("softsign")},
      {"LeakyRelu", 6, "X", "alpha", ofFloat(leakyRelu)},
      {"PRelu", 7, "X slope", "", prelu},
      {"Elu", 6, "X", "alpha", ofFloat(elu)},
      {"Selu", 6, "X", "alpha gamma", ofFloat(selu)},
      {"Celu", 12, "X", "alpha", ofFloat(celu)},
      {"HardSigmoid", 6, "X", "alpha beta", ofFloat(hardSigmoid)},
      {"HardSwish", 14, "X", "", ofFloat(hardSwish)},
      {"Mish", 18, "X", "", ofFloat(mish)},
      {"Swish", 24, "X", "alpha", ofFloat(swish)},
      {"ThresholdedRelu", 10, "X", "alpha", ofFloat(thresholdedRelu)},
      {"Shrink", 9, "input", "bias lambd", shrink},
      {"Gelu", 20, "X", "approximate=none|tanh", ofFloat(gelu)},
      {"GeGLU", 29, "A B", "approximate=none|tanh", gated(gelu)},
      {"SwiGLU", 28, "A B", "alpha", gated(swish)},
      {"Softmax", 1, "input", "axis", overAxis(roundingSoftmax)},
      {"LogSoftmax", 1, "input", "axis",
       overAxis([](Tensor x, int64_t axis, Type) { return preciseLogSoftmax(x, axis); })},
      {"Hardmax", 1, "input", "axis", overAxis(hardmax)},
  };
}

} // namespace sdfuse::sd::onnx
