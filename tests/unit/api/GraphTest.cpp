#include "Support.h"

namespace sdfuse::test {
namespace {

class GraphTest : public testing::Test {
protected:
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {-1, 3});
};

TEST_F(GraphTest, InfersTypesBeforeAnyArrayExists) {
  Value y = g.nn().reluLayer(x, g.var("w", counting({3, 5})));
  EXPECT_THAT(y.shape(), ElementsAre(-1, 5));
  EXPECT_EQ((y > 0).dtype(), DType::Bool);
  EXPECT_THAT(g.sum(y, {0}, /*keepDims=*/true).shape(), ElementsAre(1, 5));
}

TEST_F(GraphTest, NamesAreUnique) {
  Value first = x + x, second = x + x;
  EXPECT_EQ(first.name(), "add");
  EXPECT_EQ(second.name(), "add_1");
  EXPECT_EQ(ERROR_OF(second.rename("x")), "the graph already has a value named 'x'");
  second.rename("twice");
  EXPECT_EQ(g["twice"].name(), "twice");
  EXPECT_EQ(ERROR_OF(g["twise"]), "the graph has no value named 'twise'; did you mean 'twice'?");
}

TEST_F(GraphTest, ANumberTakesItsNeighboursDType) {
  Value counts = g.placeholder("counts", DType::Int32, {2});
  EXPECT_EQ((2 * counts).dtype(), DType::Int32);
  EXPECT_EQ((0.5 - x).dtype(), DType::Float32);
  EXPECT_THAT(ERROR_OF(counts * 0.5), HasSubstr("multiply: input 1: the number 0.5 is no int32"));
}

TEST_F(GraphTest, TheTypedAndTheGenericFormAgree) {
  Value y = g.placeholder("y", DType::Float32, {-1, 3});
  Value typed = g.loss().hingeLoss(y, x, {}, LossReduce::Sum);
  Value generic = g.op("hinge_loss", {"x", {}, y}, {.iargs = {1}})[0];
  EXPECT_THAT(g.compile({typed, generic})(floats({1, 3}, {0.5, -2, 1}), floats({1, 3}, {1, 1, 0})),
              ElementsAre(holds({5.5}), holds({5.5})));
}

TEST_F(GraphTest, AnErrorNamesItsCauseAndLeavesNothingBehind) {
  EXPECT_EQ(ERROR_OF(g.op("hinge_los", {x})),
            "there is no op named 'hinge_los'; did you mean 'hinge_loss'?");
  EXPECT_THAT(ERROR_OF(g.mmul(x, counting({4, 2}))), testing::StartsWith("matmul: "));
  EXPECT_THAT(ERROR_OF(g["constant"]), HasSubstr("no value named"));
  EXPECT_THAT(ERROR_OF(g.op("neg", {x, x, 1})), HasSubstr("but got 3"));
  EXPECT_THAT(g.compile({-x})(counting({1, 3})), ElementsAre(holds({0, -1, -2})));
}

TEST_F(GraphTest, RefusesValuesThatAreNotItsOwn) {
  EXPECT_EQ(ERROR_OF(Graph().math().neg(x)), "neg: input 0: the value belongs to another graph");
  EXPECT_EQ(ERROR_OF(Value().shape()), "the value is absent");
  EXPECT_EQ(ERROR_OF(g.compile({1.5})), "expected a value of the graph, or its name");
}

TEST_F(GraphTest, RefusesShapesBeyondTheLimits) {
  EXPECT_THAT(ERROR_OF(g.placeholder("p", DType::Bool, {-2})), HasSubstr("negative extent"));
  Value column = g.placeholder("column", DType::Float32, {1 << 30, 1});
  EXPECT_THAT(ERROR_OF(column + g.transpose(column)), HasSubstr("beyond the limit"));
}

TEST_F(GraphTest, AGradientCanBeDifferentiated) {
  Value slope = g.grad(x * x * x, {x})[0];
  EXPECT_THAT(g.compile({slope}, {x})(counting({1, 3})),
              ElementsAre(holds({0, 3, 12}), holds({0, 6, 12})));
  EXPECT_EQ(ERROR_OF(g.grad((x > 0).rename("sign"), {x})),
            "grad: 'sign' is bool, but only floats have gradients");
}

TEST_F(GraphTest, ShowsEveryStage) {
  Value y = g.math().exp(x);
  EXPECT_THAT(g.lower({y}, {}, "graph"), HasSubstr("sd.exp"));
  EXPECT_THAT(g.lower({y}, {}, "fused"), HasSubstr("sd.fusion"));
  for (const std::string &stage : stageNames())
    EXPECT_THAT(g.lower({y}, {x}, stage), HasSubstr("main")) << stage;
  EXPECT_THAT(ERROR_OF(g.lower({y}, {}, "ptx")),
              HasSubstr("no stage 'ptx'; the stages are graph, "));
  EXPECT_THAT(ERROR_OF(g.compile({y}, {}, {.target = "tpu"})), HasSubstr("'tpu' is not supported"));
}

TEST_F(GraphTest, AssignKeepsAVariablesType) {
  Value w = g.var("w", counting({2}));
  g.assign(w, floats({2}, {5, 6}));
  EXPECT_THAT(g.value("w"), holds({5, 6}));
  EXPECT_EQ(ERROR_OF(g.assign(w, counting({3}))),
            "'w' is float32 [2], but was assigned float32 [3]");
  EXPECT_THAT(ERROR_OF(g.assign(x, counting({2}))), HasSubstr("'x' is no variable"));
}

} // namespace
} // namespace sdfuse::test
