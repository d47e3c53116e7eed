// A copy of the part of a graph that some results need, as a function. The caller holds the graph's
// lock while it makes one.

#pragma once

#include "jit/call/Program.h"
#include "jit/graph/GraphState.h"

#include "mlir/IR/OwningOpRef.h"

namespace sdfuse {

/// The placeholders and stored arrays that `results` depend on, in order of creation.
std::vector<NodeId> sourcesOf(GraphState &graph, llvm::ArrayRef<NodeId> results);

class Slice {
public:
  /// The last results are written onto the arguments `updated` instead of being returned. The
  /// placeholders `leading` come first, whether they are needed or not.
  Slice(GraphState &graph, llvm::ArrayRef<NodeId> results, llvm::ArrayRef<NodeId> updated = {},
        llvm::ArrayRef<NodeId> leading = {});

  GraphState &graph() const { return *source; }
  /// The placeholders and then the stored arrays.
  const std::vector<Node> &arguments() const { return copy->arguments; }
  /// Its arguments are those above.
  mlir::Block &body() const;
  /// All but `recompile` and `run`.
  const Program::Parts &parts() const { return copy->parts; }

  /// Only a specialization of it can be compiled.
  bool isDeferred() const { return copy->isDeferred; }
  /// Names everything in it that we cannot run.
  void refuseWhatIsMissing() const;

  /// Compiles every stored array as a constant from now on.
  void freezeVariables();

  ObjectCode compileCode(ShapeRef symbols, const CompileOptions &options, Purpose purpose) const;
  std::shared_ptr<const Program> compile(const CompileOptions &options) const;
  /// For inputs of static shape. The program lets go of the graph, so it cannot be explained.
  std::shared_ptr<const Program> compileOnce(const CompileOptions &options) const;

  std::string print(std::string_view stage, const CompileOptions &options) const;

private:
  struct Copy {
    mlir::OwningOpRef<mlir::Operation *> function;
    std::vector<Node> arguments;
    Program::Parts parts;
    bool isDeferred = false;
  };

  /// Calls `use` on a module of the function. `symbols` has a number or -1 for each dynamic extent
  /// of the arguments, or is empty to leave them all dynamic.
  template <typename Use>
  auto withModule(ShapeRef symbols, Use use) const;

  /// Owns the context of `copy`.
  std::shared_ptr<GraphState> source;
  std::shared_ptr<Copy> copy;
};

/// The function that `Graph::compile` describes.
Slice sliceFor(GraphState &graph, const Operands &outputs, const Operands &gradients);

} // namespace sdfuse
