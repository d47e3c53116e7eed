// Which way a contraction's vectors run, and the shape of its register block. The contraction is
// seen as a batch of products C[m, n] += A[m, k] * B[k, n].

#pragma once

#include "lowering/cpu/Target.h"
#include "lowering/cpu/tile/Windows.h"

namespace sdfuse::sd::cpu {

struct ProductForm {
  mlir::OpOperand *a, *b, *c;
  /// The product's loops of each kind, the innermost last.
  llvm::SmallVector<unsigned> batch, m, n, k;
  /// Of each loop.
  llvm::SmallVector<Index> extents;

  /// Vectors run along the sum. Otherwise they run along B's columns, and A is broadcast one
  /// element at a time.
  bool takesDots = false;
  int64_t lanes;
  /// The register block.
  int64_t rows = 0, panel = 0;

  /// Whether each operand is cheapest to read along the way that the registers need it.
  bool aRunsAlongSum = false, bRunsAlongVectors = false;
  /// Set if A is read through its windows. Each strip then lies within the innermost loop of `m`.
  std::optional<Windows> windows;
  /// B is the same in every call, and has no batch.
  bool bIsConstant = false;
  /// Lines of windows leave out the steps of the outermost summed loop that meet only padding.
  bool skipsPadding = false;

  int64_t typicalVolume(llvm::ArrayRef<unsigned> loops) const;
  bool isStatic(llvm::ArrayRef<unsigned> loops) const;
  /// Whether so few strips meet each element of B that copying it would not pay.
  bool bIsLittleUsed() const { return typicalVolume(m) <= 2 * rows; }
  /// The size of a matrix with these loops.
  double vectorsIn(llvm::ArrayRef<unsigned> outer, llvm::ArrayRef<unsigned> inner) const;
  /// The loops of `m` that a strip may span.
  llvm::ArrayRef<unsigned> line() const {
    return llvm::ArrayRef(m).take_back(windows ? 1 : m.size());
  }
  /// Of the register blocks of that many rows of C, with all their columns.
  double cyclesInRegisters(int64_t height) const;
};

/// For each vector of a copy, or else of a transposition.
inline double cyclesToPack(bool keepsOrientation) { return keepsOrientation ? 2 : 5; }

/// The form with the fewest estimated cycles.
ProductForm chooseProductForm(const TiledKernel &kernel, mlir::linalg::ContractOp product,
                              Emitter &builder, const CpuTarget &target);

} // namespace sdfuse::sd::cpu
