// A bufferized kernel on its way to becoming launches, and the schedules that take it there.

#pragma once

#include "lowering/gpu/Target.h"
#include "lowering/gpu/schedule/Stage.h"
#include "lowering/gpu/schedule/ThreadBlock.h"

namespace sdfuse::sd::gpu {

class Kernel : public BufferKernel {
public:
  Kernel(KernelOp op, Emitter &builder, const GpuTarget &target);

  using BufferKernel::builder;
  KernelOp op() const { return kernel; }
  LoopMask sharedLoops() const { return ~(~LoopMask() << numShared()); }
  /// Of an op of `stages`, or of a prologue.
  const Stage &analysisOf(mlir::linalg::LinalgOp stage) const { return *analyses.at(stage); }
  /// Whether writing `result` may destroy something that the kernel reads.
  bool overwritesAnInput(mlir::Value result) const;
  /// A kernel that has this many blocks leaves no multiprocessor waiting.
  int64_t enoughBlocks() const { return target.multiprocessors * blocksInFlight; }
  /// Keeps `launchOptions.isNarrow` only if an index can count this far.
  void countsUpTo(Index limit);

  const GpuTarget &target;
  ThreadBlock::Options launchOptions;

private:
  void analyze(mlir::linalg::LinalgOp stage);

  llvm::DenseMap<mlir::Operation *, std::unique_ptr<Stage>> analyses;
};

/// Emits a stage that adds up the first axis of `parts`. `axes` maps the stage's other loops to the
/// axes of `total`.
void emitSumOfParts(Emitter &builder, mlir::Value parts, mlir::Value total, mlir::AffineMap axes);

/// Kernels that a schedule leaves to be scheduled in turn.
using Sequels = llvm::SmallVector<KernelOp>;

// Each of these puts launches before the kernel. The caller erases that, unless it is a sequel.

/// Maps, reductions and rows.
Sequels scheduleLoops(Kernel &kernel);
Sequels scheduleProduct(Kernel &kernel, mlir::linalg::ContractOp product);
Sequels scheduleScan(Kernel &kernel, AddToOp addition);
Sequels scheduleScatter(Kernel &kernel, AddToOp addition);

} // namespace sdfuse::sd::gpu
