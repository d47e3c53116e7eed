// Computes small tensors at compile time, in terms of the function's symbols.

#pragma once

#include "dialect/Primitives.h"

#include <variant>

namespace sdfuse::sd {

/// Bounds the numbers that become extents, so that their sums cannot overflow.
inline constexpr int64_t largestExtent = int64_t{1} << 48;

/// An integer or a bool is an extent. A float is a double, unless it is symbolic, and so whole.
using Element = std::variant<Extent, double>;

/// The elements of a tensor, in row-major order.
struct Known {
  llvm::SmallVector<Element, 4> elements;
  /// The elements are right in the calls where none of these is negative.
  llvm::SmallVector<Extent, 0> assumptions;
};

/// Whether `evaluate` handles `op`, given operands that are not symbolic.
bool canEvaluate(mlir::Operation *op);

/// The result of a primitive that `canEvaluate`, whose shapes are static. Fails where no extent can
/// express an element. A comparison that the symbols' signs do not settle comes out as it would for
/// extents of a usual size, and that becomes an assumption.
std::optional<Known> evaluate(mlir::Operation *op, llvm::ArrayRef<const Known *> operands);

} // namespace sdfuse::sd
