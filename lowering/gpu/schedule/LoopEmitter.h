// Emits the code of a `LoopPlan`.

#pragma once

#include "lowering/gpu/schedule/Batch.h"
#include "lowering/gpu/schedule/Handovers.h"

namespace sdfuse::sd::gpu {

class LoopEmitter {
public:
  /// Comes before the launch, since it allocates partial results and large temporaries. Other
  /// temporaries may take `spareSharedBytes`.
  LoopEmitter(Kernel &kernel, LoopPlan plan, int64_t spareSharedBytes);

  const LoopPlan &getPlan() const { return plan; }
  /// Has the stages find `buffer` in `view`.
  void place(mlir::Value buffer, const Strided &view) { placed[buffer] = view; }
  /// `ordinals` number the block along each shared dimension.
  void emit(ThreadBlock &block, llvm::ArrayRef<Index> ordinals);
  /// Comes after the launch. Returns the kernels that combine partial results.
  Sequels finish();

private:
  /// A reduction under way. It has one value of `totals` for each point that it keeps.
  struct Accumulator {
    const Sweep *sweep;
    const Output *output;
    size_t begin, count;
  };
  using Nest = llvm::SmallVector<Coordinates>;

  void allocatePartials(const Output &output);
  void allocateTemporary(const Place &place, int64_t &spareSharedBytes);
  void placePartials(llvm::ArrayRef<Index> ordinals);
  void placeSharedTemporaries(llvm::ArrayRef<Index> starts);
  Place current(const Place &place) const;

  /// Whether an output sums over the serial shared dimension, in registers.
  bool isCarried(const Sweep &sweep, const Output &output) const;
  mlir::Type accumulatorType(const Sweep &sweep, const Output &output) const;
  void open(const Sweep &sweep, const Output &output);
  /// Finishes the accumulators from position `first` on, and stores their results.
  void closeFrom(size_t first, const Nest &nest);
  void accumulate(const Accumulator &accumulator, Batch &batch);
  void deliver(const Sweep &sweep, const Output &output, Batch &batch,
               llvm::ArrayRef<mlir::Value> values);

  void emitStep(const Nest &shared);
  /// `nest` has the shared dimensions, and the own ones that have a loop already.
  void emitSweep(const Sweep &sweep, Nest nest);
  void emitBatch(const Sweep &sweep, const Nest &nest);
  bool needsBarrierBeforeStores(const Sweep &sweep) const;
  /// The bits of a thread's id that decide which elements of `output` it has.
  int64_t keptBits(const Sweep &sweep, const Output &output) const;

  Kernel &kernel;
  Emitter &b;
  LoopPlan plan;
  Handovers handovers;
  ThreadBlock *block = nullptr;
  /// Null if every block takes one step.
  const Dimension *serial = nullptr;
  mlir::Value isFirstStep;

  llvm::MapVector<const Output *, Strided> partials;
  /// Those in shared memory, each with its number of elements.
  llvm::SmallVector<std::pair<const Place *, int64_t>> sharedTemporaries;
  llvm::DenseMap<mlir::Value, Strided> placed;
  llvm::SmallVector<Accumulator> accumulators;
  Carried totals;
};

} // namespace sdfuse::sd::gpu
