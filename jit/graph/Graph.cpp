#include "sdfuse/Graph.h"

#include "dialect/Deferred.h"
#include "dialect/Primitives.h"
#include "jit/call/Callable.h"
#include "jit/call/Layout.h"
#include "jit/compile/Compiler.h"
#include "jit/graph/AddOp.h"
#include "jit/graph/Specialize.h"
#include "jit/support/Fail.h"
#include "jit/training/TrainingStep.h"

namespace sdfuse {

static std::vector<Value> valuesOfKind(GraphState &graph, NodeKind kind) {
  auto lock = graph.open();
  std::vector<Value> values;
  for (auto [id, node] : llvm::enumerate(graph.nodes()))
    if (node.kind == kind && !node.isAnonymous)
      values.push_back(graph.handle(id));
  return values;
}

static std::vector<Value> valuesIn(GraphState &graph, const std::vector<NodeId> &list) {
  auto lock = graph.open();
  return graph.handles(list);
}

static std::vector<NodeId> findPlaceholders(const GraphState &graph, const Operands &operands) {
  std::vector<NodeId> ids = graph.find(operands);
  for (NodeId id : ids)
    if (graph.nodes()[id].kind != NodeKind::Placeholder)
      fail("'{0}' is no placeholder, so it takes no data", graph.nodes()[id].name);
  return ids;
}

static OpSummary summarize(const GraphState &graph, mlir::Operation &op) {
  auto namesOf = [&](mlir::ValueRange values) {
    std::vector<std::string> names;
    for (mlir::Value value : values)
      if (std::optional<NodeId> id = graph.nodeOf(value))
        names.push_back(graph.nodes()[*id].name);
    return names;
  };
  OpSummary summary{op.getName().stripDialect().str(), namesOf(op.getOperands()),
                    namesOf(op.getResults())};
  // An op that stands for any of a file's ops says which one it is.
  if (auto name = op.getAttrOfType<mlir::StringAttr>("op"))
    summary.op = name.str();
  if (auto deferred = dyn_cast<sd::DeferredOp>(op)) {
    summary.missing = deferred.getMissing().value_or("");
    summary.isDeferred = summary.missing.empty();
  }
  return summary;
}

/// A copy, to use once the graph's lock is released: a call takes the two locks in the other order.
static Node nodeOf(GraphState &graph, const Operand &operand) {
  auto lock = graph.open();
  return graph.nodes()[graph.find(operand)];
}

Graph::Graph() : GraphOps(std::make_shared<GraphState>()) {}

Value Graph::placeholder(std::string_view name, DType dtype, const Shape &shape) const {
  auto lock = state->open();
  return state->handle(state->addPlaceholder(requireName(name), dtype, shape));
}

Value Graph::placeholder(std::string_view name, DType dtype) const {
  auto lock = state->open();
  return state->handle(state->addPlaceholder(requireName(name), dtype, std::nullopt));
}

Value Graph::var(std::string_view name, ArrayView initial) const {
  auto lock = state->open();
  return state->handle(state->addStored(NodeKind::Variable, requireName(name), Array(initial)));
}

Value Graph::constant(std::string_view name, ArrayView contents) const {
  auto lock = state->open();
  return state->handle(state->addStored(NodeKind::Constant, requireName(name), Array(contents)));
}

void Graph::setDefault(const Operand &placeholder, ArrayView contents) const {
  auto lock = state->open();
  state->setDefault(state->find(placeholder), Array(contents));
}

void Graph::makeTrainable(const Operands &constants) const {
  auto lock = state->open();
  std::vector<NodeId> ids = state->find(constants);
  for (NodeId id : ids)
    if (const Node &node = state->nodes()[id];
        (node.kind != NodeKind::Constant && node.kind != NodeKind::Variable) ||
        !isFloat(node.contents->dtype()))
      fail("'{0}' is no float constant, so it cannot be made trainable", node.name);
  for (NodeId id : ids)
    if (state->nodes()[id].kind == NodeKind::Constant)
      state->makeTrainable(id);
}

Value Graph::operator[](std::string_view name) const {
  auto lock = state->open();
  return state->handle(state->find(std::string(name)));
}

std::vector<Value> Graph::placeholders() const {
  return valuesOfKind(*state, NodeKind::Placeholder);
}

std::vector<Value> Graph::variables() const { return valuesOfKind(*state, NodeKind::Variable); }

std::vector<Value> Graph::constants() const { return valuesOfKind(*state, NodeKind::Constant); }

std::vector<OpSummary> Graph::ops() const {
  auto lock = state->open();
  std::vector<OpSummary> summaries;
  for (mlir::Operation &op : state->body())
    if (!isa<sd::ConstantOp>(op))
      summaries.push_back(summarize(*state, op));
  return summaries;
}

std::vector<Value> Graph::outputs() const { return valuesIn(*state, state->outputs); }
std::vector<Value> Graph::losses() const { return valuesIn(*state, state->losses); }
std::vector<Value> Graph::features() const { return valuesIn(*state, state->features); }
std::vector<Value> Graph::labels() const { return valuesIn(*state, state->labels); }

void Graph::setOutputs(const Operands &outputs) const {
  auto lock = state->open();
  state->outputs = state->find(outputs);
}

void Graph::setLosses(const Operands &losses) const {
  auto lock = state->open();
  state->losses = state->find(losses);
}

void Graph::setDataMapping(const Operands &features, const Operands &labels) const {
  auto lock = state->open();
  std::tie(state->features, state->labels) =
      std::pair(findPlaceholders(*state, features), findPlaceholders(*state, labels));
}

Array Graph::value(const Operand &variable) const {
  Node node = nodeOf(*state, variable);
  if (!node.contents)
    fail("'{0}' is no variable or constant, so only a compiled function gives its value",
         node.name);
  std::shared_lock lock(*state->contentsMutex);
  return node.contents->read();
}

void Graph::assign(const Operand &variable, ArrayView contents) const {
  Node node = nodeOf(*state, variable);
  if (node.kind != NodeKind::Variable)
    fail("'{0}' is no variable, so it cannot be assigned to", node.name);
  Stored &target = *node.contents;
  if (contents.dtype != target.dtype() || !std::ranges::equal(contents.shape, target.shape()))
    fail("'{0}' is {1} {2}, but was assigned {3} {4}", node.name, toString(target.dtype()),
         toString(target.shape()), toString(contents.dtype), toString(contents.shape));
  checkedBytes(contents);
  std::unique_lock lock(*state->contentsMutex);
  runtime::ForkDelay delay;
  MutableView elements = target.write().mutableView();
  if (addressRange(contents).intersects(addressRange(readOnly(elements))))
    copyElements(Array(contents), elements);
  else
    copyElements(contents, elements);
}

std::vector<Value> Graph::grad(const Operand &of, const Operands &wrt) const {
  auto lock = state->open();
  return state->handles(addGradients(*state, state->find(of), state->find(wrt)));
}

Function Graph::compile(const Operands &outputs, const Operands &gradients,
                        const CompileOptions &options) const {
  auto lock = state->open();
  return Function(std::make_shared<Callable>(sliceFor(*state, outputs, gradients), options));
}

std::string Graph::lower(const Operands &outputs, const Operands &gradients, std::string_view stage,
                         const CompileOptions &options, const Examples &examples) const {
  auto lock = state->open();
  Slice slice = sliceFor(*state, outputs, gradients);
  if (stage == stageNames().front() && examples.empty())
    return slice.print(stage, options);
  lock.unlock();
  return specialize(slice, examples).print(stage, options);
}

Trainer Graph::trainer(const Operand &loss, const std::optional<Updater> &updater,
                       const TrainingOptions &options) const {
  auto lock = state->open();
  return Trainer(buildTrainingStep(*state, loss, updater, options));
}

std::optional<TrainingSetup> Graph::training() const {
  auto lock = state->open();
  if (!state->training)
    return std::nullopt;
  const TrainingRun &run = *state->training;
  TrainingSetup setup{run.updater, run.options, run.state->iteration, run.state->epoch,
                      run.missing};
  setup.options.variables = state->handles(run.variables);
  return setup;
}

std::vector<std::string> stageNames(std::string_view target) { return compilerStages(target); }

} // namespace sdfuse
