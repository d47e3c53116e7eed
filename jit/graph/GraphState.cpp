#include "jit/graph/GraphState.h"

#include "dialect/Extent.h"
#include "dialect/Primitives.h"
#include "jit/call/Layout.h"
#include "jit/compile/Compiler.h"
#include "jit/compile/Types.h"
#include "jit/runtime/Headroom.h"
#include "jit/support/Fail.h"
#include "jit/support/Nearest.h"
#include "ops/KnownValues.h"

#include "sdfuse/OpGroup.h"

#include "llvm/ADT/ScopeExit.h"

namespace sdfuse {

/// Integers may turn out to be axes or extents, a few floats to be scales of extents, and a single
/// number folds into a kernel. Any other constant stays out of the IR, where it would be copied and
/// hashed.
static bool belongsInIr(const Array &constant) {
  constexpr int64_t maxIntegers = 64, maxScales = 16;
  if (!isFloat(constant.dtype()))
    return constant.size() <= maxIntegers;
  return constant.size() <= (constant.shape().size() == 1 ? maxScales : 1);
}

/// The limits apply to the extents that are known.
static void checkLimits(llvm::StringRef name, Shape shape) {
  std::ranges::replace(shape, dynamic, 1);
  try {
    elementCount(shape);
  } catch (const Error &error) {
    fail("{0}: {1}", name, error.what());
  }
}

TensorInfo Node::info() const {
  mlir::Type type = value.getType();
  bool hasDType = isa<mlir::TensorType>(type), hasRank = isa<mlir::RankedTensorType>(type);
  return {.name = name,
          .dtype = hasDType ? dtypeOf(type) : DType::Float32,
          .shape = hasRank ? extentsOf(type) : Shape(),
          .hasDType = hasDType,
          .hasRank = hasRank,
          .hasDefault = kind == NodeKind::Placeholder && contents};
}

GraphState::GraphState()
    : ownedContext(createContext()), known(std::make_unique<sd::KnownValues>(&block)) {}
GraphState::~GraphState() = default;

std::shared_ptr<GraphState> GraphState::createSibling() const {
  auto sibling = std::make_shared<GraphState>();
  sibling->contentsMutex = contentsMutex;
  sibling->stepCount = stepCount;
  return sibling;
}

GraphState &GraphState::of(const OpGroup &graph) { return *graph.state; }

GraphState &GraphState::of(const Value &value) {
  if (!value)
    fail("the value is absent");
  return *value.graph;
}

std::vector<Value> GraphState::handles(llvm::ArrayRef<NodeId> ids) {
  std::vector<Value> values;
  for (NodeId id : ids)
    values.push_back(handle(id));
  return values;
}

NodeId GraphState::find(const Operand &operand) const {
  if (const auto *value = std::get_if<Value>(&operand.content)) {
    if (value->graph.get() != this)
      fail("the value belongs to another graph");
    return value->index;
  }
  const auto *name = std::get_if<std::string>(&operand.content);
  if (!name)
    fail("expected a value of the graph, or its name");
  auto found = byName.find(*name);
  if (found == byName.end())
    fail("the graph has no value named '{0}'{1}", *name,
         suggestNearest(*name, llvm::map_range(allNodes, std::mem_fn(&Node::name))));
  return found->second;
}

std::vector<NodeId> GraphState::find(const Operands &operands) const {
  std::vector<NodeId> ids;
  for (const Operand &operand : operands)
    ids.push_back(find(operand));
  return ids;
}

mlir::ImplicitLocOpBuilder GraphState::builder() {
  mlir::ImplicitLocOpBuilder appender(mlir::UnknownLoc::get(context()), context());
  appender.setInsertionPointToEnd(&block);
  return appender;
}

std::optional<NodeId> GraphState::nodeOf(mlir::Value value) const {
  auto found = byValue.find(value);
  return found == byValue.end() ? std::nullopt : std::optional(found->second);
}

void GraphState::checkHeadroom() const {
  // The tables of nodes and of names may double, and a compile copies the ops.
  constexpr size_t bytesPerChange = size_t{8} << 20, bytesPerNode = 1024;
  runtime::requireHeadroom(bytesPerChange + allNodes.size() * bytesPerNode, "adding to the graph");
}

mlir::Value GraphState::addArgument(mlir::Type type) {
  checkHeadroom();
  return block.addArgument(type, mlir::UnknownLoc::get(context()));
}

void GraphState::makeRoom(std::string_view name) {
  if (allNodes.size() >= maxNodes)
    fail("the graph is beyond the limit of {0} values", maxNodes);
  if (!name.empty())
    claim(name);
}

NodeId GraphState::addNode(Node node, llvm::StringRef stem) {
  NodeId id = allNodes.size();
  node.isAnonymous |= node.name.empty();
  std::string name = node.name.empty() ? freshName(stem) : std::exchange(node.name, {});
  byValue[node.value] = id;
  allNodes.push_back(std::move(node));
  setName(id, name);
  return id;
}

NodeId GraphState::addPlaceholder(std::string_view name, DType dtype,
                                  const std::optional<Shape> &shape) {
  makeRoom(name);
  mlir::Type type = unrankedType(dtype, context());
  if (shape) {
    checkLimits(name, *shape);
    sd::Shape extents;
    for (int64_t extent : *shape)
      extents.push_back(extent == dynamic ? sd::Extent::symbol(numSymbols++, context()) : extent);
    type = sd::tensorType(extents, elementType(dtype, context()));
  }
  return addNode({NodeKind::Placeholder, std::string(name), addArgument(type)}, "placeholder");
}

void GraphState::setDefault(NodeId placeholder, Array contents) {
  Node &node = allNodes[placeholder];
  if (node.kind != NodeKind::Placeholder)
    fail("'{0}' is no placeholder, so it takes no default", node.name);
  TensorInfo info = node.info();
  if (contents.dtype() != info.dtype || (info.hasRank && !fits(contents.shape(), info.shape)))
    fail("'{0}' is {1}, but its default is {2}", node.name, describeType(info),
         describeType({"", contents.dtype(), contents.shape()}));
  node.contents = std::make_shared<Stored>(std::move(contents));
}

NodeId GraphState::addInlineConstant(std::string_view name, Array contents) {
  makeRoom(name);
  checkHeadroom();
  mlir::ImplicitLocOpBuilder appender = builder();
  return addNode({NodeKind::Constant, std::string(name),
                  sd::ConstantOp::create(appender, toAttribute(contents, context())),
                  std::make_shared<Stored>(std::move(contents))},
                 "constant");
}

NodeId GraphState::addStored(NodeKind kind, std::string_view name, Array contents) {
  if (kind == NodeKind::Constant && belongsInIr(contents))
    return addInlineConstant(name, std::move(contents));
  return addStored(kind, name, std::make_shared<Stored>(std::move(contents)));
}

NodeId GraphState::addStored(NodeKind kind, std::string_view name,
                             std::shared_ptr<Stored> contents) {
  makeRoom(name);
  mlir::Value value = addArgument(plainTensorType(contents->dtype(), contents->shape(), context()));
  return addNode({kind, std::string(name), value, std::move(contents)},
                 kind == NodeKind::Constant ? "constant" : "sdfuse/state");
}

void GraphState::makeTrainable(NodeId constant) {
  Node &node = allNodes[constant];
  node.kind = NodeKind::Variable;
  // Functions that were compiled before have frozen these elements.
  if (node.contents.use_count() > 1)
    node.contents = std::make_shared<Stored>(node.contents->read());
  mlir::Operation *op = node.value.getDefiningOp();
  if (!op)
    return;
  known->clear();
  byValue.erase(node.value);
  node.value = block.addArgument(node.value.getType(), op->getLoc());
  byValue[node.value] = constant;
  op->replaceAllUsesWith(mlir::ValueRange(node.value));
  op->erase();
}

std::vector<NodeId> GraphState::addResults(mlir::Operation *op, llvm::StringRef stem) {
  std::vector<NodeId> ids;
  for (mlir::Value result : op->getResults()) {
    makeRoom("");
    if (isa<mlir::RankedTensorType>(result.getType()))
      checkLimits(stem, extentsOf(result.getType()));
    ids.push_back(addNode({NodeKind::Result, freshName(stem), result, nullptr, isResolving}, stem));
  }
  return ids;
}

void GraphState::claim(std::string_view name) {
  auto found = byName.find(name);
  if (found == byName.end())
    return;
  if (!allNodes[found->second].isAnonymous)
    fail("the graph already has a value named '{0}'", name);
  setName(found->second, freshName(name));
}

void GraphState::setName(NodeId id, std::string_view name) {
  Node &node = allNodes[id];
  byName.erase(node.name);
  node.name = name;
  byName[name] = id;
  // An op is known by the name of its first result.
  if (auto result = dyn_cast<mlir::OpResult>(node.value); !result || result.getResultNumber() == 0)
    node.value.setLoc(mlir::NameLoc::get(mlir::StringAttr::get(context(), name)));
}

void GraphState::rename(NodeId id, std::string_view name) {
  if (allNodes[id].name != requireName(name)) {
    claim(name);
    setName(id, name);
  }
  allNodes[id].isAnonymous = false;
}

std::string GraphState::freshName(llvm::StringRef stem) {
  std::string name = stem.str();
  while (byName.contains(name))
    name = (stem + "_" + llvm::Twine(++namesFromStem[stem])).str();
  return name;
}

NodeId GraphState::stepCounter() {
  if (!steps) {
    steps = addStored(NodeKind::State, "", stepCount);
    setName(*steps, freshName("sdfuse/step"));
  }
  return *steps;
}

GraphState::Checkpoint GraphState::checkpoint() {
  checkHeadroom();
  return {allNodes.size(), block.getNumArguments(), block.empty() ? nullptr : &block.back()};
}

void GraphState::rollBack(const Checkpoint &to) {
  for (; allNodes.size() > to.numNodes; allNodes.pop_back()) {
    byName.erase(allNodes.back().name);
    byValue.erase(allNodes.back().value);
  }
  while (!block.empty() && &block.back() != to.lastOp) {
    // A step that must wait leaves only constants, and forgetting for each would be quadratic.
    if (!isa<sd::ConstantOp>(block.back()))
      known->clear();
    block.back().erase();
  }
  block.eraseArguments(to.numArguments, block.getNumArguments() - to.numArguments);
  if (steps >= to.numNodes)
    steps.reset();
}

void GraphState::atomically(llvm::function_ref<void()> change) {
  llvm::scope_exit undo([this, start = checkpoint()] { rollBack(start); });
  change();
  undo.release();
}

void GraphState::temporarily(llvm::function_ref<void()> use) {
  llvm::scope_exit undo([this, start = checkpoint()] { rollBack(start); });
  use();
}

std::string_view requireName(std::string_view name) {
  if (name.empty())
    fail("a value's name must not be empty");
  return name;
}

} // namespace sdfuse
