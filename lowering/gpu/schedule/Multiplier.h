// The inner loop of a product: the threads of a block multiply tiles that are in shared memory.

#pragma once

#include "lowering/gpu/Target.h"
#include "lowering/gpu/schedule/ThreadBlock.h"

namespace sdfuse::sd::gpu {

/// What the operands are multiplied as.
enum class Arithmetic : uint8_t { Plain, Float16, BFloat16, Tf32 };

/// All are powers of two.
struct TileShape {
  int64_t rows, columns, depth, threads;
};

/// A tile of an operand in shared memory. Its outer axis is the result's rows or columns.
struct OperandTile {
  mlir::Value flat;
  Index offset;
  /// One of them is 1.
  int64_t outerStride, depthStride;

  Index at(Index outer, Index depth) const {
    return offset + outer * outerStride + depth * depthStride;
  }
};

class Multiplier {
public:
  /// Receives neighbouring elements of one row of the result's tile.
  using Receiver = llvm::function_ref<void(Index row, Index column, llvm::ArrayRef<mlir::Value>)>;

  virtual ~Multiplier() = default;

  /// Sets the strides of a tile with `outer` rows or columns, so that reading it meets no bank
  /// conflict. It is contiguous along its depth only if `alongDepth` asks for that.
  virtual OperandTile layOut(int64_t outer, bool alongDepth) const = 0;
  /// Adds the product of two tiles to the thread's part of the result.
  virtual void multiply(ThreadBlock &block, const OperandTile &lhs, const OperandTile &rhs,
                        Carried &sums) const = 0;
  virtual void distribute(ThreadBlock &block, llvm::ArrayRef<mlir::Value> sums,
                          Receiver receive) const = 0;
};

/// Each of `usualThreads` keeps a block of the result in registers.
std::unique_ptr<Multiplier> createPlainMultiplier(TileShape shape, mlir::Type element);
/// Each warp keeps a block of at least 16 by 16.
std::unique_ptr<Multiplier> createTensorCoreMultiplier(TileShape shape, Arithmetic arithmetic,
                                                       const GpuTarget &target);

} // namespace sdfuse::sd::gpu
