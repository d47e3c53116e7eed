#include "jit/runtime/CallRuntime.h"

#include "jit/runtime/Workers.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <chrono>

namespace sdfuse::runtime {

/// Handing work to a spinning thread and back moves a few cache lines, which takes up to a
/// microsecond.
static constexpr int64_t minCyclesPerWorker = 5000;
/// What `Caller::willBlock` means by a few microseconds.
static constexpr int64_t briefCycles = 10000;

CallRuntime::CallRuntime(void *persistent, RunOptions options, Caller &caller)
    : Runtime{.reserve =
                  [](Runtime *self, auto... sizes) {
                    return static_cast<CallRuntime *>(self)->reserveArena(sizes...);
                  },
              .launch =
                  [](Runtime *self, auto... launch) {
                    static_cast<CallRuntime *>(self)->launchKernel(launch...);
                  },
              .persistent = persistent},
      options(options), caller(caller) {}

void *CallRuntime::reserveArena(int64_t arenaBytes, int64_t bytesPerWorker) {
  if (arenaBytes < 0 || bytesPerWorker < 0)
    return nullptr;
  scratchBytes = llvm::alignTo(bytesPerWorker, abi::alignment);
  size_t total = static_cast<size_t>(scratchBytes) + arenaBytes;
  if (options.record)
    options.record->arenaBytes = arenaBytes;
  scratch = smallArena;
  if (total > sizeof smallArena) {
    largeArena = allocateBuffer(total);
    scratch = largeArena.get();
  }
  return scratch ? scratch + scratchBytes : nullptr;
}

int CallRuntime::prepareWorkers(int64_t tiles, int64_t cycles) {
  int64_t worthwhile = std::min(tiles, cycles / minCyclesPerWorker);
  if (worthwhile < 2 || options.maxThreads == 1)
    return 1;
  int allowed = usableThreads(options.maxThreads);
  if (scratchBytes > 0 && !furtherScratch) {
    furtherScratch = allocateBuffer(scratchBytes * (allowed - 1));
    if (!furtherScratch)
      return 1;
  }
  return std::min<int64_t>(worthwhile, allowed);
}

void CallRuntime::launchKernel(abi::Kernel kernel, const abi::Word *arguments, int64_t tiles,
                               int64_t cycles) {
  cyclesSoFar += cycles;
  if (cyclesSoFar >= briefCycles)
    caller.willBlock();
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = options.record ? Clock::now() : Clock::time_point();
  int workers = prepareWorkers(tiles, cycles);
  Launch work{kernel, arguments, tiles, cycles, scratch, furtherScratch.get(), scratchBytes};
  if (workers > 1)
    runOnWorkers(work, workers);
  else
    runOnCaller(work);
  if (options.record)
    options.record->launchSeconds.push_back(
        std::chrono::duration<double>(Clock::now() - start).count());
}

} // namespace sdfuse::runtime
