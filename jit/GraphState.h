// What stands behind a Graph and its Values: a block of named ops that only ever grows.

#pragma once

#include "jit/Stored.h"

#include "sdfuse/Function.h"
#include "sdfuse/Value.h"

#include "mlir/IR/Block.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringMap.h"

#include <mutex>
#include <shared_mutex>

namespace sdfuse {

using NodeId = size_t;

enum class NodeKind : uint8_t {
  Placeholder,
  Variable,
  /// Changes as a variable does, but belongs to a trainer or to the graph itself.
  State,
  Constant,
  Result,
};

struct Node {
  NodeKind kind;
  std::string name;
  mlir::Value value;
  /// Null for a placeholder or a result.
  std::shared_ptr<Stored> contents;

  TensorInfo info() const;
};

/// Every method but `open`, `of` and the handles' needs the lock that `open` takes.
class GraphState : public std::enable_shared_from_this<GraphState> {
public:
  GraphState();
  ~GraphState();

  [[nodiscard]] std::unique_lock<std::mutex> open() { return std::unique_lock(mutex); }

  /// Refuses an absent value.
  static GraphState &of(const Value &value);
  Value handle(NodeId id) { return {shared_from_this(), id}; }
  std::vector<Value> handles(llvm::ArrayRef<NodeId> ids);

  const std::vector<Node> &nodes() const { return allNodes; }
  /// The node that a value or a name refers to. Refuses anything else.
  NodeId find(const Operand &operand) const;
  std::vector<NodeId> find(const Operands &operands) const;
  NodeId nodeOf(mlir::BlockArgument argument) const { return arguments[argument.getArgNumber()]; }

  NodeId addPlaceholder(std::string_view name, DType dtype, const Shape &shape);
  /// Adds a variable, a state or a constant.
  NodeId addStored(NodeKind kind, std::string_view name, Array contents);
  /// Adds a node for each result of `op`, which is in the block.
  std::vector<NodeId> addResults(mlir::Operation *op);
  void rename(NodeId id, std::string_view name);
  /// `stem`, or `stem_1`, `stem_2` and so on.
  std::string freshName(llvm::StringRef stem);

  /// The number of training steps taken on this graph, as an int64 scalar.
  NodeId stepCounter();
  /// 0, then 1, and so on: a seed for a random op that was given none.
  int64_t nextSeed() { return seedsGiven++; }

  /// Runs `change`, and removes the ops and nodes that it added if it throws.
  void atomically(llvm::function_ref<void()> change);

  mlir::MLIRContext *context() const { return ownedContext.get(); }
  mlir::Block &body() { return block; }
  /// Appends to the block.
  mlir::ImplicitLocOpBuilder builder();

  /// Guards the contents of all variables and states, and may outlive the graph.
  const std::shared_ptr<std::shared_mutex> contentsMutex = std::make_shared<std::shared_mutex>();

private:
  void checkUnused(std::string_view name) const;
  NodeId addNode(Node node);
  mlir::Value addArgument(mlir::Type type);

  std::mutex mutex;
  std::unique_ptr<mlir::MLIRContext> ownedContext;
  mlir::Block block;
  std::vector<Node> allNodes;
  /// The node of each argument of the block.
  std::vector<NodeId> arguments;
  llvm::StringMap<NodeId> byName;
  llvm::StringMap<unsigned> namesFromStem;
  unsigned numSymbols = 0;
  int64_t seedsGiven = 0;
  std::optional<NodeId> steps;
};

} // namespace sdfuse
