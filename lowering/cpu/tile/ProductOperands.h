// The operands of a contraction's tile as plain matrices, where they are or packed.

#pragma once

#include "lowering/cpu/tile/ProductPlan.h"

namespace sdfuse::sd::cpu {

/// One block of an operand, with its loops of each kind seen as one. The columns of B's panel `p`
/// start `p * panelStride` after the first's.
struct Matrix {
  mlir::Value flat;
  Index offset;
  Index rowStride;
  Index columnStride;
  Index panelStride = 0;

  Strided block(Index start, Index rows, Index columns) const {
    return {flat, offset + start, {rows, columns}, {rowStride, columnStride}};
  }
};

class ProductOperands {
protected:
  ProductOperands(TiledKernel &kernel, mlir::linalg::ContractOp product, Emitter &builder,
                  const CpuTarget &target);

  /// The summed loops that a tile runs through block by block.
  llvm::ArrayRef<unsigned> blockedLoops() const;
  Grid gridOver(llvm::ArrayRef<unsigned> group) const;
  void enter(llvm::ArrayRef<unsigned> group, const Grid::Tile &tile);
  /// The distance between neighbours along `loop` when `group` is seen as one loop.
  int64_t weightIn(llvm::ArrayRef<unsigned> group, unsigned loop) const;
  /// The extent of `group` seen as one loop, in the current ranges.
  Index mergedSize(llvm::ArrayRef<unsigned> group) const;
  /// `matrix` with the axes of `operand`, whose rows and columns are those groups of loops.
  Strided unmerge(const Matrix &matrix, mlir::OpOperand &operand, llvm::ArrayRef<unsigned> rows,
                  llvm::ArrayRef<unsigned> columns) const;
  /// An operand where it is. A tile spans at most one loop of each group.
  Matrix inPlace(mlir::OpOperand &operand, llvm::ArrayRef<unsigned> rows,
                 llvm::ArrayRef<unsigned> columns) const;
  Matrix allocateA();
  /// Returns the tile's rows within `packed`.
  Matrix packA(Matrix packed);
  /// Columns that come from several loops cannot be cut into panels, and stay in whole rows.
  bool hasPanels() const;
  int64_t packedSize() const;
  Matrix packedB(mlir::Value flat, Index block) const;
  /// Padding is multiplied too, and stray subnormals there would be slow.
  void clear(const Matrix &packed);
  void packB(const Matrix &packed);
  void prepackB();
  /// Whether a block of the prepacked B has no infinity or NaN, so that zeros add nothing with it.
  mlir::Value isFinite(Index block);

  TiledKernel &kernel;
  Emitter &builder;
  ProductPlan plan;
  mlir::Type element;
  mlir::Value zero;
  Grid sumGrid;
  Grid columnGrid;
  int64_t paddedColumns;
  mlir::Value prepacked;
  /// The ranges of the product's loops where the builder points.
  llvm::SmallVector<Range> loops;

private:
  /// Sets a block's entry in `timesZero`.
  void multiplyByZero(const Matrix &packed, Index block);
  /// Writes the current ranges of `operand`, computing them if it has a prologue.
  void pack(mlir::OpOperand &operand, const Strided &destination);
  /// Rows a power of two apart would fall into a few sets of the cache.
  int64_t skewed(int64_t elements) const;

  /// For each block of the prepacked B, its sum with zeros: 0 or NaN.
  mlir::Value timesZero;
};

} // namespace sdfuse::sd::cpu
