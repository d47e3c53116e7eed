// Rewrites that come before ops are grouped.

#pragma once

#include "mlir/IR/Block.h"

namespace sdfuse::sd {

/// Gives each consumer its own copy of a producer that is cheaper to repeat than to store.
void repeatCheapProducers(mlir::Block &block);

/// Inserts a copy wherever an op needs a tensor in memory and has only a view that moves elements,
/// and wherever a result of the function would otherwise have no buffer of its own.
void insertCopies(mlir::Block &block);

} // namespace sdfuse::sd
