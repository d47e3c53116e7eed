// What ND4J needs to find in our files. The op table sends every op through one.

#include "Files.h"

namespace sdfuse::test {
namespace {

std::vector<std::string> opsOf(const File &file) {
  std::vector<std::string> ops;
  ops.reserve(file.nodes.size());
  for (const auto &node : file.nodes)
    ops.push_back(node->op);
  return ops;
}

TEST(SameDiffWriter, NumbersOpsAsNd4jFindsThem) {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {2, 2});
  g.nn().relu(g.mmul(x + x, x).rename("product"), 0.5).rename("relu");
  g.sum(x, {}, true).rename("sum");
  File file(g);
  EXPECT_EQ(file.producerOf("add").number, -5176033361941572836);
  EXPECT_EQ(file.producerOf("product").number, -273014250715117663);
  EXPECT_EQ(file.producerOf("relu").type, flat::OpType::Scalar);
  EXPECT_EQ(file.producerOf("relu").number, 39);
  EXPECT_THAT(file.producerOf("relu").scalar->descriptor, ElementsAre(0, 8192, 1, 99));
  EXPECT_THAT(file.producerOf("sum").axes, ElementsAre(INT32_MAX));
  EXPECT_THAT(file.producerOf("sum").bargs, ElementsAre(true, true));
  EXPECT_THAT(file.placeholders, ElementsAre("x"));
  for (const auto &node : file.nodes)
    EXPECT_EQ(file.variables.at(node->outputs.at(0))->name, node->name);
}

TEST(SameDiffWriter, GivesTheFieldsThatNd4jDifferentiatesBy) {
  Graph g;
  g.nn().softmax(g.placeholder("x", DType::Float32, {2, 2}), 0).rename("y");
  File file(g);
  const flat::PropertyT &field = *file.producerOf("y").properties.at(0);
  EXPECT_EQ(field.name, "dimension");
  EXPECT_THAT(field.ints, ElementsAre(0));

  g.cnn().conv2d(counting({1, 1, 4, 4}), counting({2, 3, 1, 1})).rename("image");
  File withImage(g);
  const flat::PropertyT &width = *withImage.producerOf("image").properties.at(1);
  EXPECT_EQ(width.name, "kW");
  EXPECT_THAT(width.longs, ElementsAre(3));
}

TEST(SameDiffWriter, ConvertsLabelsAndSpellsOutWhatNd4jLacks) {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {-1});
  g.loss().meanSquaredError(g.placeholder("y", DType::Int32, {-1}), x);
  EXPECT_THAT(opsOf(File(g)), ElementsAre("cast", "mean_sqerr_loss"));
  g.nn().geluErf(x).rename("gelu");
  EXPECT_THAT(opsOf(File(g)), testing::Contains("erf"));
  EXPECT_EQ(File(g).producerOf("gelu").op, "multiply");
}

TEST(SameDiffWriter, SpellsOutBpOps) {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {-1, 3});
  g.setOutputs(g.op("log_softmax_bp", {x, x * x}));
  Array input = counting({2, 3});
  EXPECT_THAT(File(g).load().compile()(input)[0], holds(g.compile()(input)[0].toDoubles(), 1e-5));
}

TEST(SameDiffWriter, ASpelledOpFailsWhereItsAssumptionsDo) {
  Graph g;
  g.setOutputs({g.stridedSlice(g.placeholder("x", DType::Float32, {-1}), {2}, {0}, {-1})});
  EXPECT_THAT(g.compile()(counting({2}))[0], holds({1}));
  Function loaded = File(g).load().compile();
  EXPECT_THAT(loaded(counting({4}))[0], holds({2, 1}));
  EXPECT_THAT(ERROR_OF(loaded(counting({2}))), HasSubstr("an index is out of range"));
}

TEST(SameDiffWriter, RefusesByNameWhatItCannotSpell) {
  auto errorFor = [](auto build) {
    Graph g;
    build(g, g.placeholder("x", DType::Float32, {2})).rename("y");
    return ERROR_OF(File file(g));
  };
  EXPECT_THAT(errorFor([](const Graph &g, const Value &x) { return g.grad(x * x, {x})[0]; }),
              HasSubstr("cannot hold 'y', a result of 'grad': ND4J has no such op"));
  EXPECT_THAT(errorFor([](const Graph &g, const Value &x) {
                return g.nn().dropout(x, 0.5, 1, g.placeholder("step", DType::Int64, {}));
              }),
              HasSubstr("a result of 'dropout': it needs the bits of integers"));
  EXPECT_THAT(errorFor([](const Graph &g, const Value &x) {
                return x + g.placeholder("any", DType::Float32);
              }),
              HasSubstr("a result of 'add': it waits for a rank"));
}

TEST(SameDiffWriter, KeepsAScalarPlaceholderApartFromOneOfUnknownRank) {
  Graph g;
  g.placeholder("scalar", DType::Float32, {});
  g.placeholder("any", DType::Float32);
  std::filesystem::path path = testing::TempDir() + std::to_string(getpid()) + ".fb";
  g.save(path);
  Graph loaded = load(path);
  remove(path);
  EXPECT_EQ(loaded["scalar"].shape(), Shape());
  EXPECT_THAT(ERROR_OF(loaded["any"].shape()), HasSubstr("'any'"));
}

} // namespace
} // namespace sdfuse::test
