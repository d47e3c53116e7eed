// Spreads the tiles of a launch over the process's threads.

#pragma once

#include "lowering/cpu/Abi.h"

#include <cstddef>

namespace sdfuse::runtime {

struct Launch {
  abi::Kernel kernel;
  const abi::Word *arguments;
  int64_t tiles;
  int64_t cycles;
  /// The first worker's scratch.
  std::byte *scratch;
  /// The further workers' scratch, each `scratchBytes` after the one before.
  std::byte *furtherScratch;
  int64_t scratchBytes;
};

/// The pool's threads and the caller, but at most `limit` unless that is 0.
int usableThreads(int limit);

void runOnCaller(const Launch &launch);

/// Uses at most `workers` threads, and only the caller while another launch has the pool.
void runOnWorkers(const Launch &launch, int workers);

} // namespace sdfuse::runtime
