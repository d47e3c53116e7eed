// The plan of a kernel: which loops it has, and which members run together in one pass over a tile.

#pragma once

#include "lowering/fusion/Nest.h"

namespace sdfuse::sd {

/// Merges each pair of loops that every tensor in memory has as neighbouring axes, or not at all.
/// The outer loop takes the product of the extents, and no member has the inner one any more.
void collapseLoops(Nest &nest, llvm::ArrayRef<mlir::Value> results);

/// Members with the same loops, none of which needs another's finished reduction.
struct KernelStage {
  LoopSet loops;
  /// The members whose values a later stage or the kernel's caller needs.
  llvm::SmallVector<const Member *> outputs;
};

/// In an order in which they can run. A member that is no stage's output is computed in each stage
/// that reads it.
llvm::SmallVector<KernelStage> planStages(const Nest &nest, llvm::ArrayRef<mlir::Value> results);

} // namespace sdfuse::sd
