// Reading what ND4J writes, and refusing what is damaged.

#include "Files.h"

#include <random>

namespace sdfuse::test {
namespace {

using flat::OpType;

void addFlag(flat::NodeT &node, const std::string &name, bool value) {
  flat::PropertyT &property = *node.properties.emplace_back(std::make_unique<flat::PropertyT>());
  property.name = name;
  property.bools = {value};
}

File withMatrix() {
  File file;
  file.store("x", tensor<float>(Type::Float32, {2, 2}, {2, 1}, {1, -2, 3, 8}));
  return file;
}

TEST(SameDiffArrays, AreBigEndianInEveryDType) {
  File file;
  file.store("half", tensor<uint16_t>(Type::Float16, {}, {}, {0x3E00}));
  file.store("bfloat", tensor<uint16_t>(Type::BFloat16, {}, {}, {0x3FC0}));
  file.store("float", row({1.5}));
  file.store("double", tensor<double>(Type::Float64, {}, {}, {1.5}));
  file.store("int", tensor<int32_t>(Type::Int32, {}, {}, {-258}));
  file.store("long", tensor<int64_t>(Type::Int64, {}, {}, {-258}));
  file.store("bool", tensor<uint8_t>(Type::Bool, {2}, {1}, {0, 7}));
  Graph g = file.load();
  for (const char *name : {"half", "bfloat", "float", "double"})
    EXPECT_THAT(g.value(name), holds({1.5})) << name;
  for (const char *name : {"int", "long"})
    EXPECT_THAT(g.value(name), holds({-258})) << name;
  EXPECT_THAT(g.value("bool"), holds({0, 1}));
}

TEST(SameDiffArrays, FollowTheirStrides) {
  File file;
  file.store("x", tensor<double>(Type::Float64, {2, 3}, {1, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_THAT(file.load().value("x"), holds({0, 1, 2, 3, 4, 5}));
}

TEST(SameDiffArrays, AnEmptyOneOfRankZeroIsNoScalar) {
  File file;
  flat::VariableT &axes = file.store("axes", tensor<double>(Type::Float64, {}, {}, {}));
  axes.contents->descriptor[1] = 8;
  axes.dtype = Type::Int32;
  EXPECT_THAT(file.load().value("axes").shape(), ElementsAre(0));
  EXPECT_EQ(file.load().value("axes").dtype(), DType::Int32);
}

TEST(SameDiffArrays, MustStayInTheirBytes) {
  auto errorFor = [](const Shape &shape, const Shape &strides) {
    File file;
    file.store("x", tensor<float>(Type::Float32, shape, strides, {1, 2}));
    return ERROR_OF(file.load());
  };
  EXPECT_THAT(errorFor({3}, {0}), HasSubstr("'x': a float32 array of shape [3] has only 8 bytes"));
  for (int64_t stride : {int64_t{2}, int64_t{-1}, INT64_MAX, INT64_MIN})
    EXPECT_THAT(errorFor({2}, {stride}), HasSubstr("lead outside the array's 8 bytes"));
  EXPECT_THAT(errorFor({-2}, {1}), HasSubstr("has a negative extent"));
  EXPECT_THAT(errorFor({2}, {}), HasSubstr("an array of rank 1 is described by 5 numbers"));
  EXPECT_THAT(errorFor(Shape(33, 1), Shape(33, 1)), HasSubstr("rank 33 is beyond the limit of 32"));
}

TEST(SameDiffOps, LegacyOnesHaveArgumentsOfTheirOwn) {
  File file = withMatrix();
  file.compute("relu", "relu", {"x"}, OpType::Scalar).scalar =
      tensor<float>(Type::Float32, {}, {}, {2});
  file.compute("sum", "reduce_sum", {"x"}, OpType::ReduceSame).axes = {INT32_MAX};
  flat::NodeT &variance = file.compute("var", "var", {"x"}, OpType::SummaryStats);
  variance.axes = {0};
  addFlag(variance, "biasCorrected", false);
  addFlag(variance, "keepDims", true);
  file.declare("best", Kind::Result, Type::Int64);
  file.compute("best", "imax", {"x"}, OpType::IndexReduce).axes = {1};

  EXPECT_THAT(file.run("relu"), holds({2, 2, 3, 8}));
  EXPECT_THAT(file.run("sum"), holds({10}));
  EXPECT_THAT(file.run("var"), holds({1, 25}));
  EXPECT_THAT(file.run("var").shape(), ElementsAre(1, 2));
  EXPECT_THAT(file.run("best"), holds({0, 1}));
}

TEST(SameDiffOps, SelectTakesAVectorAlongTheFirstAxis) {
  File file = withMatrix();
  file.store("rows", tensor<uint8_t>(Type::Bool, {2}, {1}, {1, 0}));
  file.compute("negative", "neg", {"x"}, OpType::TransformSame);
  file.compute("y", "select", {"rows", "x", "negative"});
  EXPECT_THAT(file.run("y"), holds({1, -2, -3, -8}));
}

TEST(SameDiffOps, MixedDTypesBecomeThatOfTheFirstOperand) {
  File file;
  file.store("whole", tensor<int64_t>(Type::Int64, {}, {}, {9}));
  file.store("real", row({2.5}));
  file.declare("product", Kind::Result, Type::Int64);
  file.compute("product", "multiply", {"whole", "real"});
  file.compute("sum", "add", {"real", "whole"});
  file.compute("root", "sqrt", {"whole"}, OpType::TransformFloat);
  EXPECT_THAT(file.run("product"), holds({18}));
  EXPECT_THAT(file.run("sum"), holds({11.5}));
  EXPECT_THAT(file.run("root"), holds({3}));
}

TEST(SameDiffOps, NeedNotBeInOrder) {
  File file = withMatrix();
  file.compute("a", "add", {"x", "x"});
  file.compute("b", "add", {"a", "x"});
  std::ranges::reverse(file.nodes);
  EXPECT_THAT(file.run("b"), holds({3, -6, 9, 24}));
}

TEST(SameDiffOps, ThoseThatWeLackAreRefusedOnlyWhereTheyAreNeeded) {
  File file = withMatrix();
  file.store("short", tensor<int16_t>(Type::Int16, {}, {}, {1}));
  file.compute("fine", "add", {"x", "x"});
  file.compute("lstm", "lstmLayer", {"x"});
  file.compute("after", "add", {"lstm", "fine"});
  file.compute("widened", "cast", {"short"}).iargs = {5};
  file.compute("causal", "maxpool2d", {"x"}).iargs = {1, 1, 1, 1, 0, 0, 1, 1, 2};
  file.compute("positions", "Where", {"x"});
  file.compute("custom", "dropout", {"x"}).targs = {0.5};

  EXPECT_THAT(file.run("fine"), holds({2, -4, 6, 16}));
  EXPECT_THAT(ERROR_OF(file.run("after")), HasSubstr("the op 'lstmLayer'"));
  EXPECT_THAT(ERROR_OF(file.run("widened")), HasSubstr("the dtype int16"));
  EXPECT_THAT(ERROR_OF(file.run("causal")), HasSubstr("the op 'maxpool2d' with same = 2"));
  EXPECT_THAT(ERROR_OF(file.run("positions")), HasSubstr("the op 'Where' as the file has it"));
  EXPECT_THAT(ERROR_OF(file.run("custom")), HasSubstr("the op 'dropout'"));
}

TEST(SameDiffOps, ALoopAndItsControlDependenciesAreSavedAgain) {
  File file = withMatrix();
  file.store("text", tensor<uint8_t>(Type::Utf8, {}, {}, {'h', 'i'})).runs_after_ops = {"body"};
  file.declare("next", Kind::Result);
  file.compute("merged", "merge", {"x", "next"}, OpType::Logic).number = 60;
  flat::NodeT &body = file.compute("doubled", "add", {"merged", "merged"});
  body.name = "body";
  body.runs_before = {"text"};
  file.compute("next", "next_iteration", {"doubled"}, OpType::Logic);

  Graph g = file.load();
  EXPECT_THAT(ERROR_OF(g.compile({"doubled"})), HasSubstr("the op 'merge'"));
  g["text"].rename("message");
  File again(g);
  EXPECT_EQ(again.producerOf("merged").number, 60);
  EXPECT_EQ(again.producerOf("merged").inputs[1]->node, again.variable("next").id->node);
  EXPECT_EQ(again.producerOf("next").inputs[0]->node, again.variable("doubled").id->node);
  EXPECT_EQ(again.producerOf("doubled").name, "body");
  EXPECT_THAT(again.producerOf("doubled").runs_before, ElementsAre("message"));
  EXPECT_THAT(again.variable("message").runs_after_ops, ElementsAre("body"));
  EXPECT_THAT(again.variable("message").contents->elements, ElementsAre('h', 'i'));
}

TEST(SameDiffPlaceholders, HaveADefaultAndMayHaveAnyRank) {
  File file;
  file.store("x", row({1, 2}), Kind::Placeholder);
  file.store("shape", tensor<int32_t>(Type::Int32, {2}, {1}, {-1, 1}), Kind::Placeholder).shape = {
      2};
  file.compute("y", "reshape", {"x", "shape"});
  for (const Graph &g : {file.load(), File(file.load()).load()}) {
    Function f = g.compile();
    EXPECT_THAT(f()[0].shape(), ElementsAre(2, 1));
    EXPECT_THAT(f(counting({2, 3}), Array::from<int32_t>({2}, {3, 2}))[0].shape(),
                ElementsAre(3, 2));
  }
  EXPECT_THAT(File(file.load()).producerOf("y").iargs, ElementsAre(-99));
}

TEST(SameDiffOutputs, AreThePredictions) {
  File file;
  file.declare("x", Kind::Placeholder).shape = {-1};
  file.declare("label", Kind::Placeholder).shape = {-1};
  file.compute("logits", "add", {"x", "x"});
  file.compute("loss", "subtract", {"logits", "label"});
  EXPECT_EQ(file.load().outputs().at(0).name(), "loss");
  file.training = R"({"dataSetLabelMapping": ["label"]})";
  EXPECT_EQ(file.load().outputs().at(0).name(), "logits");
  file.compute("probabilities", "softmax", {"logits"});
  file.compute("check", "Assert", {"x"});
  EXPECT_THAT(file.load().outputs(), ElementsAre(testing::Property(&Value::name, "probabilities")));
}

TEST(SameDiffDamage, InconsistenciesAreNamed) {
  auto errorAfter = [](auto damage) {
    File file = withMatrix();
    file.compute("y", "add", {"x", "x"});
    damage(file);
    return ERROR_OF(file.load());
  };
  EXPECT_THAT(errorAfter([](File &f) { f.nodes[0]->inputs[0]->node = 9; }),
              HasSubstr("the op 'y' refers to the value 9:0, which the file lacks"));
  EXPECT_THAT(errorAfter([](File &f) { f.nodes[0]->inputs[0]->node = 2; }),
              HasSubstr("the op 'y' depends on a cycle that is no loop"));
  EXPECT_THAT(errorAfter([](File &f) { f.nodes[0]->id = 9; }),
              HasSubstr("the op 'y' has the result 'y', which the file lacks"));
  EXPECT_THAT(errorAfter([](File &f) { f.compute("y", "add", {"x", "x"}); }),
              HasSubstr("the result 'y', which has another source too"));
  EXPECT_THAT(errorAfter([](File &f) { f.variable("y").id->node = 1; }),
              HasSubstr("'x' and 'y' have the same id"));
  EXPECT_THAT(errorAfter([](File &f) { f.store("x", row({1})); }),
              HasSubstr("already has a value named 'x'"));
  EXPECT_THAT(errorAfter([](File &f) { f.variable("x").dtype = Type::Int32; }),
              HasSubstr("'x': it is int32, but its array is float32"));
  EXPECT_THAT(errorAfter([](File &f) { f.losses = {"z"}; }), HasSubstr("no value named 'z'"));
  EXPECT_THAT(errorAfter([](File &f) { f.training = "{"; }),
              HasSubstr("the training configuration: it is not JSON"));
  EXPECT_THAT(errorAfter([](File &f) { f.training = std::string(100'000, '['); }),
              HasSubstr("nested more than 128 deep"));
}

TEST(SameDiffDamage, ATrainingCountMustLeaveRoomToCountOn) {
  File file;
  file.training = R"({"iterationCount": 9223372036854775807})";
  EXPECT_THAT(ERROR_OF(file.load()), HasSubstr("'iterationCount' is 9223372036854775807"));
}

TEST(SameDiffDamage, BracketsInANameAreNoNesting) {
  File file;
  std::string name(5000, '[');
  file.store(name, row({1}));
  file.training = R"({"note": "\"", "lossVariables": [")" + name + R"("]})";
  EXPECT_EQ(file.load().losses().front().name(), name);
}

TEST(SameDiffDamage, WhatManyOffsetsShareCountsForEach) {
  constexpr size_t many = 100'000;
  auto errorFor = [](auto fill) {
    flatbuffers::FlatBufferBuilder builder;
    auto nodes = builder.CreateVector(std::vector(many, fill(builder)));
    builder.Finish(flat::CreateGraph(builder, /*id=*/0, /*variables=*/0, nodes));
    return ERROR_OF(
        loadBytes(std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()))));
  };
  auto refusal = HasSubstr("the parts that it shares expand to more than");
  EXPECT_THAT(errorFor([](flatbuffers::FlatBufferBuilder &builder) {
                return flat::CreateNode(builder, 1, builder.CreateString(std::string(many, 'a')));
              }),
              refusal);
  EXPECT_THAT(errorFor([](flatbuffers::FlatBufferBuilder &builder) {
                auto names = builder.CreateVector(std::vector(many, builder.CreateString("")));
                flat::NodeBuilder node(builder);
                node.add_runs_before(names);
                return node.Finish();
              }),
              refusal);
}

TEST(SameDiffDamage, TheNewerContainersAreRefusedByName) {
  auto errorFor = [](std::string_view text) {
    return ERROR_OF(loadBytes(std::as_bytes(std::span(text))));
  };
  EXPECT_THAT(errorFor("PK\3\4 and more"), HasSubstr("SDZ (ZIP) files are not supported"));
  EXPECT_THAT(errorFor("SDNB and more"), HasSubstr("SDNB files are not supported"));
}

std::vector<std::byte> trainedModel() {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {-1, 2});
  Value y = g.nn().softmax(g.nn().relu(g.mmul(x, g.var("w", counting({2, 3})))));
  g.trainer(g.mean(y * y), Updater::adam(Schedule::exponential(0.1, 0.9)), {.l2 = 0.1});
  return File(g).bytes();
}

TEST(SameDiffDamage, EveryTruncationIsRefused) {
  std::vector<std::byte> bytes = trainedModel();
  // The file may end with padding.
  for (size_t size = 4; size + 8 < bytes.size(); ++size)
    ASSERT_THAT(ERROR_OF(loadBytes(std::span(bytes).first(size))), HasSubstr("truncated")) << size;
}

TEST(SameDiffDamage, ChangedBytesGiveAGraphOrAnError) {
  const std::vector<std::byte> sound = trainedModel();
  std::mt19937 random(0); // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    // One byte further on, the file is not aligned.
    std::vector<std::byte> bytes(1);
    bytes.insert(bytes.end(), sound.begin(), sound.end());
    bytes[1 + random() % sound.size()] = static_cast<std::byte>(random());
    refused += ERROR_OF(File(loadBytes(std::span(bytes).subspan(1)))) != "no error";
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(0), testing::Lt(1000)));
}

} // namespace
} // namespace sdfuse::test
