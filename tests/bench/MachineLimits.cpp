// Measures what no engine can beat on this machine, with all its cores.
//
//   machine-limits flops             float32 operations per second, by fused multiply-adds
//   machine-limits bandwidth BYTES   bytes per second, reading that many again and again

#include "jit/runtime/BufferPool.h"
#include "jit/runtime/Processors.h"

#include <algorithm>
#include <barrier>
#include <benchmark/benchmark.h>
#include <chrono>
#include <cstring>
#include <iostream>
#include <numeric>
#include <sched.h>
#include <thread>

namespace {

#if defined(__AVX512F__)
constexpr size_t vectorBytes = 64;
#elif defined(__AVX__)
constexpr size_t vectorBytes = 32;
#else
constexpr size_t vectorBytes = 16;
#endif
using Vector = float __attribute__((vector_size(vectorBytes)));

/// Enough independent sums to hide the latency of each, and few enough for 16 registers.
constexpr size_t chains = 12;

/// New threads may otherwise share a processor for longer than the measurement takes.
void pinTo(int allowedProcessor) {
  cpu_set_t allowed, chosen{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed))
      continue;
    if (seen++ == allowedProcessor)
      CPU_SET(cpu, &chosen);
  }
  sched_setaffinity(0, sizeof chosen, &chosen);
}

/// `prepare` runs on each core and returns a function that does some work and says how much.
double bestRate(int cores, int rounds, auto prepare) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> rates(cores);
  double best = 0;
  std::barrier roundIsOver(
      cores, [&]() noexcept { best = std::max(best, std::reduce(rates.begin(), rates.end())); });
  auto measure = [&](int core) {
    pinTo(core);
    auto work = prepare();
    for (int round = 0; round < rounds; ++round) {
      roundIsOver.arrive_and_wait();
      double done = 0;
      std::chrono::duration<double> elapsed{};
      for (auto start = Clock::now(); elapsed.count() < 0.03; elapsed = Clock::now() - start)
        done += work();
      rates[core] = done / elapsed.count();
    }
    roundIsOver.arrive_and_wait();
  };
  std::vector<std::jthread> threads(cores);
  for (int core = 0; core < cores; ++core)
    threads[core] = std::jthread(measure, core);
  threads.clear();
  return best;
}

void keep(const Vector (&sums)[chains]) {
  Vector total = std::accumulate(sums, sums + chains, Vector{});
  benchmark::DoNotOptimize(total);
}

double multiplyAndAdd() {
  constexpr size_t repeats = 100000;
  Vector factor = Vector{} + 0.5F, sums[chains] = {};
  benchmark::DoNotOptimize(factor);
  for (size_t chain = 0; chain < chains; ++chain)
    sums[chain] += static_cast<float>(chain);
  for (size_t repeat = 0; repeat < repeats; ++repeat)
    for (Vector &sum : sums)
      sum = sum * factor + factor;
  keep(sums);
  return 2.0 * repeats * chains * vectorBytes / sizeof(float);
}

auto readerOf(size_t bytes) {
  size_t count = (bytes / vectorBytes / chains + 1) * chains;
  auto buffer = sdfuse::runtime::allocateBuffer(count * vectorBytes);
  std::memset(buffer.get(), 0, count * vectorBytes);
  return [count, buffer = std::move(buffer)] {
    const auto *vectors = reinterpret_cast<const Vector *>(buffer.get());
    size_t repeats = 100000 / count + 1;
    Vector sums[chains] = {};
    for (size_t repeat = 0; repeat < repeats; ++repeat)
      for (size_t index = 0; index < count; index += chains)
        for (size_t chain = 0; chain < chains; ++chain)
          sums[chain] += vectors[index + chain];
    keep(sums);
    return static_cast<double>(repeats * count * vectorBytes);
  };
}

} // namespace

int main(int argc, char **argv) {
  int cores = sdfuse::runtime::availableProcessors();
  if (argc == 2 && std::string_view(argv[1]) == "flops") {
    std::cout << bestRate(cores, /*rounds=*/40, [] { return multiplyAndAdd; }) << "\n";
  } else if (argc == 3 && std::string_view(argv[1]) == "bandwidth") {
    size_t bytes = std::strtoull(argv[2], nullptr, 10);
    std::cout << bestRate(cores, /*rounds=*/8, [&] { return readerOf(bytes / cores); }) << "\n";
  } else {
    std::cerr << "usage: machine-limits flops | bandwidth BYTES\n";
    return 2;
  }
}
