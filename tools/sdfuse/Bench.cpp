#include "tools/sdfuse/Commands.h"
#include "tools/sdfuse/Messages.h"

#include "sdfuse/Exec.h"
#include "sdfuse/Initializers.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>

namespace sdfuse::command {
namespace {

struct Timing {
  /// In seconds. A function that waits for its inputs compiles during its first call.
  double compile, firstCall, call;
};

double secondsFor(const auto &action) {
  auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Integers are 0, which is a valid index and a valid class.
void makeUpTheRest(NamedArrays &arrays, const std::vector<TensorInfo> &wanted, int64_t batchSize) {
  for (const TensorInfo &info : wanted) {
    if (arrays.contains(info.name) || info.hasDefault || !info.hasRank)
      continue;
    Shape shape = info.shape;
    std::ranges::replace(shape, dynamic, batchSize);
    arrays[info.name] = isFloat(info.dtype) ? init::uniform(shape, 0, 1, arrays.size(), info.dtype)
                                            : Array::zeros(info.dtype, shape);
  }
}

double medianSeconds(const auto &call, double budget) {
  constexpr size_t minSamples = 3;
  // Reading the clock would show in the time of one short call.
  constexpr double shortestSample = 1e-4;
  int repeats = 1;
  auto sample = [&] {
    return secondsFor([&] {
      for (int done = 0; done < repeats; ++done)
        call();
    });
  };
  while (sample() < shortestSample)
    repeats *= 2;
  std::vector<double> samples;
  while (budget > 0 || samples.size() < minSamples)
    budget -= samples.emplace_back(sample());
  std::ranges::sort(samples);
  return samples[samples.size() / 2] / repeats;
}

Timing measure(const Graph &graph, const Request &request, bool fuse, NamedArrays &arrays) {
  CompileOptions options = request.compile;
  options.fuse = fuse;
  std::optional<Function> function;
  double compile = secondsFor([&] {
    function = graph.compile(outputsOf(graph, request), operandsNamed(request.gradients), options);
  });
  if (arrays.empty())
    arrays = readInputs(graph, function->inputs(), request.inputs);
  makeUpTheRest(arrays, function->inputs(), request.batchSize);
  std::vector<ArrayView> inputs = inCallingOrder(arrays, function->inputs());
  auto call = [&] { function->call(inputs); };
  return {compile, secondsFor(call), medianSeconds(call, request.seconds)};
}

void printRow(const char *name, const Timing &timing) {
  std::cout << std::left << std::setw(8) << name << std::right << std::setw(14)
            << timing.compile * 1e3 << std::setw(17) << timing.firstCall * 1e3 << std::setw(14)
            << timing.call * 1e6 << '\n';
}

nlohmann::ordered_json toJson(const Timing &timing) {
  return {{"compile_seconds", timing.compile},
          {"first_call_seconds", timing.firstCall},
          {"call_seconds", timing.call}};
}

} // namespace

void bench(const Graph &graph, const Request &request) {
  // Neither a hit in the disk cache nor LLVM's start should count for one side.
  setenv("SDFUSE_NO_CACHE", "1", /*replace=*/1);
  execOp("neg", {Array::scalar(0.0F)});

  NamedArrays arrays;
  Timing fused = measure(graph, request, /*fuse=*/true, arrays);
  Timing unfused = measure(graph, request, /*fuse=*/false, arrays);
  if (request.asJson) {
    nlohmann::ordered_json report{{"fused", toJson(fused)},
                                  {"unfused", toJson(unfused)},
                                  {"speedup", unfused.call / fused.call}};
    std::cout << report << '\n';
    return;
  }
  for (const auto &[name, array] : arrays)
    std::cout << printable(name) << ": " << toString(array.dtype()) << toString(array.shape())
              << '\n';
  std::cout << std::fixed << std::setprecision(2)
            << "          compile (ms)  first call (ms)     call (us)\n";
  printRow("fused", fused);
  printRow("unfused", unfused);
  std::cout << "fusion makes a call " << unfused.call / fused.call << " times as fast\n";
}

} // namespace sdfuse::command
