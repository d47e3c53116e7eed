// What random inputs never hit: kinks, ties, zero divisors, extremes and bad indices.

#include "Expectations.h"

#include <algorithm>
#include <numeric>

namespace sdfuse::test {
namespace {

/// The value of a one-input op, and its first and second derivatives.
std::vector<Array> derivatives(std::string_view op, const Array &at,
                               const Arguments &arguments = {}) {
  Graph g;
  Value x = g.placeholder("x", at.dtype(), at.shape());
  Value y = g.op(op, {x}, arguments)[0], slope = g.grad(y, {x})[0];
  return g.compile({y, slope, g.grad(slope, {x})[0]})(at);
}

TEST(Corners, HingeLossWorkedExample) {
  Array p = floats({4}, {0.5, -2, 1, 0.25}), w = floats({4}, {1, 2, 1, 0}),
        y = floats({4}, {1, 1, 1, 0});
  EXPECT_TRUE(holds(execOp("hinge_loss", {p, w, y}, {{3}})[0], {13.0 / 6}));
  auto gradients = execOp("hinge_loss_grad", {p, w, y}, {{3}});
  EXPECT_TRUE(holds(gradients[0], {-1.0 / 3, -2.0 / 3, 0, 0}));
  EXPECT_TRUE(holds(gradients[1], {1.0 / 6, 1, 0, 5.0 / 12}));
  EXPECT_TRUE(holds(gradients[2], {-1.0 / 3, 8.0 / 3, 0, 0}));
}

TEST(Corners, LogPoissonLossWorkedExample) {
  Array p = floats({3}, {0, 1, 0.5}), w = floats({3}, {1, 2, 1}), y = floats({3}, {0, 1, 3});
  EXPECT_TRUE(holds(execOp("log_poisson_loss", {p, w, y}, {{2, 1}})[0], {1.5873416}));
  auto gradients = execOp("log_poisson_loss_grad", {p, w, y}, {{2, 1}});
  EXPECT_TRUE(holds(gradients[0], {0.25, 0.8591409, -0.3378197}));
  EXPECT_TRUE(holds(gradients[1], {-0.1468354, 0.0327351, 0.0813653}));
  EXPECT_TRUE(holds(gradients[2], {0, -0.5, 0.1913197}));
}

TEST(Corners, ADivisorOfZeroZeroesTheLossAndItsGradients) {
  Array p = floats({2}, {NAN, 1}), y = floats({2}, {0, INFINITY});
  for (const auto &[mode, w] : {std::pair(2, floats({2}, {1, -1})), std::pair(3, filled({2}, 0))}) {
    EXPECT_TRUE(holds(execOp("mean_sqerr_loss", {p, w, y}, {{mode}})[0], {0}));
    for (const Array &gradient : execOp("mean_sqerr_loss_grad", {p, w, y}, {{mode}}))
      EXPECT_TRUE(holds(gradient, {0, 0}));
  }
}

TEST(Corners, AZeroWeightDoesNotHideANaN) {
  Array p = floats({2}, {NAN, 1}), w = floats({2}, {0, 1});
  EXPECT_TRUE(holds(execOp("mean_sqerr_loss", {p, w, filled({2}, 0)}, {{3}})[0], {NAN}));
}

TEST(Corners, StableFormsAreRightAtTheirSeams) {
  Array x = floats({3}, {-1000, 0, 1000});
  auto sigmoid = derivatives("sigmoid", x), softplus = derivatives("softplus", x);
  EXPECT_TRUE(holds(sigmoid[0], {0, 0.5, 1}));
  EXPECT_TRUE(holds(sigmoid[1], {0, 0.25, 0}));
  EXPECT_TRUE(holds(sigmoid[2], {0, 0, 0}));
  EXPECT_TRUE(holds(softplus[0], {0, std::log(2), 1000}));
  EXPECT_TRUE(holds(softplus[1], {0, 0.5, 1}));
  EXPECT_TRUE(holds(softplus[2], {0, 0.25, 0}));
  EXPECT_TRUE(holds(derivatives("logsigmoid", x)[1], {1, 0.5, 0}));
  EXPECT_TRUE(holds(derivatives("elu", x)[1], {0, 1, 1}));
  for (const char *op : {"swish", "gelu", "precise_gelu", "gelu_tanh", "gelu_erf"})
    EXPECT_TRUE(holds(derivatives(op, x)[1], {0, 0.5, 1})) << op;

  Array one = floats({}, {1}), y = filled({3}, 1);
  EXPECT_TRUE(
      holds(execOp("sigm_cross_entropy_loss", {x, one, y}, {{0}})[0], {1000, std::log(2), 0}));
  EXPECT_TRUE(holds(execOp("sigm_cross_entropy_loss_grad", {x, one, y}, {{0}})[0], {-1, -0.5, 0}));
  EXPECT_TRUE(holds(execOp("reduce_logsumexp", {x})[0], {1000}));
}

TEST(Corners, GradientsAtKinks) {
  Array x = floats({4}, {-1, 0, 1, 6});
  EXPECT_TRUE(holds(derivatives("relu", x)[1], {0, 0, 1, 1}));
  EXPECT_TRUE(holds(derivatives("relu6", x)[1], {0, 0, 1, 0}));
  EXPECT_TRUE(holds(derivatives("abs", x)[1], {-1, 0, 1, 1}));
  EXPECT_TRUE(holds(derivatives("sign", x)[1], {0, 0, 0, 0}));
  EXPECT_TRUE(holds(derivatives("stop_gradient", x)[1], {0, 0, 0, 0}));
  EXPECT_TRUE(holds(derivatives("ClipByValue", x, {.targs = {-1, 1}})[1], {0, 1, 0, 0}));
  EXPECT_TRUE(holds(derivatives("reduce_norm2", filled({2}, 0))[1], {0, 0}));
}

TEST(Corners, TheFirstOfEqualMaximaTakesTheGradient) {
  Array x = floats({1, 1, 2, 2}, {1, 3, 3, 3});
  EXPECT_TRUE(holds(derivatives("reduce_max", x)[1], {0, 1, 0, 0}));
  EXPECT_TRUE(holds(derivatives("maxpool2d", x, {{2, 2}})[1], {0, 1, 0, 0}));
}

TEST(Corners, TheGradientOfAProductSurvivesZeros) {
  EXPECT_TRUE(holds(derivatives("reduce_prod", floats({2, 3}, {2, 0, 3, 0, 5, 0}), {{1}})[1],
                    {0, 6, 0, 0, 0, 0}));
}

TEST(Corners, Halves) {
  Array x = floats({5}, {-2.5, -0.5, 0.5, 1.5, 2.5});
  EXPECT_TRUE(holds(execOp("round", {x})[0], {-3, -1, 1, 2, 3}));
  EXPECT_TRUE(holds(execOp("rint", {x})[0], {-2, 0, 0, 2, 2}));
}

TEST(Corners, IntegerDivisionNeverTraps) {
  Array x = Array::from<int32_t>({4}, {7, -7, 7, INT32_MIN}),
        y = Array::from<int32_t>({4}, {0, 2, -2, -1});
  EXPECT_TRUE(holds(execOp("divide", {x, y})[0], {0, -3, -3, INT32_MIN}));
  EXPECT_TRUE(holds(execOp("floordiv", {x, y})[0], {0, -4, -4, INT32_MIN}));
  EXPECT_TRUE(holds(execOp("floormod", {x, y})[0], {0, 1, -1, 0}));
  EXPECT_TRUE(holds(execOp("mod", {x, y})[0], {0, -1, 1, 0}));
}

TEST(Corners, CastsToIntegersTruncateAndSaturate) {
  Array x = floats({5}, {-1.9, 1.9, NAN, 1e20, -INFINITY});
  EXPECT_TRUE(
      holds(execOp("cast", {x}, {.dargs = {DType::Int32}})[0], {-1, 1, 0, INT32_MAX, INT32_MIN}));
  EXPECT_TRUE(holds(execOp("cast", {x}, {.dargs = {DType::UInt8}})[0], {0, 1, 0, 255, 0}));
}

TEST(Corners, SixteenBitFloatsAccumulateInFloat32) {
  for (DType dtype : {DType::Float16, DType::BFloat16}) {
    Array ones = Array::fromDoubles(dtype, {4096}, std::vector(4096, 1.0));
    EXPECT_TRUE(holds(execOp("reduce_sum", {ones})[0], {4096}));
    EXPECT_TRUE(holds(execOp("matmul", {ones, ones})[0], {4096}));
    Graph g;
    Value x = g.placeholder("x", dtype, {4096}), scale = g.var("scale", Array::zeros(dtype, {}));
    Array gradient = g.compile({x * scale}, {scale})(ones)[1];
    EXPECT_EQ(gradient.dtype(), dtype);
    EXPECT_TRUE(holds(gradient, {4096}));
  }
}

TEST(Corners, AnIndexOutOfRangeFailsTheCall) {
  Array table = filled({3, 2}, 1), row = filled({1, 2}, 1);
  for (int64_t index : {int64_t{-1}, int64_t{3}, int64_t{1} << 32}) {
    Array indices = Array::from<int64_t>({1}, {index});
    EXPECT_EQ(errorFrom([&] { execOp("gather", {table, indices}); }),
              "gather: an index is out of range for axis 0");
    EXPECT_EQ(
        errorFrom([&] { execOp("gather_nd", {table, Array::from<int64_t>({2}, {0, index})}); }),
        "gather_nd: an index is out of range for axis 1");
    EXPECT_EQ(errorFrom([&] { execOp("scatter_add", {table, indices, row}); }),
              "scatter_add: an index is out of range for axis 0");
    EXPECT_EQ(
        errorFrom([&] { execOp("sparse_softmax_cross_entropy_loss_with_logits", {indices, row}); }),
        "sparse_softmax_cross_entropy_loss_with_logits: a label is not one of the logits' classes");
    EXPECT_TRUE(holds(execOp("onehot", {indices}, {{-1, 3}})[0], {0, 0, 0}));
  }
}

TEST(Corners, DropoutMasksAreFairIndependentAndTheSameOnAnyThreads) {
  constexpr int64_t count = 1 << 20;
  Array ones = filled({count}, 1);
  auto draw = [&](int64_t seed, int64_t step, int threads) {
    Graph g;
    Value x = g.placeholder("x", DType::Float32, {count});
    Value y = g.op("dropout", {x, Array::scalar(step)}, {{seed}, {0.5}})[0];
    return g.compile({y}, {}, {.threads = threads})(ones)[0].toDoubles();
  };
  std::vector<double> mask = draw(1, 0, 1), shifted = mask;
  std::ranges::rotate(shifted, shifted.begin() + 1);
  EXPECT_TRUE(mask == draw(1, 0, 4));
  // Five standard deviations.
  double tolerance = 5 * 0.5 / std::sqrt(count);
  EXPECT_NEAR(std::reduce(mask.begin(), mask.end()) / count, 0.5, tolerance);
  for (const std::vector<double> &other : {draw(1, 1, 1), draw(2, 0, 1), shifted})
    EXPECT_NEAR(std::inner_product(mask.begin(), mask.end(), other.begin(), 0.0) / count, 0.25,
                tolerance);
}

} // namespace
} // namespace sdfuse::test
