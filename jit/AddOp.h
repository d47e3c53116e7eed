// Adds ops to a graph, whose lock the caller holds.

#pragma once

#include "jit/GraphState.h"

namespace sdfuse {

namespace sd {
struct OpInfo;
} // namespace sd

/// By name or alias. Refuses an unknown one.
const sd::OpInfo &opNamed(std::string_view name);

bool isUpdater(const sd::OpInfo &op);

/// Whether the compiler needs the elements of input `index` of `count`.
bool isStaticInput(const sd::OpInfo &op, const Arguments &arguments, size_t index, size_t count);

std::vector<NodeId> addOp(GraphState &graph, const sd::OpInfo &op, const Operands &inputs,
                          const Arguments &arguments);

std::vector<NodeId> addGradients(GraphState &graph, NodeId of, llvm::ArrayRef<NodeId> wrt);

} // namespace sdfuse
