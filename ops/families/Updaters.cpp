#include "ops/Tracer.h"

#define GET_OP_CLASSES
#include "ops/families/Updaters.h.inc"

using namespace mlir;

namespace sdfuse::sd {

namespace {

/// A float64 scalar. `1 - beta` and its kin are exact only before they are narrowed.
struct Hyperparameter : Tensor {
  Tensor like(Tensor model) const { return convert(*this, model.dtype()); }
};

/// An updater's checked operands: tensors of one type, then hyperparameters, then perhaps an
/// iteration.
template <size_t NumTensors, size_t NumHyperparameters>
struct Operands {
  explicit Operands(Tracer &t) : checks(t.expect()) {
    auto inputs = t.operands<NumTensors + NumHyperparameters + 1>();
    const Input &first = inputs.front();
    checks.isFloat(first);
    for (auto [tensor, input] : llvm::zip(tensors, inputs))
      if (checks.sameDType(input, first).sameShape(input, first))
        tensor = assumeShape(input, first.shape());
    for (auto [scalar, input] : llvm::zip(scalars, ArrayRef(inputs).drop_front(NumTensors)))
      if (checks.isScalar(input))
        scalar = {convert(broadcastTo(input, {}), first.builder().getF64Type())};
    iteration = inputs.back();
    checks.isInteger(iteration).isScalar(iteration);
  }

  Checks checks;
  std::array<Tensor, NumTensors> tensors;
  std::array<Hyperparameter, NumHyperparameters> scalars;
  Input iteration;
};

/// `decay * average + (1 - decay) * sample`.
Tensor movingAverage(Tensor average, Tensor sample, Hyperparameter decay) {
  return decay.like(sample) * average + convert(1 - decay, sample.dtype()) * sample;
}

Tensor divideByRoot(Tensor x, Tensor squares, Hyperparameter epsilon) {
  return x / (sqrt(squares) + epsilon.like(x));
}

/// What Adam and its variants share. The tensors start with `g`, `v` and `m`.
template <size_t NumTensors>
struct AdamTerms : Operands<NumTensors, 4> {
  AdamTerms(Tracer &t, int64_t givenIteration) : Operands<NumTensors, 4>(t) {
    if (!this->checks.within("iteration", givenIteration, 0, std::numeric_limits<int64_t>::max()))
      return;
    std::tie(rate, beta1, beta2, epsilon) = std::tuple_cat(this->scalars);
    g = this->tensors[0];
    count = 1 + (this->iteration ? scalarLike(this->iteration, rate)
                                 : rate.scalar(static_cast<double>(givenIteration)));
  }

  Tensor nextV() const { return movingAverage(this->tensors[1], square(g), beta2); }
  Tensor nextM() const { return movingAverage(this->tensors[2], g, beta1); }
  /// The rate, corrected for the bias of `m`, or of both moments.
  Tensor rateForM() const { return convert(rate / (1 - pow(beta1, count)), g.dtype()); }
  Tensor rateForBoth() const {
    return convert(rate * sqrt(1 - pow(beta2, count)) / (1 - pow(beta1, count)), g.dtype());
  }

  Hyperparameter rate, beta1, beta2, epsilon;
  Tensor g, count;
};

} // namespace

Results SgdUpdaterOp::decompose(Tracer &t) {
  Operands<1, 1> in(t);
  if (!in.checks)
    return {};
  auto [g] = in.tensors;
  return {in.scalars[0].like(g) * g};
}

Results ApplySgdOp::decompose(Tracer &t) {
  Operands<2, 1> in(t);
  if (!in.checks)
    return {};
  auto [parameter, g] = in.tensors;
  return {parameter - in.scalars[0].like(g) * g};
}

Results NesterovsUpdaterOp::decompose(Tracer &t) {
  Operands<2, 2> in(t);
  if (!in.checks)
    return {};
  auto [g, v] = in.tensors;
  auto [rate, momentum] = in.scalars;
  Tensor step = rate.like(g) * g;
  Tensor next = momentum.like(g) * v - step;
  return {step - momentum.like(g) * next, next};
}

Results AdaGradUpdaterOp::decompose(Tracer &t) {
  Operands<2, 2> in(t);
  if (!in.checks)
    return {};
  auto [g, h] = in.tensors;
  auto [rate, epsilon] = in.scalars;
  Tensor next = h + square(g);
  return {divideByRoot(rate.like(g) * g, next, epsilon), next};
}

Results RmsPropUpdaterOp::decompose(Tracer &t) {
  Operands<2, 3> in(t);
  if (!in.checks)
    return {};
  auto [g, h] = in.tensors;
  auto [rate, decay, epsilon] = in.scalars;
  Tensor next = movingAverage(h, square(g), decay);
  return {divideByRoot(rate.like(g) * g, next, epsilon), next};
}

Results AdaDeltaUpdaterOp::decompose(Tracer &t) {
  Operands<3, 2> in(t);
  if (!in.checks)
    return {};
  auto [g, h, k] = in.tensors;
  auto [rho, epsilon] = in.scalars;
  Tensor next = movingAverage(h, square(g), rho);
  Tensor update = g * sqrt((k + epsilon.like(g)) / (next + epsilon.like(g)));
  return {update, next, movingAverage(k, square(update), rho)};
}

Results AdamUpdaterOp::decompose(Tracer &t) {
  AdamTerms<3> adam(t, getIterationIarg());
  if (!adam.checks)
    return {};
  Tensor v = adam.nextV(), m = adam.nextM();
  return {divideByRoot(adam.rateForBoth() * m, v, adam.epsilon), v, m};
}

Results AmsGradUpdaterOp::decompose(Tracer &t) {
  AdamTerms<4> adam(t, getIterationIarg());
  if (!adam.checks)
    return {};
  Tensor v = adam.nextV(), m = adam.nextM(), h = maximum(adam.tensors[3], v);
  return {divideByRoot(adam.rateForBoth() * m, h, adam.epsilon), v, m, h};
}

Results NadamUpdaterOp::decompose(Tracer &t) {
  AdamTerms<3> adam(t, getIterationIarg());
  if (!adam.checks)
    return {};
  Tensor v = adam.nextV(), m = adam.nextM();
  Tensor ahead = movingAverage(m, adam.g, adam.beta1);
  return {divideByRoot(adam.rateForM() * ahead, v, adam.epsilon), v, m};
}

Results AdaMaxUpdaterOp::decompose(Tracer &t) {
  AdamTerms<3> adam(t, getIterationIarg());
  if (!adam.checks)
    return {};
  Tensor v = maximum(adam.beta2.like(adam.g) * adam.tensors[1], abs(adam.g)) + 1e-32;
  Tensor m = adam.nextM();
  return {adam.rateForM() * m / v, v, m};
}

} // namespace sdfuse::sd
