// The steps of giving every buffer of a function a place.

#pragma once

#include "lowering/backend/Strided.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace sdfuse::sd {

/// Fails, with an error, unless the function returns buffers that it allocates, each once.
mlir::LogicalResult moveResultsToArguments(mlir::func::FuncOp function, Emitter &builder);

/// Moves the arithmetic on extents to the start, where the arena's size needs it, merging repeats
/// so that equal sizes are one value. Returns the first op after it.
mlir::Operation *hoistExtents(mlir::Block &body);

struct Lifetime {
  mlir::Operation *first = nullptr;
  mlir::Operation *last = nullptr;
};

Lifetime lifetimeOf(mlir::memref::AllocOp alloc);

/// Space for buffers whose sizes have the same dynamic factors.
struct Slot {
  llvm::SmallVector<mlir::Value> factors;
  int64_t bytesPerUnit = 0;
  /// The last op that uses its latest buffer.
  mlir::Operation *busyUntil = nullptr;
  llvm::SmallVector<mlir::memref::AllocOp> buffers;
};

Slot slotFor(mlir::memref::AllocOp alloc);

/// Takes the free slot that is closest in size, or else adds one. Returns whether one was free.
bool assignSlot(llvm::SmallVectorImpl<Slot> &slots, mlir::memref::AllocOp alloc, Lifetime life);

/// Slots laid end to end.
class Layout {
public:
  /// The arithmetic goes where `builder` points.
  Layout(Emitter &builder, llvm::ArrayRef<Slot> slots);

  Index bytes() const { return size; }
  /// Replaces the buffers with views of `memory`.
  void placeIn(Emitter &builder, mlir::Value memory) const;

private:
  llvm::SmallVector<std::pair<mlir::memref::AllocOp, Index>> offsets;
  Index size = 0;
};

} // namespace sdfuse::sd
