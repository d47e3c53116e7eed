// Times the C++ API: the cost of a call, the core ops, a training step, and a compile.

#include "sdfuse/sdfuse.h"

#include <benchmark/benchmark.h>

using namespace sdfuse;

namespace {

/// A graph, and a random array for each of its placeholders.
struct Workload : Graph {
  Value input(const Shape &shape) {
    arrays.push_back(init::uniform(shape, 0, 1, arrays.size()));
    return placeholder("input " + std::to_string(arrays.size()), DType::Float32, shape);
  }

  Function hingeWithGradient(int64_t rows, int64_t columns) {
    Value p = input({rows, columns}), w = input({rows, 1}), y = input({rows, columns});
    return compile({loss().hingeLoss(y, p, w)}, {p});
  }

  void time(benchmark::State &state, auto call) const {
    std::vector<ArrayView> views(arrays.begin(), arrays.end());
    for ([[maybe_unused]] auto iteration : state)
      benchmark::DoNotOptimize(call(views));
  }

  void time(benchmark::State &state, const Function &function) const {
    time(state, [&](const auto &views) { return function.call(views); });
  }

  std::vector<Array> arrays;
};

void trivialCall(benchmark::State &state) {
  Workload g;
  g.time(state, g.compile({g.input({4}) + 1}));
}

void cachedExecOp(benchmark::State &state) {
  Workload g;
  g.input({4});
  execOp("neg", g.arrays);
  g.time(state, [](const auto &views) { return execOp("neg", views); });
}

void hingeLossAndGradient(benchmark::State &state) {
  Workload g;
  g.time(state, g.hingeWithGradient(state.range(0), state.range(1)));
}

void sufficientStatistics(benchmark::State &state) {
  Workload g;
  Value x = g.input({state.range(0), state.range(1)});
  g.time(state, g.compile(g.math().sufficientStatistics(x, {0})));
}

void reluLayer(benchmark::State &state) {
  int64_t m = state.range(0), k = state.range(1), n = state.range(2);
  Workload g;
  Value y = g.nn().reluLayer(g.input({m, k}), init::heNormal({k, n}, 1));
  g.time(state, g.compile({y}));
  state.counters["flops"] = {static_cast<double>(2 * m * k * n),
                             benchmark::Counter::kIsIterationInvariantRate};
}

void trainingStep(benchmark::State &state) {
  Workload g;
  Value x = g.input({state.range(0), 784}), y = g.input({state.range(0), 10});
  Value hidden = g.nn().reluLayer(x, g.var("hidden", init::heNormal({784, 256}, 1)));
  Value scores = g.mmul(hidden, g.var("output", init::xavierNormal({256, 10}, 2)));
  Trainer trainer = g.trainer(g.loss().hingeLoss(y, scores), Updater::sgd());
  g.time(state, [&](const auto &views) { return trainer.step(views); });
}

void compileLossAndGradient(benchmark::State &state) {
  setenv("SDFUSE_NO_CACHE", "1", /*replace=*/1);
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(Workload().hingeWithGradient(256, 100));
}

} // namespace

BENCHMARK(trivialCall);
BENCHMARK(cachedExecOp);
BENCHMARK(hingeLossAndGradient)
    ->Args({32, 10})
    ->Args({256, 1024})
    ->Args({4096, 4096})
    ->UseRealTime();
BENCHMARK(sufficientStatistics)->Args({64, 32})->Args({1024, 256})->UseRealTime();
BENCHMARK(reluLayer)
    ->Args({1, 784, 256})
    ->Args({64, 784, 256})
    ->Args({1024, 1024, 1024})
    ->UseRealTime();
BENCHMARK(trainingStep)->Arg(128)->UseRealTime();
BENCHMARK(compileLossAndGradient)->Unit(benchmark::kMillisecond);
