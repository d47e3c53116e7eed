// One test for each row of the manual's page on ND4J: where it is wrong, and where we follow it.

#include "Expectations.h"

namespace sdfuse::test {
namespace {

const Array one = floats({}, {1});

TEST(Nd4jDifferences, LossesHonourTheIncomingGradient) {
  Graph g;
  Value p = g.placeholder("p", DType::Float32, {2});
  Value each = g.loss().meanSquaredError(floats({2}, {0, 0}), p, {}, LossReduce::None);
  Value masked = each * floats({2}, {0, 3}), halved = 0.5 * g.loss().l2Loss(p);
  auto gradients = g.compile({g.grad(masked, {p})[0], g.grad(halved, {p})[0]})(floats({2}, {1, 2}));
  EXPECT_TRUE(holds(gradients[0], {0, 12}));
  EXPECT_TRUE(holds(gradients[1], {0.5, 1}));
}

TEST(Nd4jDifferences, AtATieTheGradientGoesToOneOperand) {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {});
  Value twice = g.math().max(x, x), bounded = g.scalarMax(x, 1) + g.scalarMin(x, 1);
  auto gradients = g.compile({g.grad(twice, {x})[0], g.grad(bounded, {x})[0]})(one);
  EXPECT_TRUE(holds(gradients[0], {1}));
  EXPECT_TRUE(holds(gradients[1], {0}));
}

TEST(Nd4jDifferences, StirlingsTermSkipsLabelsUpToOne) {
  Array p = floats({3}, {0, 0, 0}), y = floats({3}, {0, 0.5, 1});
  EXPECT_TRUE(holds(execOp("log_poisson_loss", {p, one, y}, {{0, 1}})[0], {1, 1, 1}));
  EXPECT_TRUE(holds(execOp("log_poisson_loss_grad", {p, one, y}, {{0, 1}})[2], {0, 0, 0}));
}

TEST(Nd4jDifferences, CosineDistanceCountsWeights) {
  Array p = floats({2, 2}, {1, 0, 1, 0}), y = floats({2, 2}, {1, 0, 0, 1});
  EXPECT_TRUE(holds(execOp("cosine_distance_loss", {p, filled({2, 1}, 1), y}, {{3, 1}})[0], {0.5}));
}

TEST(Nd4jDifferences, SufficientStatisticsSubtractsTheShift) {
  Array x = floats({3}, {1, 2, 3}), axes = Array::from<int32_t>({1}, {0}), two = floats({}, {2});
  for (const auto &sums : {execOp("sufficient_statistics", {x, axes}, {.targs = {2}}),
                           execOp("sufficient_statistics", {x, axes, two})}) {
    EXPECT_TRUE(holds(sums[1], {0}));
    EXPECT_TRUE(holds(sums[2], {2}));
    EXPECT_TRUE(holds(execOp("normalize_moments", sums)[0], {2}));
  }
}

TEST(Nd4jDifferences, StatisticsAndWeightedCrossEntropyHaveGradients) {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {3});
  Value variance = g.op("normalize_moments", g.op("sufficient_statistics", {x, Shape{0}}))[1];
  Value loss =
      g.loss().weightedCrossEntropyWithLogits(filled({3}, 1), x - floats({3}, {0, 3, 6}), 4);
  auto gradients =
      g.compile({g.grad(variance, {x})[0], g.grad(loss, {x})[0]})(floats({3}, {0, 3, 6}));
  EXPECT_TRUE(holds(gradients[0], {-2, 0, 2}));
  EXPECT_TRUE(holds(gradients[1], {-2, -2, -2}));
}

TEST(Nd4jDifferences, ReluLayerTakesOneExampleAndOneUnit) {
  EXPECT_TRUE(
      holds(execOp("relu_layer", {filled({1, 3}, 1), filled({3, 1}, 2), filled({1}, 1)})[0], {7}));
}

TEST(Nd4jDifferences, SmoothingDividesByTheClasses) {
  std::vector<double> logits(24);
  for (size_t i = 0; i < logits.size(); ++i)
    logits[i] = 0.1 * (i + 1);
  Array p = doubles({2, 3, 4}, logits), w = doubles({}, {0.5});
  Array y =
      doubles({2, 3, 4}, {0, 1, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 1, 0});
  auto loss = [&](int64_t mode) {
    return execOp("softmax_cross_entropy_loss", {p, w, y}, {{mode}, {5}})[0];
  };
  EXPECT_TRUE(holds(loss(0), {-2.088803, -2.288803, -2.288803, -2.288803, -2.088803, -2.288803}));
  EXPECT_TRUE(holds(loss(1), {-13.332820}));
  EXPECT_TRUE(holds(loss(2), {-4.444273}));
  EXPECT_TRUE(holds(loss(3), {-2.222137}));
}

TEST(Nd4jDifferences, TheLabelsGradientOfSoftmaxCrossEntropyIsFinite) {
  auto gradients = execOp("softmax_cross_entropy_loss_with_logits_grad",
                          {floats({2}, {0, 0}), floats({2}, {1, 0})});
  EXPECT_TRUE(holds(gradients[1], {std::log(2), std::log(2)}));
}

TEST(Nd4jDifferences, LogSoftmaxBpIsTheDerivative) {
  Array x = doubles({2, 2}, {1, 2, 3, 4}), g = doubles({2, 2}, {0.1, 0.2, 0.3, 0.4});
  EXPECT_TRUE(
      holds(execOp("log_softmax_bp", {x, g})[0], {0.019318, -0.019318, 0.111741, -0.111741}));
  EXPECT_TRUE(holds(execOp("log_softmax_bp", {x, g}, {{0}})[0],
                    {0.052319, 0.128478, -0.052319, -0.128478}));
}

Array pairwise(const Array &differences) {
  Array zeros = Array::zeros(DType::Float32, differences.shape());
  return execOp("mean_pairwssqerr_loss", {differences, one, zeros}, {{1}})[0];
}

TEST(Nd4jDifferences, PairwiseErrorKeepsItsFactorOfTwo) {
  EXPECT_TRUE(holds(pairwise(floats({1, 2}, {0, 3})), {18}));
}

TEST(Nd4jDifferences, PairwiseErrorPairsAllElementsOfAnExample) {
  EXPECT_TRUE(holds(pairwise(floats({1, 2, 2}, {1, 2, 3, 5})), {35.0 / 3}));
  EXPECT_TRUE(holds(pairwise(floats({2, 1}, {1, 2})), {0}));
}

TEST(Nd4jDifferences, WeightShapesAreTheSameForwardAndBackward) {
  Array p = filled({2, 3}, 0), y = filled({2, 3}, 1);
  for (const Array &w : {filled({2}, 1), filled({2, 1}, 1)}) {
    EXPECT_EQ(resultTypes("softmax_cross_entropy_loss", {p, w, y}, {{0}})[0].shape, Shape({2, 1}));
    EXPECT_EQ(resultTypes("softmax_cross_entropy_loss_grad", {p, w, y}, {{0}})[1].shape, w.shape());
  }
  for (std::string op : {"cosine_distance_loss", "cosine_distance_loss_grad"})
    EXPECT_EQ(
        errorFrom([&] { resultTypes(op, {p, filled({3}, 1), y}, {{1, 0}}); }),
        op + ": weights has shape [3], expected a scalar or [1, 3], where any extent may be 1");
}

TEST(Nd4jDifferences, LogSoftmaxDoesNotUnderflow) {
  Array x = floats({2}, {0, -1000}), y = floats({2}, {1, 0});
  EXPECT_TRUE(holds(execOp("log_softmax", {x})[0], {0, -1000}));
  EXPECT_TRUE(holds(execOp("softmax_cross_entropy_loss_with_logits", {x, y})[0], {0}));
  EXPECT_TRUE(holds(execOp("softmax_cross_entropy_loss_grad", {x, one, y}, {{1}})[2], {0, 1000}));
  EXPECT_TRUE(holds(
      execOp("sparse_softmax_cross_entropy_loss_with_logits", {Array::scalar<int32_t>(1), x})[0],
      {1000}));
}

TEST(Nd4jDifferences, LogLossHasAnEpsilonByDefault) {
  Graph g;
  Value p = g.placeholder("p", DType::Float32, {2});
  EXPECT_TRUE(holds(g.compile({g.loss().logLoss(p, p)})(floats({2}, {0, 1}))[0], {0}));
}

TEST(Nd4jDifferences, StandardizeZeroesConstantSlicesButNotNaN) {
  Array x = floats({2, 3}, {0.1, 0.1, 0.1, 1, NAN, 2}), g = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(holds(execOp("standardize", {x}, {{1}})[0], {0, 0, 0, NAN, NAN, NAN}));
  EXPECT_TRUE(holds(execOp("standardize_bp", {x, g}, {{1}})[0], {0, 0, 0, NAN, NAN, NAN}));
}

TEST(Nd4jDifferences, EmptyAxesReduceEverythingAndAShiftCuresCancellation) {
  Array x = floats({2, 2}, {10001, 10002, 10003, 10004}), none = Array::zeros(DType::Int32, {0});
  auto moments =
      execOp("normalize_moments", execOp("sufficient_statistics", {x, none}, {.targs = {10000}}));
  EXPECT_TRUE(holds(moments[0], {10002.5}));
  EXPECT_TRUE(holds(moments[1], {1.25}));
}

TEST(Nd4jDifferences, ALearningRateOfZeroMovesNothing) {
  Arguments frozen{.targs = {0, 0.9, 0.999, 1e-8}};
  EXPECT_TRUE(holds(execOp("adam_updater", {one, one, one}, frozen)[0], {0}, 0));
  EXPECT_TRUE(holds(execOp("ada_max_updater", {one, one, one}, frozen)[0], {0}, 0));
  EXPECT_TRUE(holds(execOp("ams_grad_updater", {one, one, one, one}, frozen)[0], {0}, 0));
}

TEST(Nd4jDifferences, NadamKeepsItsUncorrectedSecondMoment) {
  // m' = 0.5 and v' = 0.25, so u = (0.25 + 0.5) / (0.5 * 0.5).
  Array zero = floats({}, {0});
  EXPECT_TRUE(
      holds(execOp("nadam_updater", {one, zero, zero}, {.targs = {1, 0.5, 0.75, 0}})[0], {3}));
}

TEST(Nd4jDifferences, SoftmaxUsesOneAxisForwardAndBackward) {
  Array x = filled({1, 2, 2}, 0), g = floats({1, 2, 2}, {1, 0, 1, 0});
  EXPECT_TRUE(holds(execOp("softmax_bp", {x, g})[0], {0.25, -0.25, 0.25, -0.25}));
}

} // namespace

} // namespace sdfuse::test
