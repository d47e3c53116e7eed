#include "ops/Tracer.h"
#include "ops/formulas/Formulas.h"

#include "llvm/Support/FormatVariadic.h"

#include <numbers>

#define GET_OP_CLASSES
#include "ops/families/Losses.h.inc"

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

  /// As `reduce`, for a loss that sums over the last axis.
  Results reducePerExample(function_ref<Tensor(Tensor, Tensor)> error) {
    if (!checks.rankAtLeast(predictions, 1))
      return {};
    Shape examples = dropAxes(predictions.shape(), predictions.rank() - 1);
    // For a batch of rows, ND4J also takes the weights as a column, and returns one.
    bool isBatchOfRows = examples.size() == 1;
    if (isBatchOfRows && weights.rank() == 2 && mayBeEqual(weights.extent(1), 1))
      weights = weights.with(removeAxes(weights, 1));
    expectedWeights = "one for each example: a scalar or ";
    Results results = reduce(examples, error);
    if (isBatchOfRows && mode == LossReduce::None && checks)
      return {insertAxis(results.front(), 1)};
    return results;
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
                "weights has shape " + toString(given) + ", expected " + expectedWeights +
                    toString(shape) + ", where any extent may be 1");
    if (checks && isScalar)
      weights = weights.with(assumeShape(weights, Shape(given.size(), 1)));
    return static_cast<bool>(checks);
  }

  LossReduce mode;
  Input weights;
  Input labels;
  StringRef expectedWeights = "a scalar or ";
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

Results AbsoluteDifferenceLossOp::decompose(Tracer &t) {
  return WeightedLoss(t, getReduction()).reduceElementwise([](Tensor p, Tensor y) {
    return abs(p - y);
  });
}

Results MeanSqErrLossOp::decompose(Tracer &t) {
  return WeightedLoss(t, getReduction()).reduceElementwise([](Tensor p, Tensor y) {
    return square(p - y);
  });
}

Results HuberLossOp::decompose(Tracer &t) {
  WeightedLoss loss(t, getReduction());
  double delta = getDelta();
  loss.checks.that(delta >= 0, llvm::formatv("delta is {0}, expected 0 or more", delta));
  return loss.reduceElementwise([&](Tensor p, Tensor y) {
    Tensor difference = p - y, slope = clip(difference, -delta, delta);
    return slope * (difference - 0.5 * slope);
  });
}

Results LogLossOp::decompose(Tracer &t) {
  return WeightedLoss(t, getReduction()).reduceElementwise([&](Tensor p, Tensor y) {
    return (y - 1) * log(1 - p + getEpsilon()) - y * log(p + getEpsilon());
  });
}

Results MeanPairwiseSqErrLossOp::decompose(Tracer &t) {
  WeightedLoss loss(t, getReduction());
  if (!loss.checks.rankAtLeast(loss.predictions, 1))
    return {};
  Shape shape(loss.predictions.rank(), 1);
  shape[0] = loss.predictions.extent(0);
  // The pairs' mean is twice the sample variance, whose two-pass form does not cancel.
  return loss.reduce(shape, [](Tensor p, Tensor y) {
    Axes within = axisRange(1, p.rank());
    Tensor others = p.scalarOf(countAlong(p, within) - 1);
    Tensor squares = sum(square(deviations(p - y, within)), within, KeepDims::Yes);
    return select(others > 0, squares * (4 / maximum(others, 1)), 0);
  });
}

/// Moves the labels towards the uniform distribution over `classes`.
static Tensor smooth(Tensor labels, double smoothing, Extent classes) {
  return smoothing == 0 ? labels : labels * (1 - smoothing) + smoothing / labels.scalarOf(classes);
}

Results SigmoidCrossEntropyLossOp::decompose(Tracer &t) {
  return WeightedLoss(t, getReduction()).reduceElementwise([&](Tensor p, Tensor y) {
    return softplusMinus(p, p * smooth(y, getSmoothing(), 2));
  });
}

static Tensor crossEntropy(Tensor logits, Tensor labels, int64_t axis) {
  return 0 - sum(labels * logSoftmax(logits, axis), axis);
}

Results SoftmaxCrossEntropyLossOp::decompose(Tracer &t) {
  return WeightedLoss(t, getReduction()).reducePerExample([&](Tensor p, Tensor y) {
    return crossEntropy(p, smooth(y, getSmoothing(), p.extent(-1)), p.rank() - 1);
  });
}

Results SoftmaxCrossEntropyWithLogitsOp::decompose(Tracer &t) {
  auto [logits, labels] = t.operands<2>();
  int64_t axis = getAxis();
  if (!t.expect().isFloat(logits).sameShape(labels, logits).axis(logits, axis))
    return {};
  return {crossEntropy(logits, assumeShape(convert(labels, logits.dtype()), logits.shape()), axis)};
}

Results SparseSoftmaxCrossEntropyOp::decompose(Tracer &t) {
  auto [labels, logits] = t.operands<2>();
  int64_t axis = logits.rank() - 1;
  Shape examples = dropAxes(logits.shape(), axis);
  if (!t.expect().isFloat(logits).rankAtLeast(logits, 1).isInteger(labels).shape(labels, examples))
    return {};
  t.require(isWithin(labels, logits.extent(axis)), "a label is not one of the logits' classes");
  // A mask, where a load would do, keeps the loss and its gradient in one kernel over the rows.
  Tensor isLabel = oneHotMask(assumeShape(labels, examples), axis, logits.extent(axis));
  Tensor shifted = belowMaximum(logits, axis);
  return {log(sum(exp(shifted), axis)) - sum(select(isLabel, shifted, 0), axis)};
}

Results WeightedCrossEntropyWithLogitsOp::decompose(Tracer &t) {
  auto [targets, logits, weights] = t.operands<3>();
  Checks checks = t.expect();
  checks.isFloat(logits).sameShape(targets, logits);
  bool isPerClass = weights.rank() == 1 && weights.size() != 1 && logits.rank() > 0;
  if (!(isPerClass ? checks.sameExtent(weights, 0, logits, -1) : checks.isScalar(weights)))
    return {};
  Tensor y = assumeShape(convert(targets, logits.dtype()), logits.shape());
  Tensor q =
      isPerClass ? alongAxis(weights, logits.rank() - 1, logits) : scalarLike(weights, logits);
  return {(1 - y) * logits + (1 + (q - 1) * y) * softplus(-logits)};
}

Results L2LossOp::decompose(Tracer &t) {
  auto [x] = t.operands<1>();
  if (!t.expect().isNumeric(x))
    return {};
  return {0.5 * sum(square(asFloat(x)))};
}

} // namespace sdfuse::sd
