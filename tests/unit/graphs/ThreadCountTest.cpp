// Results have the same bits at any number of threads.

#include "Generator.h"

#include "jit/runtime/Processors.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <regex>

#include <sched.h>

/// sdfuse starts no more threads than it has processors. This stands in for the C library's
/// function, so that a small machine too runs as many as a test asks for.
static constexpr int pretendedProcessors = 7;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int sched_getaffinity(pid_t, size_t size, cpu_set_t *set) noexcept {
  CPU_ZERO_S(size, set);
  for (int processor = 0; processor < pretendedProcessors; ++processor)
    CPU_SET_S(processor, size, set);
  return 0;
}

namespace sdfuse::test {
namespace {

using Arrays = std::vector<Array>;

void expectSameBitsAtAnyThreadCount(const std::function<Arrays(const CompileOptions &)> &run) {
  Arrays alone = run({.threads = 1});
  for (int threads : {2, 3, 1000}) {
    Arrays together = run({.threads = threads});
    ASSERT_EQ(together.size(), alone.size());
    for (size_t i = 0; i < alone.size(); ++i)
      EXPECT_TRUE(together[i].shape() == alone[i].shape() &&
                  (alone[i].size() == 0 ||
                   std::memcmp(together[i].data(), alone[i].data(), alone[i].bytes()) == 0))
          << "result " << i << " at " << threads << " threads";
  }
}

/// The parameter says whether the first extent of each input is dynamic.
class ThreadCount : public testing::TestWithParam<bool> {
protected:
  /// The terms differ in size, so that another order of a sum would round differently.
  Array draw(const Shape &shape) {
    Nd exponents = Source{.shape = shape, .low = -6, .high = 1, .seed = ++seed}.elements();
    Nd signs = Source{.shape = shape, .low = -1, .high = 1, .seed = ++seed}.elements();
    return Array::fromDoubles(DType::Float32, shape, (signs * exp(exponents)).data);
  }

  Value input(Array array) {
    Shape shape = array.shape();
    if (GetParam())
      shape[0] = dynamic;
    return graph.placeholder("x" + std::to_string(inputs.size()),
                             inputs.emplace_back(std::move(array)).dtype(), shape);
  }
  Value input(const Shape &shape) { return input(draw(shape)); }

  Value indices(int64_t count, int64_t bound) {
    Source source{.shape = {count}, .high = static_cast<double>(bound - 1), .isWhole = true};
    return input(Array::fromDoubles(DType::Int32, {count}, source.elements().data));
  }

  /// Static shapes show in the IR that there is work to share.
  void expectSeveralTiles(const Operands &outputs, const Operands &gradients) const {
    if (!GetParam())
      EXPECT_TRUE(std::regex_search(graph.lower(outputs, gradients, "tiled"),
                                    std::regex(R"(launch tiles %c([4-9]|\d\d))")));
  }

  void check(const Operands &outputs, const Operands &gradients = {}) const {
    expectSeveralTiles(outputs, gradients);
    expectSameBitsAtAnyThreadCount([&](const CompileOptions &options) {
      return graph.compile(outputs, gradients, options).call(inputs);
    });
  }

  Graph graph;
  Arrays inputs;
  uint64_t seed = 0;
};

TEST_P(ThreadCount, Sums) {
  Value x = input({1031, 517});
  check({graph.sum(x), graph.sum(x, {0}), graph.sum(x, {1}), graph.op("var", {x}, {{0}})[0]});
}

TEST_P(ThreadCount, SumsOfShortRowsAndRunningSums) {
  Value x = input({100003, 3});
  check({graph.sum(x * x, {0}), graph.op("cumsum", {x}, {{0, 0, 1}})[0],
         graph.op("reduce_prod", {1 + x / 64})[0]});
}

TEST_P(ThreadCount, ProductsAndTheirGradients) {
  Value x = input({2053, 70}), w = graph.var("w", draw({70, 45}));
  check({graph.math().tanh(graph.mmul(x, w))}, {x, w});
}

TEST_P(ThreadCount, ConvolutionsAndTheirGradients) {
  Value x = input({9, 5, 30, 30}), w = graph.var("w", draw({3, 3, 5, 12}));
  Value pooled = graph.op("maxpool2d", {graph.op("conv2d", {x, w})[0]}, {{3, 3, 2, 2}})[0];
  check({pooled * pooled}, {x, w});
}

TEST_P(ThreadCount, ScattersWithRepeatedIndices) {
  Value table = graph.var("table", draw({13, 700}));
  Value rows = indices(601, 13), updates = input({601, 700});
  check({graph.op("gather", {table, rows}, {{0}})[0] * updates,
         graph.op("scatter_add", {table, rows, updates})[0],
         graph.op("scatter_nd_update", {table, graph.reshape(rows, {-1, 1}), updates})[0]},
        {table});
}

TEST_P(ThreadCount, Dropout) {
  Value x = input({1031, 257});
  Value kept = graph.op("dropout_inverted", {x, Array::scalar<int64_t>(5)}, {{7}, {0.6}})[0];
  check({graph.nn().softmax(kept) * x, kept}, {x});
}

TEST_P(ThreadCount, TrainingSteps) {
  Value x = input({1031, 100}), labels = indices(1031, 10);
  Arrays initial = {draw({100, 96}), draw({96}), draw({96, 10})};
  Value hidden = graph.nn().reluLayer(x, graph.var("w", initial[0]), graph.var("b", initial[1]));
  hidden = graph.op("dropout_inverted", {hidden}, {{3}, {0.8}})[0];
  Value logits = graph.mmul(hidden, graph.var("out", initial[2]));
  Value loss =
      graph.mean(graph.op("sparse_softmax_cross_entropy_loss_with_logits", {labels, logits})[0]);
  std::vector<Value> variables = graph.variables();
  expectSeveralTiles({loss}, variables);
  expectSameBitsAtAnyThreadCount([&](const CompileOptions &options) {
    for (size_t i = 0; i < variables.size(); ++i)
      graph.assign(variables[i], initial[i]);
    // Dropout's masks follow the graph's count of steps.
    graph.setProgress(0, 0);
    Trainer trainer =
        graph.trainer(loss, Updater::adam(1e-2),
                      {.clipGlobalNorm = 0.1, .l2 = 1e-3, .compile = options, .restart = true});
    Arrays results = {trainer.step(inputs), trainer.step(inputs), trainer.step(inputs)};
    for (const Value &variable : variables)
      results.push_back(graph.value(variable));
    return results;
  });
}

INSTANTIATE_TEST_SUITE_P(Shapes, ThreadCount, testing::Bool(),
                         [](const auto &shapes) { return shapes.param ? "Dynamic" : "Static"; });

TEST(AnyThreadCount, TheMachineSeemsToHaveMoreProcessors) {
  if (runtime::processorQuota("/").value_or(pretendedProcessors) < pretendedProcessors)
    GTEST_SKIP() << "a quota limits the threads of the other tests";
  EXPECT_EQ(runtime::availableProcessors(), pretendedProcessors);
}

TEST(AnyThreadCount, LargeRandomGraphs) {
  auto isLarge = [](const Source &source) { return elementCount(source.shape) > 20000; };
  for (uint64_t seed = 0, left = 4; left > 0; ++seed) {
    Recipe recipe = drawRecipe(seed);
    if (std::ranges::none_of(recipe.sources, isLarge))
      continue;
    --left;
    SCOPED_TRACE(toString(recipe));
    BuiltGraph graph(recipe);
    expectSameBitsAtAnyThreadCount(
        [&](const CompileOptions &options) { return graph.run(recipe.results, options); });
  }
}

} // namespace
} // namespace sdfuse::test
