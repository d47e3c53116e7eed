// The parts of a tensor that indices name: what a gather reads and a scatter writes.

#pragma once

#include "ops/Tensor.h"

namespace sdfuse::sd {

/// Where each element of a tensor of `shape` lies in another, as `load` and `spread` take it.
struct Addresses {
  Tensor gatherFrom(Tensor x) const { return load(x, position, shape, indices); }
  /// Zeros shaped like `x`, plus each of `updates` at its address.
  Tensor addUpLike(Tensor x, Tensor updates) const {
    return spread(assumeShape(updates, shape), position, x.shape(), indices);
  }

  Shape shape;
  llvm::SmallVector<mlir::AffineExpr> position;
  llvm::SmallVector<Tensor> indices;
};

/// The slices of `x` along `axis`. The axes of `indices` take its place.
Addresses addressSlices(Tensor x, int64_t axis, Tensor indices);

/// Checks indices along an axis of the addressed tensor, and returns those to use.
using IndexCheck = llvm::function_ref<Tensor(Tensor indices, int64_t axis)>;

/// The slices of `x` at the tuples that lie along the last axis of `tuples`. The two share their
/// first `batchRank` axes, and a tuple has an index for each of the axes of `x` that come next.
Addresses addressTuples(Tensor x, Tensor tuples, int64_t batchRank, IndexCheck check);

} // namespace sdfuse::sd
