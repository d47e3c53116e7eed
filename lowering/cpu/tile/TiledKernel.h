// A bufferized kernel on its way to becoming a launch: what every way of tiling one needs.

#pragma once

#include "lowering/backend/BufferKernel.h"
#include "lowering/cpu/Ops.h"
#include "lowering/cpu/tile/Constants.h"
#include "lowering/cpu/tile/Grid.h"

namespace sdfuse::sd::cpu {

/// A rough cost of one iteration of a vectorized stage.
double cyclesPerElement(mlir::linalg::LinalgOp stage, int64_t vectorBits);

class TiledKernel : public BufferKernel {
public:
  /// If `once`, the kernel runs only before the first call.
  TiledKernel(KernelOp kernel, const Constants &constants, bool once, Emitter &builder)
      : BufferKernel(kernel, builder), constants(constants), runsOnce(once) {}

  /// Whether an operand is the same in every call.
  bool isConstant(mlir::Value operand) const;
  /// Of the whole function.
  int64_t constantBytes() const { return constants.bytes(); }

  /// The estimated work of the stages other than a contraction.
  Index cycles(int64_t vectorBits) const;

  /// The size of the buffers that it reads and writes, each counted once.
  Index bytesMoved() const;
  /// Marks the results that no later stage reads as ones that may bypass the caches.
  void streamResults(Index bytes) { streamedAmong = bytes; }

  /// Has a stage fetch the next tile of one of its inputs.
  void fetchAhead(mlir::OpOperand &input) { fetched.insert(&input); }

  /// Creates a launch before the kernel, and calls `body` with the builder inside it.
  void launch(Index tiles, Index cycles, bool once,
              llvm::function_ref<void(Index tile, Index previous)> body);

  /// Allocates partial results for the reductions that `grid` splits. Comes before the launch.
  void splitReductions(const Grid &grid);
  /// Makes `view` the part of `buffer` that the current tile has.
  void place(mlir::Value buffer, const Strided &view) { placed[buffer] = view; }
  /// If `operand` is the result of a split reduction, places it at this tile's partial result.
  void placePartial(mlir::OpOperand &operand, const Grid &grid, const Grid::Tile &tile,
                    llvm::ArrayRef<Range> loops);
  /// The part of an operand that these ranges of its op's loops touch.
  Strided partOf(mlir::OpOperand &operand, llvm::ArrayRef<Range> loops) const;

  /// Emits `stage` on one tile of the shared loops.
  void emitOnTile(mlir::linalg::LinalgOp stage, const Grid &grid, const Grid::Tile &tile);
  /// Emits `stage` on ranges of all its loops. Its temporaries must be placed.
  void emitOnRanges(mlir::linalg::LinalgOp stage, llvm::ArrayRef<Range> loops);
  void emitFill(mlir::Value scalar, const Strided &view);
  void emitCopy(const Strided &from, const Strided &to);

  /// Erases the kernel. Returns the kernels, not yet tiled, that combine its partial results.
  llvm::SmallVector<KernelOp> finish();

private:
  struct SplitReduction {
    /// The shared loops that it reduces and that have more than one tile.
    llvm::SmallVector<unsigned> splitLoops;
    /// The tiles of those loops, then the result's axes.
    Strided partials;
  };

  void placeTemporary(mlir::OpOperand &operand, const Grid &grid, llvm::ArrayRef<Range> loops);
  bool isWriteOnly(mlir::OpOperand &operand) const;

  const Constants &constants;
  bool runsOnce;
  llvm::DenseMap<mlir::Value, Strided> placed;
  llvm::MapVector<mlir::Value, SplitReduction> splits;
  std::optional<Index> streamedAmong;
  llvm::DenseSet<mlir::OpOperand *> fetched;
};

} // namespace sdfuse::sd::cpu
