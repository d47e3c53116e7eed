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

  int64_t sumsPerThread() const { return rows * columns / threads; }
};

/// 128 bytes of 16-bit elements.
inline constexpr int64_t swizzledSide = 64;

/// A tile of an operand in shared memory. Its outer axis is the result's rows or columns.
struct OperandTile {
  mlir::Value flat;
  Index offset;
  /// One of them is 1.
  int64_t outerStride, depthStride;
  /// Whether it is in panels of `swizzledSide` squared elements. Each has the strides above, but in
  /// its r-th line the v-th 16 bytes are in place `v ^ r % 8`.
  bool isSwizzled = false;

  Index at(Emitter &builder, Index outer, Index depth) const;
  /// How far `at` moves with these steps. In a swizzled tile they are whole numbers of 8 lines.
  int64_t distance(int64_t outer, int64_t depth) const;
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
  /// Whether `multiply` returns while its tiles are being read. They are free after the next one.
  virtual bool isAsynchronous() const { return false; }
  /// Comes between a thread's writes to a tile and the barrier before its product.
  virtual void publishTiles(Emitter &) const {}
  /// Comes after the last product, before the sums or the tiles are touched.
  virtual void finish(Emitter &) const {}
  virtual void distribute(ThreadBlock &block, llvm::ArrayRef<mlir::Value> sums,
                          Receiver receive) const = 0;
};

/// Each of `usualThreads` keeps a block of the result in registers.
std::unique_ptr<Multiplier> createPlainMultiplier(TileShape shape, mlir::Type element);
/// Each warp keeps a block of at least 16 by 16.
std::unique_ptr<Multiplier> createTensorCoreMultiplier(TileShape shape, Arithmetic arithmetic,
                                                       const GpuTarget &target);

/// On an sm_90. Each four warps keep 64 rows, and the depth is `swizzledSide`.
std::unique_ptr<Multiplier> createWarpgroupMultiplier(TileShape shape, Arithmetic arithmetic);

/// `distribute` for a warp that has `height` by `width` elements, in blocks of 16 by 8, as both
/// kinds of tensor core instruction leave them.
void distributeFragments(ThreadBlock &block, Index top, Index left, int64_t height, int64_t width,
                         llvm::ArrayRef<mlir::Value> sums, Multiplier::Receiver receive);

} // namespace sdfuse::sd::gpu
