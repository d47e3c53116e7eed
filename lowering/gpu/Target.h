#pragma once

#include <cstdint>

namespace sdfuse::sd {

/// What schedules need to know of a device. The defaults describe an H100.
struct GpuTarget {
  static constexpr int64_t oldestSm = 70;

  /// Ten times the compute capability.
  int64_t sm = 90;
  int64_t multiprocessors = 132;
  /// Whether float32 products may round their operands to TF32, to run on tensor cores.
  bool tf32 = false;

  /// The architecture that the PTX names. The driver compiles it for any later one.
  constexpr int64_t ptxSm() const { return sm >= 90 ? 90 : sm >= 80 ? 80 : sm >= 75 ? 75 : 70; }
  /// Ten times the version of the PTX ISA. A driver for CUDA 11.0 reads 7.0, and one for 11.8 7.8.
  constexpr int64_t ptxVersion() const { return sm >= 90 ? 78 : 70; }
  /// The shared memory that a block may ask for on every device of this generation.
  constexpr int64_t sharedBytes() const { return (sm >= 80 ? 99 : 64) * int64_t{1024}; }
};

} // namespace sdfuse::sd
