#include "ops/Tracer.h"
#include "ops/formulas/Formulas.h"

#define GET_OP_CLASSES
#include "ops/families/Normalization.h.inc"

using namespace mlir;

namespace sdfuse::sd {

static Results normalizeAlong(Tracer &t, int64_t axis, Tensor (*formula)(Tensor, int64_t)) {
  auto [x] = t.operands<1>();
  if (!t.expect().isFloat(x).axis(x, axis))
    return {};
  return {formula(x, axis)};
}

Results SoftmaxOp::decompose(Tracer &t) { return normalizeAlong(t, getAxis(), softmax); }
Results LogSoftmaxOp::decompose(Tracer &t) { return normalizeAlong(t, getAxis(), logSoftmax); }

static Checks &canStandardize(Checks &checks, const Input &x, Axes &axes) {
  return checks.isFloat(x).that(!axes.empty(), "needs at least one axis").axes(x, axes);
}

static Tensor standardize(Tensor x, ArrayRef<int64_t> axes) {
  // The mean of equal numbers may round to another number, but that of zeros cannot.
  Tensor centred = deviations(belowMaximum(x, axes), axes);
  Tensor variance = mean(square(centred), axes, KeepDims::Yes);
  Tensor isConstant = equal(variance, 0);
  return centred * select(isConstant, 0, 1 / sqrt(select(isConstant, 1, variance)));
}

Results StandardizeOp::decompose(Tracer &t) {
  auto [x, axesInput] = t.operands<2>();
  Axes axes(getAxes());
  if (!canStandardize(t.expect().known(axesInput, axes), x, axes))
    return {};
  return {standardize(x, axes)};
}

Results LayerNormOp::decompose(Tracer &t) {
  auto [x, gain, bias] = t.operands<3>();
  Axes axes(getAxes());
  int64_t channel = getChannelsFirst() ? 1 : -1;
  Checks checks = t.expect();
  canStandardize(checks, x, axes).axis(x, channel);
  for (const Input &vector : {gain, bias})
    checks.sameDType(vector, x).rank(vector, 1).sameExtent(vector, 0, x, channel);
  if (!checks)
    return {};
  Tensor scaled = standardize(x, axes) * alongAxis(gain, channel, x);
  return {bias ? scaled + alongAxis(bias, channel, x) : scaled};
}

Results LayerNormEpsOp::decompose(Tracer &t) {
  auto [x, gain, bias] = t.operands<3>();
  Checks checks = t.expect();
  checks.isFloat(x).sameDType(gain, x).sameDType(bias, x);
  if (!checks.rankAtLeast(gain, 1).rankAtLeast(x, gain.rank()))
    return {};
  Axes axes = axisRange(x.rank() - gain.rank(), x.rank());
  Shape shape(ArrayRef<Extent>(x.shape()).take_back(gain.rank()));
  if (!checks.shape(gain, shape).shape(bias, shape))
    return {};

  Tensor centred = deviations(x, axes);
  Tensor variance = mean(square(centred), axes, KeepDims::Yes);
  Tensor scaled = centred * (1 / sqrt(variance + getEpsilon())) * assumeShape(gain, shape);
  return {bias ? scaled + assumeShape(bias, shape) : scaled};
}

Results BatchNormOp::decompose(Tracer &t) {
  auto [x, mean, variance, gamma, beta] = t.operands<5>();
  // A gamma that was left out arrives as the scalar 1.
  if (gamma.rank() == 0 && getHasGamma() && gamma.storedType == x.storedType)
    gamma = gamma.with(broadcastTo(gamma, variance.shape()));
  if (!getHasGamma()) {
    if (!beta && gamma.rank() > 0)
      beta = {gamma, "beta", gamma.storedType};
    gamma = {};
  }
  if (!getHasBeta())
    beta = {};

  Axes axes = getAxes().empty() ? Axes{-1} : Axes(getAxes());
  Checks checks = t.expect();
  if (!checks.isFloat(x).axes(x, axes))
    return {};
  Shape placed = x.shape();
  for (int64_t axis : otherAxes(x.rank(), axes))
    placed[axis] = 1;
  Shape stored = axes.size() == 1 ? Shape{placed[axes[0]]} : placed;
  for (const Input &operand : {mean, variance, gamma, beta})
    checks.sameDType(operand, x).shape(operand, stored);
  if (!checks)
    return {};

  auto place = [&](Tensor operand) {
    return placeAxes(assumeShape(operand, stored), axes.size() == 1 ? axes : x.axes(), placed);
  };
  Tensor scale = (gamma ? Operand(place(gamma)) : 1) / sqrt(place(variance) + getEpsilon());
  Tensor scaled = (x - place(mean)) * scale;
  return {beta ? scaled + place(beta) : scaled};
}

} // namespace sdfuse::sd
