// A contraction seen as a batch of matrix products, and the tiles that blocks take of it.

#pragma once

#include "lowering/gpu/schedule/Kernel.h"
#include "lowering/gpu/schedule/Multiplier.h"

namespace sdfuse::sd::gpu {

/// How a block gets an operand's tile from device memory.
struct OperandPlan {
  /// The prologue, or else the contraction itself.
  const Stage *stage;
  /// What goes into shared memory. For tensor cores, the value before it is widened.
  mlir::Value value;
  /// In the loops of `stage`. One step of the last two is a tile.
  Dimension batch, outer, depth;
  /// Whether neighbouring threads are neighbours along the depth.
  bool alongDepth;

  const Dimension &fastest() const { return alongDepth ? depth : outer; }
  /// Null unless the value is an element of a buffer, or zero where that has none.
  const Place *copiedPlace() const;
};

struct ProductPlan {
  Arithmetic arithmetic;
  /// Whether the tensor cores are driven by `wgmma`.
  bool usesWarpgroups = false;
  TileShape shape;
  /// In the contraction's loops, with their blocks and spans. The columns are what is contiguous in
  /// the result. Several blocks along the depth each give a partial result.
  Dimension batch, rows, columns, depth;
  /// The one that has the rows, then the one that has the columns.
  std::array<OperandPlan, 2> operands;

  /// Of the result's tile in shared memory. The padding spreads a warp's stores over the banks.
  int64_t resultPitch() const { return shape.columns + 8; }
  Index tiles() const { return product({batch.blocks, rows.blocks, columns.blocks}); }
};

/// What dynamic extents are taken to be. Large ones fill the device, whatever the tile.
enum class Guess : uint8_t { Typical, Large };

ProductPlan planProduct(const Kernel &kernel, mlir::linalg::ContractOp product, Guess guess);

} // namespace sdfuse::sd::gpu
