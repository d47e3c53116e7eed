// Which loops of a stage the values of its body change with.

#pragma once

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseMap.h"

#include <bitset>

namespace sdfuse::sd {

using LoopMask = std::bitset<64>;

/// A value that it lacks is the same in every iteration.
using Dependence = llvm::DenseMap<mlir::Value, LoopMask>;

/// Extends `dependence` from the arguments of a stage's `body` to all its values. `loops` are those
/// that may run more than once.
void propagateDependence(mlir::Block &body, LoopMask loops, Dependence &dependence);

} // namespace sdfuse::sd
