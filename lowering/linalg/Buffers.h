// Following buffers through their views.

#pragma once

#include "mlir/IR/Operation.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace sdfuse::sd {

/// The allocation, argument or global that `buffer` is a view of.
inline mlir::Value rootBuffer(mlir::Value buffer) {
  while (auto view = buffer.getDefiningOp<mlir::ViewLikeOpInterface>())
    buffer = view.getViewSource();
  return buffer;
}

/// Visits each use of `buffer` and of its views, other than to make a view.
inline void forEachUse(mlir::Value buffer, llvm::function_ref<void(mlir::OpOperand &)> visit) {
  for (mlir::OpOperand &use : buffer.getUses()) {
    if (mlir::isa<mlir::ViewLikeOpInterface>(use.getOwner()))
      forEachUse(use.getOwner()->getResult(0), visit);
    else
      visit(use);
  }
}

} // namespace sdfuse::sd
