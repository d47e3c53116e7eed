// How a stage's loops are ordered and vectorized. Vectors run along the `column` loop, and the
// `row` loop is the one beside it; any others are plain outer loops.

#pragma once

#include "lowering/cpu/Target.h"
#include "lowering/cpu/vector/Stage.h"

namespace sdfuse::sd::cpu {

enum class Sweep : uint8_t {
  /// Along each row in turn. Reductions of the row stay in registers.
  Along,
  /// Down a strip of columns at a time, so that reductions of the columns stay in registers.
  Down,
  /// Several short rows at a time, laid end to end so that they fill whole vectors.
  Flat,
  /// In square blocks, which are transposed for the inputs that run along the rows' loop.
  Blocks,
};

/// The most terms that one lane adds before they go to memory. 64 copies of 0.1f are off by 6e-7.
inline constexpr int64_t longestRun = 64;

/// Whether `op` expands into tens of instructions.
bool isLongFunction(mlir::Operation *op);

struct Schedule {
  Schedule(const Stage &stage, const CpuTarget &target);

  int64_t lanes;
  /// Absent if the stage is scalar, or has too few loops.
  std::optional<unsigned> column, row;
  llvm::SmallVector<unsigned> outer;
  /// Further loops that `Down` reduces while the sums stay in registers.
  llvm::SmallVector<unsigned> inner;
  Sweep sweep = Sweep::Along;
  /// The vectors in one step along the columns.
  int64_t unroll = 1;
  /// The vectors that a long function works on at once.
  int64_t interleave = 1;
  /// The registers for a reduction of the columns.
  int64_t accumulators = 1;
  /// The rows in one step of `Flat`, or in one pass down a strip.
  int64_t rows = 1;

private:
  /// Takes the row from among the outer loops.
  void chooseSweep(const Stage &stage, const CpuTarget &target);
};

} // namespace sdfuse::sd::cpu
