// Turns the inputs that a user gives an op into values of a graph, whose lock the caller holds.

#pragma once

#include "jit/graph/AddOp.h"

namespace sdfuse {

/// Null for an input that is left out. A number becomes a constant of its neighbours' dtype.
llvm::SmallVector<mlir::Value> resolveInputs(GraphState &graph, const sd::OpInfo &op,
                                             const Operands &inputs, const Arguments &arguments);

/// For an op that waits. A number is absent too, since its dtype is not known yet.
std::vector<Value> resolveTensorInputs(GraphState &graph, const Operands &inputs);

} // namespace sdfuse
