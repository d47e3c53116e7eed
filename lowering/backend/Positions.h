// Reading the positions that `sd.read` and `sd.add_to` use.

#pragma once

#include "dialect/Structure.h"
#include "lowering/backend/Index.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace sdfuse::sd {

struct IndexTerm {
  mlir::Value value;
  int64_t factor;
};

/// `index` as a sum of multiples, as far as the arithmetic in a stage's `body` makes it one.
llvm::SmallVector<IndexTerm> indexTermsOf(mlir::Value index, mlir::Block &body);

/// An index that is linear in the loops of a stage.
struct LinearIndex {
  Index offset;
  /// For each loop.
  llvm::SmallVector<int64_t> steps;
};

/// Fails if `index` depends on data, or on a division. `builder` points outside the stage.
std::optional<LinearIndex> asLinearIndex(Emitter &builder, mlir::linalg::LinalgOp stage,
                                         mlir::Value index);

/// The `sd.add_to` of a spread or a scan, or else null.
AddToOp additionOf(mlir::linalg::LinalgOp stage);

/// In a scan, the sum of the element before and the next term, or else null.
mlir::Operation *runningSumOf(AddToOp addition);

/// Erases the kernel that clears the buffer of `addition`, for a schedule that writes all of it.
void eraseClearing(AddToOp addition);

} // namespace sdfuse::sd
