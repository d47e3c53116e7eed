// How a contraction is cut into tiles, and which of its operands are packed.
//
// A register block of C is some rows by a panel of a few vectors. A strip of A stays in the first
// cache while it meets each panel of a block of B, which stays in the second.

#pragma once

#include "lowering/cpu/tile/ProductForm.h"

namespace sdfuse::sd::cpu {

struct ProductPlan : ProductForm {
  ProductPlan(const TiledKernel &kernel, mlir::linalg::ContractOp product, Emitter &builder,
              const CpuTarget &target);

  /// Of each loop.
  llvm::SmallVector<int64_t> tileSizes;
  /// Each tile takes one block of the sum, and gives a partial result.
  bool tilesSum;
  bool packsA, packsB;
  /// A is packed with each row along the sum, as opposed to each column along the rows.
  bool packsRowsOfA;
  /// B is constant, so it is packed once for all calls.
  bool prepacksB;

  int64_t capacity(unsigned loop) const {
    return std::min(tileSizes[loop], extents[loop].valueOr(tileSizes[loop]));
  }
  int64_t capacity(llvm::ArrayRef<unsigned> loops) const;
  /// The capacity of each loop, but with the whole sum.
  llvm::SmallVector<int64_t> spans() const;
  /// Those of `loops` along which a tile spans more than one element.
  llvm::SmallVector<unsigned> spanned(llvm::ArrayRef<unsigned> loops) const;
  /// The numbers of points of `group` that can be left over after a tile's whole blocks. Null if
  /// any can.
  std::optional<llvm::SmallVector<int64_t>> remainders(llvm::ArrayRef<unsigned> group,
                                                       int64_t block) const;
  /// The columns that are left over are not known, so B and C are padded to whole panels.
  bool padsColumns() const { return !remainders(n, panel); }
};

} // namespace sdfuse::sd::cpu
