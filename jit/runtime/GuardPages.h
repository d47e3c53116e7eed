// Shows that generated code stays inside its buffers, which no sanitizer can see into.

#pragma once

#include "lowering/cpu/Abi.h"

#include <cstddef>
#include <vector>

namespace sdfuse::runtime {

/// One call of an entry point, and the memory that it may touch.
struct GuardedCall {
  struct Operand {
    /// Of its address, in `words`.
    size_t position;
    size_t bytes;
    bool isResult;
  };

  abi::Entry entry;
  std::vector<abi::Word> words;
  /// The arguments, and then the results.
  std::vector<Operand> operands;
  size_t persistentBytes = 0;
  /// Only then is the persistent memory written.
  bool isPreparation = false;
};

/// Returns `call.entry(&runtime, call.words)`, after rehearsing it twice on copies. In the first
/// rehearsal each operand, the persistent memory, the arena and each worker's scratch ends at an
/// inaccessible page, and in the second it starts at one. What the code should only read is
/// read-only. A stray access therefore ends the process, with SIGSEGV.
///
/// The rehearsals fill fresh memory differently and take the tiles out of order. This throws unless
/// all three runs give the same bits.
int64_t runGuarded(const GuardedCall &call, abi::Runtime &runtime);

} // namespace sdfuse::runtime
