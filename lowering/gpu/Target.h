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
  /// Whether the code must do without `wgmma`, which no device after sm_90 has.
  bool portable = false;

  constexpr bool hasWarpgroups() const { return sm == 90 && !portable; }

  /// The architecture that the PTX names. The driver compiles it for any later one.
  constexpr int64_t ptxSm() const { return sm >= 90 ? 90 : sm >= 80 ? 80 : sm >= 75 ? 75 : 70; }
  /// The shared memory that a block may ask for on every device that can run the code.
  constexpr int64_t sharedBytes() const {
    return (hasWarpgroups() ? 227 : sm >= 80 ? 99 : 64) * int64_t{1024};
  }
};

} // namespace sdfuse::sd
