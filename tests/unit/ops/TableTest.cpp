// What every row of the op table is tested for.

#include "Expectations.h"
#include "Trials.h"

#include <cmath>
#include <set>

#include <unistd.h>

namespace sdfuse::test {
namespace {

class Op : public testing::TestWithParam<size_t> {
protected:
  static const Row &row() { return opTable()[GetParam()]; }
  static const Case &firstCase() { return row().cases.front(); }

  static Trials compiled(std::span<const Case> cases, const test::Setup &setup,
                         const CompileOptions &options = {}) {
    Trials trials(row());
    for (const Case &call : cases)
      trials.add(call, setup);
    trials.compile(options);
    return trials;
  }

  /// The error from adding the call to a graph.
  static std::string errorOf(const Case &call, DType dtype) {
    Graph graph;
    std::vector<Value> inputs = declareInputs(graph, call, {dtype}, "");
    return errorFrom([&] { graph.op(row().op, inputs, call.arguments); });
  }
};

TEST_P(Op, StaticShapes) {
  Trials trials = compiled(row().cases, {DType::Float32});
  trials.check();
  for (double special : {std::nan(""), HUGE_VAL, -HUGE_VAL}) {
    SCOPED_TRACE("with an element of " + std::to_string(special));
    trials.check(usualSizes, special);
  }
}

TEST_P(Op, DynamicShapes) {
  Trials trials = compiled(row().cases, {.dtype = DType::Float64, .sizes = std::nullopt});
  // Either side of the vector widths 4, 8 and 16.
  for (Sizes sizes : {usualSizes,
                      {0, 4},
                      {4, 0},
                      {1, 1},
                      {7, 3},
                      {4, 7},
                      {8, 8},
                      {1, 9},
                      {9, 15},
                      {3, 16},
                      {17, 17}})
    trials.check(sizes);
}

TEST_P(Op, EmptyUnitAndLongExtents) {
  Trials trials(row());
  for (Sizes sizes : {Sizes{0, 4}, {4, 0}, {1, 1}, {19, 67}})
    trials.add(firstCase(), {.sizes = sizes});
  trials.compile();
  trials.check();
}

TEST_P(Op, DTypes) {
  Trials trials(row());
  for (DType dtype : allDTypes) {
    if (!isTaken(row().takes, dtype))
      EXPECT_NE(errorOf(firstCase(), dtype).find(" is " + toString(dtype) + ", expected a"),
                std::string::npos)
          << toString(dtype);
    else if (dtype != DType::Float32 && dtype != DType::Float64)
      trials.add(firstCase(), {dtype, Derivative::None, Sizes{3, 9}});
  }
  trials.compile();
  trials.check();
}

TEST_P(Op, Unfused) { compiled({&firstCase(), 1}, {}, {.fuse = false}).check(); }

TEST_P(Op, SecondDerivativesAndBpOp) {
  Trials trials(row());
  trials.add(firstCase(), {DType::Float64, Derivative::Second});
  if (!row().backwardOp.empty())
    trials.add(firstCase(), {DType::Float64, Derivative::BackwardOp});
  trials.compile();
  trials.check();
}

TEST_P(Op, SurvivesASameDiffFile) {
  Trials trials(row());
  for (Case call : row().cases) {
    // ND4J's dropout has no input for the step.
    if (row().op.starts_with("dropout"))
      call.inputs.resize(1);
    trials.add(call, {.dtype = DType::Float64, .derivative = Derivative::None, .sizes = {}});
  }
  std::filesystem::path path = testing::TempDir() + row().op + std::to_string(getpid()) + ".fb";
  trials.saveAndLoad(path);
  remove(path);
  trials.compile();
  trials.check();
}

TEST_P(Op, Refusals) {
  for (const Refusal &refusal : row().refusals)
    EXPECT_EQ(errorOf(refusal.call, DType::Float32), row().op + ": " + refusal.message);
  EXPECT_EQ(errorOf({}, DType::Float32).rfind(row().op + ": ", 0), 0U) << "with no inputs";
}

TEST_P(Op, AnInputOfAnyRankIsTakenOrRefused) {
  for (size_t input = 0; input < firstCase().inputs.size(); ++input) {
    if (firstCase().inputs[input].kind == Input::Kind::Constant)
      continue;
    for (size_t rank = 0; rank <= 5; ++rank) {
      Case call = firstCase();
      call.inputs[input].dims = Dims(rank, 2);
      std::string error = errorOf(call, DType::Float32);
      EXPECT_TRUE(error == "no error" || error.starts_with(row().op + ": ")) << error;
    }
  }
}

std::string nameOfRow(const testing::TestParamInfo<size_t> &row) { return opTable()[row.param].op; }

INSTANTIATE_TEST_SUITE_P(Table, Op, testing::Range<size_t>(0, opTable().size()), nameOfRow);

/// Large sizes cost the references too much for every row, so these stand for each kind of kernel.
class LargeOp : public Op {};

TEST_P(LargeOp, ManyTiles) {
  constexpr Sizes large = {211, 131};
  Trials trials(row());
  trials.add(firstCase(), {.dtype = DType::Float64, .sizes = large});
  trials.add(firstCase(), {.dtype = DType::Float64, .sizes = std::nullopt});
  trials.compile();
  trials.check(large);
}

std::vector<size_t> rowsOf(const std::set<std::string> &ops) {
  std::vector<size_t> rows;
  for (size_t row = 0; row < opTable().size(); ++row)
    if (ops.contains(opTable()[row].op))
      rows.push_back(row);
  return rows;
}

INSTANTIATE_TEST_SUITE_P(Table, LargeOp,
                         testing::ValuesIn(rowsOf({"adam_updater", "concat", "cosine_distance_loss",
                                                   "cumsum", "dropout", "gather", "hinge_loss",
                                                   "layer_norm_eps", "pad", "relu_layer", "softmax",
                                                   "sufficient_statistics", "transpose"})),
                         nameOfRow);

TEST(Table, HasOneRowForEachOp) {
  std::multiset<std::string> covered;
  for (const Row &row : opTable()) {
    covered.insert(row.op);
    if (!row.backwardOp.empty())
      covered.insert(row.backwardOp);
  }
  for (const std::string &name : opNames())
    EXPECT_EQ(covered.erase(name), 1U) << name;
  EXPECT_EQ(covered, std::multiset<std::string>());
}

} // namespace
} // namespace sdfuse::test
