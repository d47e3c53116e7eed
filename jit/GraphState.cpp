#include "jit/GraphState.h"

#include "dialect/Extent.h"
#include "dialect/Primitives.h"
#include "jit/Compiler.h"
#include "jit/Fail.h"
#include "jit/Nearest.h"
#include "jit/Types.h"

namespace sdfuse {

/// Integers may turn out to be axes or extents, and a single number folds into a kernel. Any other
/// constant stays out of the IR, where it would be copied and hashed.
static bool belongsInIr(const Array &constant) {
  constexpr int64_t maxIntegers = 64;
  return constant.size() <= (isFloat(constant.dtype()) ? 1 : maxIntegers);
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
  return {name, dtypeOf(value.getType()), extentsOf(value.getType())};
}

GraphState::GraphState() : ownedContext(createContext()) {}
GraphState::~GraphState() = default;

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

mlir::Value GraphState::addArgument(mlir::Type type) {
  arguments.push_back(allNodes.size());
  return block.addArgument(type, mlir::UnknownLoc::get(context()));
}

NodeId GraphState::addNode(Node node) {
  NodeId id = allNodes.size();
  std::string name = std::exchange(node.name, {});
  allNodes.push_back(std::move(node));
  rename(id, name);
  return id;
}

NodeId GraphState::addPlaceholder(std::string_view name, DType dtype, const Shape &shape) {
  checkUnused(name);
  checkLimits(name, shape);
  sd::Shape extents;
  for (int64_t extent : shape)
    extents.push_back(extent == dynamic ? sd::Extent::symbol(numSymbols++, context()) : extent);
  mlir::Type type = sd::tensorType(extents, elementType(dtype, context()));
  return addNode({NodeKind::Placeholder, std::string(name), addArgument(type)});
}

NodeId GraphState::addStored(NodeKind kind, std::string_view name, Array contents) {
  checkUnused(name);
  mlir::ImplicitLocOpBuilder appender = builder();
  mlir::Value value =
      kind == NodeKind::Constant && belongsInIr(contents)
          ? sd::ConstantOp::create(appender, toAttribute(contents, context())).getResult()
          : addArgument(plainTensorType(contents.dtype(), contents.shape(), context()));
  return addNode({kind, std::string(name), value, std::make_shared<Stored>(std::move(contents))});
}

std::vector<NodeId> GraphState::addResults(mlir::Operation *op) {
  llvm::StringRef stem = op->getName().stripDialect();
  std::vector<NodeId> ids;
  for (mlir::Value result : op->getResults()) {
    checkLimits(stem, extentsOf(result.getType()));
    ids.push_back(addNode({NodeKind::Result, freshName(stem), result}));
  }
  return ids;
}

void GraphState::checkUnused(std::string_view name) const {
  if (name.empty())
    fail("a value's name must not be empty");
  if (byName.contains(name))
    fail("the graph already has a value named '{0}'", name);
}

void GraphState::rename(NodeId id, std::string_view name) {
  Node &node = allNodes[id];
  if (node.name != name || name.empty())
    checkUnused(name);
  byName.erase(node.name);
  node.name = name;
  byName[name] = id;
  // An op is known by the name of its first result.
  if (auto result = dyn_cast<mlir::OpResult>(node.value); !result || result.getResultNumber() == 0)
    node.value.setLoc(mlir::NameLoc::get(mlir::StringAttr::get(context(), name)));
}

std::string GraphState::freshName(llvm::StringRef stem) {
  std::string name = stem.str();
  while (byName.contains(name))
    name = (stem + "_" + llvm::Twine(++namesFromStem[stem])).str();
  return name;
}

NodeId GraphState::stepCounter() {
  if (!steps)
    steps = addStored(NodeKind::State, freshName("sdfuse/step"), Array::scalar<int64_t>(0));
  return *steps;
}

void GraphState::atomically(llvm::function_ref<void()> change) {
  size_t numNodes = allNodes.size(), numArguments = arguments.size();
  mlir::Operation *lastOp = block.empty() ? nullptr : &block.back();
  try {
    change();
  } catch (...) {
    while (!block.empty() && &block.back() != lastOp)
      block.back().erase();
    for (; arguments.size() > numArguments; arguments.pop_back())
      block.eraseArgument(arguments.size() - 1);
    for (; allNodes.size() > numNodes; allNodes.pop_back())
      byName.erase(allNodes.back().name);
    if (steps >= numNodes)
      steps.reset();
    throw;
  }
}

} // namespace sdfuse
