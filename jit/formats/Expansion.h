#pragma once

#include "jit/support/Fail.h"

#include "llvm/Support/MathExtras.h"

namespace sdfuse {

/// Counts what a file spells out once and stands for many times, so that a small file cannot fill
/// the memory. `what` is a plural, for the message.
class Expansion {
public:
  /// The limit is this many times the file's size, and an allowance.
  static constexpr uint64_t maxFactor = 16, usualAllowance = uint64_t{16} << 20;
  /// For what is there so that a small file can say much, such as one number for a whole array.
  static constexpr uint64_t largeAllowance = uint64_t{1} << 30;

  Expansion(const char *what, uint64_t fileBytes, uint64_t allowance = usualAllowance)
      : what(what), limit(allowance) {
    addFile(fileBytes);
  }

  /// Raises the limit for one more file that is read.
  void addFile(uint64_t bytes) { limit = llvm::SaturatingMultiplyAdd(bytes, maxFactor, limit); }

  void add(uint64_t bytes) {
    total = llvm::SaturatingAdd(total, bytes);
    if (total > limit)
      fail("{0} expand to more than {1} bytes, the limit for a file of its size", what, limit);
  }

private:
  const char *what;
  uint64_t limit, total = 0;
};

} // namespace sdfuse
