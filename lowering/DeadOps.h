#pragma once

#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace sdfuse::sd {

/// In one sweep, which is far quicker than canonicalizing. It leaves ops that have regions.
inline void eraseDeadOps(mlir::Operation *root) {
  root->walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>([](mlir::Operation *op) {
    if (op->getNumRegions() == 0 && mlir::isOpTriviallyDead(op))
      op->erase();
  });
}

} // namespace sdfuse::sd
