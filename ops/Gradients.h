// Reverse-mode differentiation.

#pragma once

#include "ops/Tensor.h"

namespace sdfuse::sd {

/// Builds the gradient of each of `wrt`, given the gradient `incoming[i]` of each `outputs[i]`.
/// Only the ops from `first` to `builder`'s insertion point are differentiated. A null gradient,
/// given or returned, is zero.
Results backpropagate(mlir::ImplicitLocOpBuilder &builder, mlir::Block::iterator first,
                      llvm::ArrayRef<Tensor> outputs, llvm::ArrayRef<Tensor> incoming,
                      llvm::ArrayRef<Tensor> wrt);

} // namespace sdfuse::sd
