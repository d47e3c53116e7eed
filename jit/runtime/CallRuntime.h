#pragma once

#include "jit/runtime/BufferPool.h"
#include "lowering/cpu/Abi.h"

#include "sdfuse/Function.h"

namespace sdfuse::runtime {

struct CallRecord {
  std::vector<double> launchSeconds;
  int64_t arenaBytes = 0;
};

struct RunOptions {
  /// 0 for no limit.
  int maxThreads = 0;
  /// If set, each call adds to it.
  CallRecord *record = nullptr;
};

/// The runtime's side of one call. It belongs on the stack, where it also holds a small arena.
class CallRuntime : public abi::Runtime {
public:
  CallRuntime(void *persistent, RunOptions options, Caller &caller);
  CallRuntime(const CallRuntime &) = delete;

private:
  void *reserveArena(int64_t arenaBytes, int64_t bytesPerWorker);
  void launchKernel(abi::Kernel kernel, const abi::Word *arguments, int64_t tiles, int64_t cycles);
  /// How many workers are worth waking and have scratch.
  int prepareWorkers(int64_t tiles, int64_t cycles);

  RunOptions options;
  Caller &caller;
  int64_t cyclesSoFar = 0;
  int64_t scratchBytes = 0;
  std::byte *scratch = nullptr;
  Buffer largeArena;
  Buffer furtherScratch;
  alignas(abi::alignment) std::byte smallArena[size_t{32} << 10];
};

} // namespace sdfuse::runtime
