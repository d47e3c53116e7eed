// Brings the tiles of a product's operand into a ring of slots in shared memory.

#pragma once

#include "lowering/gpu/schedule/Batch.h"
#include "lowering/gpu/schedule/ProductPlan.h"

namespace sdfuse::sd::gpu {

/// A tile comes in two halves, between which the block multiplies another. A plain copy goes
/// straight to shared memory, by `cp.async`. Anything else waits in registers.
class Feeder {
public:
  Feeder(const OperandPlan &operand, const Multiplier &multiplier, const GpuTarget &target);

  bool isAsynchronous() const { return copiesAsynchronously; }
  int64_t bytesPerSlot() const;

  /// `start` is that of the block's rows or columns.
  void begin(ThreadBlock &block, int64_t slots, Index batchOrdinal, Index start);
  OperandTile tileIn(Index slot) const;
  /// Starts on the tile at `depth`. Any part of it that is past the end of the sum is zero.
  void fetch(Index depth, Index slot);
  /// Finishes the last `fetch`, unless that is asynchronous.
  void deposit();

private:
  /// Calls `body` for each vector of the thread, with its position in the slot.
  void forEachVector(llvm::function_ref<void(Batch::Point, Index)> body);

  const OperandPlan &operand;
  OperandTile layout;
  int64_t elementsPerSlot;
  bool copiesAsynchronously;

  ThreadBlock *block = nullptr;
  Coordinates example, outer;
  std::optional<Batch> pending;
  Index pendingSlot;
};

} // namespace sdfuse::sd::gpu
