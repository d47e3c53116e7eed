#pragma once

#include <algorithm>
#include <cstdint>

namespace sdfuse::sd {

/// What schedules need to know of a processor. The defaults describe a common AVX2 core.
struct CpuTarget {
  int64_t vectorBits = 256;
  int64_t vectorRegisters = 16;
  /// Of one core.
  int64_t l1Bytes = int64_t{32} << 10;
  int64_t l2Bytes = int64_t{512} << 10;
  /// Shared by all cores.
  int64_t l3Bytes = int64_t{32} << 20;
  /// Of the machine, not of the process, so that no limit on threads changes the order of a sum.
  int64_t cores = 2;
  /// The x86 processors that have no fused multiply-add may also lack instructions that round to an
  /// integer and that convert float16.
  bool hasFma = true;

  /// Work on more than this finds nothing in cache from the call before. Large processors report
  /// their whole last cache, of which a core reaches only a slice.
  int64_t cachedBytes() const { return std::min(l3Bytes, int64_t{32} << 20); }
};

} // namespace sdfuse::sd
