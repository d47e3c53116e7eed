// Block sizes for a contraction, seen as a batch of products C[m, n] += A[m, k] * B[k, n].
//
// A register block of C is some rows by a panel of a few vectors. A strip of A stays in the first
// cache while it meets each panel of a block of B, which stays in the second.

#pragma once

#include "lowering/cpu/Target.h"
#include "lowering/cpu/tile/TiledKernel.h"

namespace sdfuse::sd::cpu {

struct ProductPlan {
  ProductPlan(const TiledKernel &kernel, mlir::linalg::ContractOp product, const CpuTarget &target);

  /// A is broadcast one element at a time, and B is loaded in vectors.
  mlir::OpOperand *a, *b, *c;
  /// The product's loops of each kind, the innermost last.
  llvm::SmallVector<unsigned> batch, m, n, k;
  /// Of each loop.
  llvm::SmallVector<Index> extents;
  llvm::SmallVector<int64_t> tileSizes;

  int64_t lanes;
  /// The register block.
  int64_t rows, panel;

  /// Each tile takes one block of the sum, and gives a partial result.
  bool tilesSum;
  bool packsA, packsB;
  /// B is constant, so it is packed once for all calls.
  bool prepacksB;

  int64_t capacity(unsigned loop) const {
    return std::min(tileSizes[loop], extents[loop].valueOr(tileSizes[loop]));
  }
  int64_t capacity(llvm::ArrayRef<unsigned> loops) const;
  /// Those of `loops` along which a tile spans more than one element.
  llvm::SmallVector<unsigned> spanned(llvm::ArrayRef<unsigned> loops) const;
};

} // namespace sdfuse::sd::cpu
