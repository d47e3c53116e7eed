#include "Support.h"

namespace sdfuse::test {
namespace {

/// Counts the calls that had to compile. The ops here are too small to block for another reason.
struct CompileCounter : Caller {
  void *allocateResult(DType dtype, ShapeRef shape) override {
    return results.emplace_back(Array::uninitialized(dtype, shape)).data();
  }
  void willBlock() noexcept override { ++compiles; }

  std::vector<Array> results;
  int compiles = 0;
};

TEST(Exec, StopsCompilingForNewShapes) {
  CompileCounter counter;
  for (int64_t size = 2; size < 60; ++size) {
    Array input = counting({size});
    execOp("reduce_max", std::array{input.view()}, {}, counter);
    EXPECT_THAT(counter.results.back(), holds({size - 1.0}));
  }
  EXPECT_EQ(counter.compiles, 4);
}

TEST(Exec, CompilesAnUpdaterOnceForAllSteps) {
  CompileCounter counter;
  Array state = counting({7});
  for (int64_t step = 0; step < 5; ++step)
    execOp("ada_max_updater", std::vector<ArrayView>(3, state),
           {.iargs = {step}, .targs = {1 / (step + 1.0), 0.9, 0.999, 1e-8}}, counter);
  EXPECT_EQ(counter.compiles, 1);
}

TEST(Exec, TellsArgumentsAndStaticInputsApart) {
  Array x = counting({2, 2});
  auto axes = [](int32_t axis) { return Array::from<int32_t>({1}, {axis}); };
  EXPECT_THAT(execOp("sufficient_statistics", {x, axes(0)})[1], holds({2, 4}));
  EXPECT_THAT(execOp("sufficient_statistics", {x, axes(1)})[1], holds({1, 5}));
  EXPECT_THAT(execOp("concat", {x, x, axes(1)}, {.bargs = {true}})[0].shape(), ElementsAre(2, 4));
  EXPECT_THAT(execOp("relu", {x}, {.targs = {1}})[0], holds({1, 1, 2, 3}));
  EXPECT_THAT(execOp("relu", {x}, {.targs = {2}})[0], holds({2, 2, 2, 3}));
}

TEST(Exec, TakesAnAbsentInput) {
  EXPECT_THAT(execOp("hinge_loss", {counting({2}), {}, counting({2})}, {.iargs = {0}}),
              ElementsAre(holds({1, 0})));
}

TEST(Exec, RunsInPlace) {
  Array x = counting({3});
  execOp("add", {x, x}, {}, {x.mutableView()});
  EXPECT_THAT(x, holds({0, 2, 4}));
}

TEST(Exec, ReportsTheOpsOwnErrorAfterManyShapes) {
  for (int64_t size = 2; size < 8; ++size)
    execOp("subtract", {counting({size}), counting({size})});
  EXPECT_THAT(
      ERROR_OF(execOp("subtract", {counting({3}), counting({4})})),
      testing::AllOf(testing::StartsWith("subtract: "), HasSubstr("[3]"), HasSubstr("[4]")));
}

TEST(Exec, DescribesOps) {
  OpDescription matmul = describeOp("mmul");
  EXPECT_EQ(matmul.name, "matmul");
  EXPECT_EQ(matmul.tensorflowName, "MatMul");
  EXPECT_EQ(describeOp("relu_layer").onnxName, "");
  EXPECT_EQ(describeOp("hinge_loss_grad").numResults, 3U);
  EXPECT_THAT(opNames(), testing::Contains("xw_plus_b_bp"));

  std::vector<TensorInfo> types = resultTypes("less", {counting({2, 1}), counting({3})});
  ASSERT_EQ(types.size(), 1U);
  EXPECT_EQ(types[0].dtype, DType::Bool);
  EXPECT_THAT(types[0].shape, ElementsAre(2, 3));
}

} // namespace
} // namespace sdfuse::test
