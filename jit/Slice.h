// The part of a graph that some results need, as a function. The caller holds the graph's lock.

#pragma once

#include "jit/GraphState.h"
#include "jit/Program.h"

namespace sdfuse {

class Slice {
public:
  Slice(GraphState &graph, std::vector<NodeId> results);

  /// The placeholders and then the stored arrays, each in order of creation.
  const std::vector<NodeId> &arguments() const { return argumentNodes; }

  /// The last results are written onto the arguments `updated` instead of being returned.
  std::shared_ptr<const Program> compile(const CompileOptions &options,
                                         llvm::ArrayRef<NodeId> updated = {}) const;
  /// For inputs of static shape. The program lets go of the graph, so it cannot be explained.
  std::shared_ptr<const Program> compileOnce() const;

  std::string print(std::string_view stage, const CompileOptions &options) const;

private:
  Program::Parts programParts() const;
  ObjectCode compileCode(ShapeRef symbols, const CompileOptions &options, Purpose purpose) const;

  /// Calls `use` on a module of the function. `symbols` has a number or -1 for each dynamic extent
  /// of the arguments, or is empty to leave them all dynamic.
  template <typename Use>
  auto withModule(ShapeRef symbols, Use use) const;

  std::shared_ptr<GraphState> graph;
  std::vector<NodeId> results;
  std::vector<NodeId> argumentNodes;
  std::vector<mlir::Operation *> ops;
};

} // namespace sdfuse
