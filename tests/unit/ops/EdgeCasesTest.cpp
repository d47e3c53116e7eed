// Inputs that other engines got wrong.

#include "Expectations.h"

namespace sdfuse::test {
namespace {

TEST(EdgeCases, LongSumsDoNotStall) {
  Array x = Array::uninitialized(DType::Float32, Shape{int64_t{1} << 28});
  std::ranges::fill(x.elements<float>(), 0.1F);
  Graph g;
  Value mean = g.mean(g.placeholder("x", DType::Float32, x.shape()));
  EXPECT_TRUE(holds(g.compile({mean}, {}, {.threads = 1})(x)[0], {0.1}, 1e-7));
}

TEST(EdgeCases, ARecomputedValueRoundsAsTheOriginalDid) {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {3});
  EXPECT_TRUE(
      holds(g.compile({g.nn().softmax(x * 1e10)})(floats({3}, {0.3, 0.7, 0.1}))[0], {0, 1, 0}, 0));
}

TEST(EdgeCases, NothingIsReassociated) {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {2}), mask = g.placeholder("m", DType::Float32, {2});
  Value z = x - 1e30 * (1 - mask);
  EXPECT_TRUE(
      holds(g.compile({z - g.max(z)})(floats({2}, {0.7, 0.5}), filled({2}, 1))[0], {0, -0.2}));
}

Array apply(std::string_view op, double x) { return execOp(op, {floats({}, {x})})[0]; }

TEST(EdgeCases, SubnormalsAreKept) {
  EXPECT_TRUE(holds(apply("log", 1e-40), {-92.1034}, 1e-4));
  EXPECT_TRUE(holds(apply("exp", -88), {6.0546e-39}, 1e-43));
}

TEST(EdgeCases, SmallArgumentsAreKept) {
  EXPECT_TRUE(holds(apply("log1p", 1e-10), {1e-10}, 1e-17));
  EXPECT_TRUE(holds(apply("expm1", 1e-10), {1e-10}, 1e-17));
}

TEST(EdgeCases, TheIncomingGradientScalesThatOfALoss) {
  Graph g;
  Value p = g.placeholder("p", DType::Float32, {2});
  Value loss = g.loss().hingeLoss(floats({2}, {1, 0}), p);
  auto gradients = g.compile({g.grad(loss, {p})[0], g.grad(2 * loss, {p})[0]})(filled({2}, 0.5));
  EXPECT_TRUE(holds(gradients[0], {-0.5, 0.5}));
  EXPECT_TRUE(holds(gradients[1], {-1, 1}));
}

TEST(EdgeCases, AValueUsedTwiceGetsBothGradients) {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {2, 5}), w0 = g.var("w0", filled({5, 3}, 1));
  Value h = g.nn().linear(x, w0, filled({3}, 1));
  Value loss = g.sum(g.nn().linear(h, filled({3, 3}, 1), filled({3}, 1)) + h);
  EXPECT_TRUE(holds(g.compile({loss}, {w0})(filled({2, 5}, 1))[1], std::vector(15, 8.0)));
}

TEST(EdgeCases, ALayerHasTheGradientsOfItsParts) {
  Graph g;
  Value x = g.var("x", init::normal({5, 7}, 0, 1, 1)),
        w = g.var("w", init::normal({7, 3}, 0, 1, 2));
  Value b = g.var("b", init::normal({3}, 0, 1, 3));
  Value incoming = g.constant("incoming", init::normal({5, 3}, 0, 1, 4));
  auto gradientsOf = [&](const Value &y) { return g.compile(g.grad(y * incoming, {x, w, b}))(); };
  Value spelledOut = g.mmul(x, w) + b;
  for (const auto &[layer, parts] :
       {std::pair(g.nn().linear(x, w, b), spelledOut),
        std::pair(g.nn().reluLayer(x, w, b), g.nn().relu(spelledOut))}) {
    std::vector<Array> got = gradientsOf(layer), want = gradientsOf(parts);
    for (size_t i = 0; i < want.size(); ++i)
      EXPECT_TRUE(holds(got[i], want[i].toDoubles()));
  }
}

TEST(EdgeCases, ALayerTakesExtentsOfOne) {
  Array y = execOp("relu_layer", {filled({2, 1}, 1), filled({1, 4}, 1), filled({4}, 0)})[0];
  EXPECT_EQ(y.shape(), Shape({2, 4}));
  EXPECT_TRUE(holds(y, std::vector(8, 1.0)));
}

TEST(EdgeCases, ALayerNeedsNoBias) {
  EXPECT_TRUE(
      holds(execOp("relu_layer", {filled({2, 4}, 1), filled({4, 4}, 1)})[0], std::vector(8, 4.0)));
}

TEST(EdgeCases, ACountOfZeroHasAFiniteLoss) {
  Array zero = floats({1}, {0}), one = floats({}, {1});
  EXPECT_TRUE(holds(execOp("log_poisson_loss", {zero, one, zero}, {{1, 1}})[0], {1}));
  auto gradients = execOp("log_poisson_loss_grad", {zero, one, zero}, {{1, 1}});
  EXPECT_TRUE(holds(gradients[0], {1}));
  EXPECT_TRUE(holds(gradients[1], {1}));
  EXPECT_TRUE(holds(gradients[2], {0}));
}

TEST(EdgeCases, WeightsPerClassGetAClearError) {
  Array logits = filled({8, 6}, 0);
  EXPECT_EQ(
      errorFrom(
          [&] { execOp("softmax_cross_entropy_loss", {logits, filled({6}, 1), logits}, {{3}}); }),
      "softmax_cross_entropy_loss: weights has shape [6], expected one for each example: a scalar "
      "or [8], where any extent may be 1");
}

} // namespace
} // namespace sdfuse::test
