// How maps, reductions and rows are dealt to threads.
//
// The shared loops form dimensions, which blocks and threads divide. The threads that have the same
// point of those are a group, and together they sweep each stage's own loops.

#pragma once

#include "lowering/gpu/schedule/Kernel.h"

namespace sdfuse::sd::gpu {

/// A second launch costs about as much as this many steps, each of which waits for memory.
inline constexpr int64_t stepsPerLaunch = 8;

/// Some outputs of a stage, whose own loops can nest in one way.
struct Sweep {
  const Stage *stage;
  llvm::SmallVector<const Output *> outputs;
  /// The own loops that every output keeps, and then the others. Neither is empty.
  llvm::SmallVector<Dimension, 2> own;
};

struct LoopPlan {
  /// At most one is serial. Each output keeps all or none of each one's loops.
  llvm::SmallVector<Dimension> shared;
  std::vector<Sweep> sweeps;
  /// Of all sweeps.
  llvm::SmallVector<const Output *> reductions;
  int64_t threads;

  int64_t numReducing(const Dimension &dimension) const;
  llvm::SmallVector<Index> blocks() const;
};

inline bool keeps(const Output &output, const Dimension &dimension) {
  return (output.place.loops & dimension.mask()).any();
}

inline bool reduces(const Output &output, const Dimension &dimension) {
  return !dimension.loops.empty() && !keeps(output, dimension);
}

LoopPlan planLoops(const Kernel &kernel);

/// Blocks take one step of each shared dimension, but several of the one that most results reduce.
void divideAmongBlocks(LoopPlan &plan, const Kernel &kernel);

/// Deals a tile to `threads`. The spans of both dimensions are set, and are powers of two.
void layOutTile(Dimension &rows, Dimension &columns, int64_t threads, int64_t widestVector);

/// For the stages after a product, on that product's tiles. `tile` is the batch, the rows, and the
/// columns if those are shared.
LoopPlan planEpilogue(const Kernel &kernel, llvm::ArrayRef<const Stage *> stages,
                      llvm::ArrayRef<Dimension> tile, int64_t threads);

} // namespace sdfuse::sd::gpu
