// What stands behind a Graph and its Values: a block of named ops that only ever grows.

#pragma once

#include "jit/call/Stored.h"
#include "jit/runtime/Fork.h"
#include "jit/runtime/SharedMutex.h"
#include "jit/training/TrainingRun.h"

#include "sdfuse/Value.h"

#include "mlir/IR/Block.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringMap.h"

#include <any>

namespace sdfuse {

class OpGroup;

namespace sd {
class KnownValues;
} // namespace sd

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
  /// A ranked tensor, or, until a call, an unranked one or `none`.
  mlir::Value value;
  /// Null for a result. A placeholder's is its default, if it has one, and never changes.
  std::shared_ptr<Stored> contents;
  /// No user has seen the name, so it makes way for anyone who wants it.
  bool isAnonymous = false;

  TensorInfo info() const;
};

/// Every method but `open`, `of` and the handles' needs the lock that `open` takes. A method that
/// adds a node takes an empty name to mean an anonymous one.
class GraphState : public std::enable_shared_from_this<GraphState> {
public:
  GraphState();
  ~GraphState();
  /// An empty graph that can share this one's stored arrays.
  std::shared_ptr<GraphState> createSibling() const;

  /// A thread that needs `contentsMutex` too takes that first.
  [[nodiscard]] auto open() { return std::unique_lock(mutex); }

  /// Refuses an absent value.
  static GraphState &of(const Value &value);
  static GraphState &of(const OpGroup &graph);
  Value handle(NodeId id) { return {shared_from_this(), id}; }
  std::vector<Value> handles(llvm::ArrayRef<NodeId> ids);

  const std::vector<Node> &nodes() const { return allNodes; }
  /// The node that a value or a name refers to. Refuses anything else.
  NodeId find(const Operand &operand) const;
  std::vector<NodeId> find(const Operands &operands) const;
  /// Every value of the block has a node, but for the `sd.constant`s that hold an op's numbers.
  std::optional<NodeId> nodeOf(mlir::Value value) const;
  /// For a value that has one.
  NodeId nodeAt(mlir::Value value) const { return byValue.at(value); }

  /// Without a shape, of unknown rank.
  NodeId addPlaceholder(std::string_view name, DType dtype, const std::optional<Shape> &shape);
  void setDefault(NodeId placeholder, Array contents);
  /// Adds a variable, a state or a constant. The array is moved, not copied.
  NodeId addStored(NodeKind kind, std::string_view name, Array contents);
  NodeId addStored(NodeKind kind, std::string_view name, std::shared_ptr<Stored> contents);
  /// A constant whose elements ops can see, whatever their number.
  NodeId addInlineConstant(std::string_view name, Array contents);
  void makeTrainable(NodeId constant);
  /// Adds a node for each result of `op`, which is in the block. They are named after `stem`.
  std::vector<NodeId> addResults(mlir::Operation *op, llvm::StringRef stem);
  void rename(NodeId id, std::string_view name);
  /// `stem`, or `stem_1`, `stem_2` and so on.
  std::string freshName(llvm::StringRef stem);

  /// The state that holds `stepCount`.
  NodeId stepCounter();

  /// Runs `change`, and removes the ops and nodes that it added if it throws.
  void atomically(llvm::function_ref<void()> change);
  /// Runs `use`, and removes the ops and nodes that it added.
  void temporarily(llvm::function_ref<void()> use);

  mlir::MLIRContext *context() const { return ownedContext.get(); }
  mlir::Block &body() { return block; }
  /// Appends to the block.
  mlir::ImplicitLocOpBuilder builder();
  sd::KnownValues &knownValues() { return *known; }

  /// Guards the contents of all variables and states, and may outlive the graph.
  std::shared_ptr<runtime::SharedMutex> contentsMutex = std::make_shared<runtime::SharedMutex>();
  /// The number of training steps taken on this graph, as an int64 scalar.
  std::shared_ptr<Stored> stepCount = std::make_shared<Stored>(Array::scalar<int64_t>(0));
  /// The random ops that were given no seed have 0, -1, -2 and so on.
  int64_t seedsGiven = 0;
  /// While this is set, what cannot be resolved throws instead of being deferred, and the results
  /// of ops are anonymous.
  bool isResolving = false;

  /// As `Graph`'s methods of these names describe them.
  std::vector<NodeId> outputs, losses, features, labels;
  std::optional<TrainingRun> training;
  /// What only the format that the graph came from understands. It must hold no `Value`.
  std::any origin;

private:
  struct Checkpoint {
    size_t numNodes;
    unsigned numArguments;
    mlir::Operation *lastOp;
  };

  /// Refuses a change if MLIR might run out of memory for it.
  void checkHeadroom() const;
  Checkpoint checkpoint();
  void rollBack(const Checkpoint &to);
  /// Refuses one more node of that name, if it must be refused.
  void makeRoom(std::string_view name);
  NodeId addNode(Node node, llvm::StringRef stem);
  void setName(NodeId id, std::string_view name);
  /// Frees a name that an anonymous node has, and refuses any other that is taken.
  void claim(std::string_view name);
  mlir::Value addArgument(mlir::Type type);

  runtime::ForkSafeMutex<std::recursive_mutex> mutex;
  std::unique_ptr<mlir::MLIRContext> ownedContext;
  mlir::Block block;
  std::unique_ptr<sd::KnownValues> known;
  std::vector<Node> allNodes;
  llvm::DenseMap<mlir::Value, NodeId> byValue;
  llvm::StringMap<NodeId> byName;
  llvm::StringMap<unsigned> namesFromStem;
  unsigned numSymbols = 0;
  std::optional<NodeId> steps;
};

/// Refuses an empty name.
std::string_view requireName(std::string_view name);

} // namespace sdfuse
