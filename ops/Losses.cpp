#include "ops/Tracer.h"

#include <numbers>

#define GET_OP_CLASSES
#include "ops/Losses.h.inc"

using namespace mlir;

namespace sdfuse::sd {

namespace {

/// ND4J's ordinals.
enum class LossReduce : uint8_t { None, Sum, MeanByWeight, MeanByNonzeroWeightCount };

/// The operands of a weighted loss, and the rules that all such losses share.
class WeightedLoss {
public:
  WeightedLoss(Tracer &t, int64_t ordinal)
      : checks(t.expect()), mode(static_cast<LossReduce>(ordinal)) {
    std::tie(predictions, weights, labels) = std::tuple_cat(t.operands<3>());
    checks.that(ordinal >= 0 && ordinal <= 3,
                "reduction is " + Twine(ordinal) + ", expected a LossReduce mode from 0 to 3");
    checks.sameShape(labels, predictions);
  }

  /// `error(p, y)` is the unweighted loss, which has `shape`.
  Results reduce(ArrayRef<Extent> shape, function_ref<Tensor(Tensor, Tensor)> error) {
    if (!checkWeights(shape))
      return {};
    Tensor p = asFloat(predictions);
    Tensor y = assumeShape(convert(labels, p.dtype()), p.shape());
    Tensor w = convert(weights, p.dtype());
    if (mode == LossReduce::None || mode == LossReduce::Sum) {
      Tensor weighted = broadcastTo(w, shape) * error(p, y);
      return {mode == LossReduce::None ? weighted : sum(weighted)};
    }

    // A divisor of 0 makes the loss and every gradient 0, whatever the operands hold.
    auto divisorOf = [&](Tensor weights) {
      Tensor expanded = broadcastTo(weights, shape);
      return sum(mode == LossReduce::MeanByWeight ? expanded
                                                  : convert(notEqual(expanded, 0), p.dtype()));
    };
    Tensor isDefined = notEqual(divisorOf(w), 0);
    w = gateGradient(w, isDefined);
    Tensor total =
        sum(broadcastTo(w, shape) * error(gateGradient(p, isDefined), gateGradient(y, isDefined)));
    return {select(isDefined, total / select(isDefined, divisorOf(w), 1), 0)};
  }

  Results reduceElementwise(function_ref<Tensor(Tensor, Tensor)> error) {
    return reduce(predictions.shape(), error);
  }

  Checks checks;
  Input predictions;

private:
  bool checkWeights(ArrayRef<Extent> shape) {
    Shape given = weights.shape();
    auto fits = [](Extent weight, Extent loss) { return weight == 1 || mayBeEqual(weight, loss); };
    // At another rank only a scalar is allowed, so a dynamic extent is then taken to be 1.
    bool isScalar = given.size() != shape.size() && mayBeEqual(given, Shape(given.size(), 1));
    checks.that(isScalar || std::ranges::equal(given, shape, fits),
                "weights has shape " + toString(given) + ", expected a scalar or " +
                    toString(shape) + ", where any extent may be 1");
    if (checks && isScalar)
      static_cast<Tensor &>(weights) = assumeShape(weights, Shape(given.size(), 1));
    return static_cast<bool>(checks);
  }

  LossReduce mode;
  Input weights;
  Input labels;
};

} // namespace

Results LogPoissonLossOp::decompose(Tracer &t) {
  return WeightedLoss(t, getReduction()).reduceElementwise([&](Tensor p, Tensor y) {
    Tensor error = exp(p) - y * p;
    if (!getFull())
      return error;
    // The logarithm never sees the labels that it skips, or its gradient would be NaN there.
    Tensor isSkipped = (y >= 0) & (y <= 1);
    Tensor count = select(isSkipped, 1, y);
    Tensor stirling = (count + 0.5) * log(count) - count + 0.5 * std::log(2 * std::numbers::pi);
    return error + select(isSkipped, 0, stirling);
  });
}

Results HingeLossOp::decompose(Tracer &t) {
  return WeightedLoss(t, getReduction()).reduceElementwise([](Tensor p, Tensor y) {
    return atLeast(1 + (1 - 2 * y) * p, 0);
  });
}

Results CosineDistanceLossOp::decompose(Tracer &t) {
  WeightedLoss loss(t, getReduction());
  int64_t axis = getAxis();
  if (!loss.checks.axis(loss.predictions, axis))
    return {};
  Shape shape = loss.predictions.shape();
  shape[axis] = 1;
  return loss.reduce(shape,
                     [&](Tensor p, Tensor y) { return 1 - sum(p * y, axis, KeepDims::Yes); });
}

} // namespace sdfuse::sd
