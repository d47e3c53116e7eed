#include "Support.h"

#include <cstring>
#include <future>

namespace sdfuse::test {
namespace {

class FunctionTest : public testing::Test {
protected:
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {-1, -1});
  Value y = g.placeholder("y", DType::Float32, {-1, -1});
};

TEST_F(FunctionTest, TakesOnlyThePlaceholdersThatItNeeds) {
  Function f = g.compile({-y});
  ASSERT_EQ(f.inputs().size(), 1U);
  EXPECT_EQ(f.inputs()[0].name, "y");
  EXPECT_EQ(ERROR_OF(f()), "the function has 1 inputs (y) but got 0");
}

TEST_F(FunctionTest, ChecksItsInputs) {
  Function f = g.compile({-g.placeholder("p", DType::Float32, {-1, 2})});
  EXPECT_EQ(ERROR_OF(f(counting({4, 3}))), "the input 'p' must have shape [-1, 2] but has [4, 3]");
  EXPECT_EQ(ERROR_OF(f(counting({2}))), "the input 'p' must have shape [-1, 2] but has [2]");
  EXPECT_EQ(ERROR_OF(f(Array::zeros(DType::Float64, {1, 2}))),
            "the input 'p' must be float32 but is float64");
}

TEST_F(FunctionTest, ServesEveryExtent) {
  Function f = g.compile({g.reshape(x + y, {-1})});
  for (int64_t rows = 0; rows < 40; ++rows) {
    Array input = counting({rows, 3});
    std::vector<double> expected = input.toDoubles();
    for (double &each : expected)
      each *= 2;
    EXPECT_THAT(f(input, input), ElementsAre(holds(expected)));
  }
}

TEST_F(FunctionTest, BroadcastsADynamicExtentOfOne) {
  Function f = g.compile({x + y}, {y});
  EXPECT_THAT(f(counting({2, 2}), floats({1, 2}, {10, 20})),
              ElementsAre(holds({10, 21, 12, 23}), holds({2, 2})));
  EXPECT_THAT(f(counting({3, 1}), floats({1, 1}, {10})),
              ElementsAre(holds({10, 11, 12}), holds({3})));
}

TEST_F(FunctionTest, ReportsAMismatchWithBothShapes) {
  Function f = g.compile({x + y});
  for (int64_t rows : {1, 2})
    EXPECT_THAT(
        ERROR_OF(f(counting({rows, 3}), counting({2, 4}))),
        testing::AllOf(testing::StartsWith("add: "), HasSubstr(", 3]"), HasSubstr("[2, 4]")));
}

TEST_F(FunctionTest, SeesVariablesAsTheyAreNowAndOutlivesItsGraph) {
  auto other = std::make_unique<Graph>();
  Function f =
      other->compile({other->var("w", counting({2})) * other->constant("c", counting({2}))});
  other->assign("w", floats({2}, {5, 6}));
  other.reset();
  EXPECT_THAT(f(), ElementsAre(holds({0, 6})));
}

TEST_F(FunctionTest, CopiesStridedAndMisalignedInputs) {
  Function f = g.compile({x - y});
  Array source = counting({2, 2});
  alignas(float) char bytes[17];
  std::memcpy(bytes + 1, source.data(), 16);
  Shape transposed{4, 8};
  EXPECT_THAT(f(ArrayView{source.data(), DType::Float32, source.shape(), transposed},
                ArrayView{bytes + 1, DType::Float32, source.shape()}),
              ElementsAre(holds({0, 1, -1, 0})));
}

TEST_F(FunctionTest, AnOutputMayBeAnInput) {
  Array array = counting({2, 2});
  g.compile({x * 2}).call({array}, {array.mutableView()});
  EXPECT_THAT(array, holds({0, 2, 4, 6}));
  g.compile({g.transpose(x)}).call({array}, {array.mutableView()});
  EXPECT_THAT(array, holds({0, 4, 2, 6}));
}

TEST_F(FunctionTest, AnOutputMayOverlapAnInputInPart) {
  Array array = counting({101});
  Shape shape{1, 100};
  float *first = array.elements<float>().data();
  g.compile({x + 1}).call({ArrayView{first, DType::Float32, shape}},
                          {{first + 1, DType::Float32, shape}});
  EXPECT_THAT(array, holds(counting({101}).toDoubles()));
}

TEST_F(FunctionTest, RefusesWrongOutputs) {
  Function f = g.compile({(-x).rename("a"), (x + x).rename("b")});
  Array input = counting({1, 2}), output = input, small = counting({1, 1});
  EXPECT_EQ(ERROR_OF(f.call({input}, {output.mutableView(), output.mutableView()})),
            "the outputs 'a' and 'b' overlap");
  EXPECT_EQ(ERROR_OF(f.call({input}, {output.mutableView(), small.mutableView()})),
            "the output 'b' must have shape [1, 2] but has [1, 1]");
}

TEST_F(FunctionTest, GivesTheSameBitsOnAnyThreads) {
  Value sum = g.sum(g.math().exp(x));
  Array input = init::normal({777, 333}, 0, 1, 0);
  double alone = g.compile({sum}, {}, {.threads = 1})(input)[0].item();
  Function f = g.compile({sum});
  auto repeat = [&] {
    for (int call = 0; call < 50; ++call)
      EXPECT_EQ(f(input)[0].item(), alone);
  };
  std::array callers{std::async(std::launch::async, repeat),
                     std::async(std::launch::async, repeat)};
  repeat();
}

TEST_F(FunctionTest, RunsAndCompilesInAForkedChild) {
  Value sum = g.sum(x);
  Function f = g.compile({sum});
  Array input = init::normal({1000, 1000}, 0, 1, 0);
  double expected = f(input)[0].item();
  auto child = [&] {
    bool agrees = f(input)[0].item() == expected && g.compile({sum})(input)[0].item() == expected;
    std::_Exit(agrees ? 0 : 1);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "");
}

TEST_F(FunctionTest, ExplainsItsKernels) {
  Value hidden = g.nn().reluLayer(x, counting({16, 32})).rename("say \"hi\\");
  Function f = g.compile({g.mmul(hidden, counting({32, 64})).rename("scores")});
  EXPECT_FALSE(f.explain().kernels.at(0).bytesRead);

  Explanation explanation = f.explain({counting({100, 16})});
  ASSERT_EQ(explanation.kernels.size(), 2U);
  const KernelReport &second = explanation.kernels[1];
  EXPECT_EQ(second.kind, "product");
  EXPECT_THAT(second.ops, ElementsAre("scores"));
  EXPECT_EQ(second.bytesRead, 4 * (100 * 32 + 32 * 64));
  EXPECT_EQ(second.bytesWritten, 4 * 100 * 64);
  EXPECT_GT(second.seconds, 0);
  EXPECT_GE(explanation.arenaBytes, 4 * 100 * 32);
  EXPECT_THAT(explanation.text(), HasSubstr("not fused with say \"hi\\: "));
  EXPECT_THAT(explanation.graphviz(),
              testing::AllOf(HasSubstr("k0 -> k1"), HasSubstr(R"(say \"hi\\\l)")));
}

} // namespace
} // namespace sdfuse::test
