// A launch under construction: its ids, its shared memory, and the ways in which threads talk.

#pragma once

#include "lowering/gpu/Launch.h"
#include "lowering/gpu/schedule/Dimension.h"

namespace sdfuse::sd::gpu {

/// Where a thread is in one step of a dimension.
struct Coordinates {
  struct Vector {
    /// The first element is at `varying + fixed`. A vector past the end is moved back onto the
    /// last one, so that loads need no guard.
    Index varying;
    int64_t fixed;
    /// Whether it was not moved. Null means true.
    mlir::Value isInside;
  };

  const Dimension *dimension;
  llvm::SmallVector<Vector> vectors;
};

/// While it lives, the builder points inside the launch. Every thread of a block must reach each
/// call of a method that involves others.
class ThreadBlock {
public:
  struct Options {
    int64_t origin;
    /// See `narrowAttrName`.
    bool isNarrow;
    /// See `residentAttrName`.
    int64_t residentBlocks = 1;
  };

  ThreadBlock(Emitter &builder, Index blocks, int64_t threads, Options options);
  ThreadBlock(const ThreadBlock &) = delete;
  ~ThreadBlock();

  Index block() const;
  Index thread() const;
  /// The thread's place among those of `dimension`.
  Index threadIn(const Dimension &dimension) const;
  /// Whether the thread's id has none of `bits`. Null means true.
  mlir::Value isFirstIn(int64_t bits);

  /// For the step that begins at `start`, which is before the end.
  Coordinates locate(const Dimension &dimension, Index start);
  /// Calls `body` with the start of each step that the block at `ordinal` takes.
  void forEachStep(const Dimension &dimension, Index ordinal, Carried &carried,
                   llvm::function_ref<void(Index)> body);

  /// A buffer of rank 1 in shared memory.
  mlir::Value allocateShared(mlir::Type element, int64_t count);
  /// Later buffers take the space of the earlier ones.
  void reuseSharedMemory();
  void barrier();

  /// Combines each value among the threads whose ids differ only in `bits`. All get the result.
  void allReduce(llvm::MutableArrayRef<mlir::Value> values,
                 llvm::ArrayRef<mlir::Operation *> combiners, int64_t bits);
  /// The values of the thread whose id differs in just `bit`.
  llvm::SmallVector<mlir::Value> exchange(llvm::ArrayRef<mlir::Value> values, int64_t bit);

  /// What `allReduce` and `exchange` may allocate.
  static int64_t scratchBytes(int64_t threads);

  Emitter &builder;

private:
  mlir::Value sharedView(mlir::Type element, int64_t count, int64_t offset);
  int64_t reserveShared(int64_t bytes);
  mlir::Value shuffle(mlir::Value value, int64_t bit);
  /// Calls `receive` with each value's position, and its copies from the `senders`.
  void throughSharedMemory(llvm::ArrayRef<mlir::Value> values, llvm::ArrayRef<Index> senders,
                           llvm::function_ref<void(size_t, llvm::ArrayRef<mlir::Value>)> receive);

  LaunchOp launch;
  int64_t threads;
  int64_t sharedBytes = 0, mostSharedBytes = 0;
  std::optional<int64_t> scratchOffset;
};

/// Moves `values.size()` elements in one instruction. Their offset is a multiple of that.
void storeVector(Emitter &builder, llvm::ArrayRef<mlir::Value> values, mlir::Value flat,
                 Index offset);
llvm::SmallVector<mlir::Value> loadVector(Emitter &builder, int64_t count, mlir::Value flat,
                                          Index offset);

} // namespace sdfuse::sd::gpu
