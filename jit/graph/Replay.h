// Adds the ops of another block to a graph, typing each anew. The block may be in another context.

#pragma once

#include "jit/graph/GraphState.h"

namespace sdfuse {

/// The caller holds the graph's lock.
class Replay {
public:
  explicit Replay(GraphState &graph) : graph(graph) {}

  void map(mlir::Value original, NodeId copy) { copies[original] = copy; }
  NodeId copyOf(mlir::Value original) const;

  /// `op` is a valid named op, `sd.constant`, `sd.grad` or `sd.deferred`. Its first results get
  /// `names`, and those with none or an empty one are anonymous.
  void copy(mlir::Operation *op, llvm::ArrayRef<std::string> names);

private:
  std::vector<NodeId> add(mlir::Operation *op, llvm::ArrayRef<std::string> names);
  mlir::DictionaryAttr inOurContext(mlir::DictionaryAttr attributes);

  GraphState &graph;
  llvm::DenseMap<mlir::Value, NodeId> copies;
  llvm::DenseMap<mlir::Attribute, mlir::Attribute> transferred;
};

} // namespace sdfuse
