// Adds ops to a graph, whose lock the caller holds.

#pragma once

#include "jit/graph/GraphState.h"

namespace sdfuse {

struct Step;

namespace sd {
struct OpInfo;
enum class Role : uint8_t;
} // namespace sd

/// By name or alias. Refuses an unknown one.
const sd::OpInfo &opNamed(std::string_view name);

bool isUpdater(const sd::OpInfo &op);

/// Of input `index` of `count`. A surplus one counts as data until the generic form refuses it.
sd::Role roleAt(const sd::OpInfo &op, const Arguments &arguments, size_t index, size_t count);

/// Defers the op if it must wait, unless the graph `isResolving`.
std::vector<NodeId> addOp(GraphState &graph, const sd::OpInfo &op, const Operands &inputs,
                          const Arguments &arguments);

std::vector<NodeId> addGradients(GraphState &graph, NodeId of, llvm::ArrayRef<NodeId> wrt);

/// Adds an `sd.deferred` that holds `step`, whose results have `types`.
std::vector<NodeId> defer(GraphState &graph, const Step &step, llvm::ArrayRef<mlir::Type> types,
                          int64_t seed = 0, llvm::StringRef missing = {});

/// Throws `NotKnownYet` unless the node's rank is known.
void requireType(const Node &node);

/// Throws `NotKnownYet` if a call can supply what the graph's `knownValues` last failed to find.
void throwIfWaitingHelps(GraphState &graph, const std::string &message);

} // namespace sdfuse
