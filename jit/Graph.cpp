#include "sdfuse/Graph.h"

#include "jit/AddOp.h"
#include "jit/Compiler.h"
#include "jit/Fail.h"
#include "jit/Layout.h"
#include "jit/Slice.h"
#include "jit/TrainingStep.h"

namespace sdfuse {

static Slice sliceFor(GraphState &graph, const Operands &outputs, const Operands &gradients) {
  std::vector<NodeId> results = graph.find(outputs);
  if (results.empty())
    fail("a function needs at least one output");
  llvm::append_range(results, addGradients(graph, results.front(), graph.find(gradients)));
  return {graph, std::move(results)};
}

/// A copy, to use once the graph's lock is released: a call takes the two locks in the other order.
static Node nodeOf(GraphState &graph, const Operand &operand) {
  auto lock = graph.open();
  return graph.nodes()[graph.find(operand)];
}

Graph::Graph() : GraphOps(std::make_shared<GraphState>()) {}

Value Graph::placeholder(std::string_view name, DType dtype, const Shape &shape) const {
  auto lock = state->open();
  return state->handle(state->addPlaceholder(name, dtype, shape));
}

Value Graph::var(std::string_view name, ArrayView initial) const {
  auto lock = state->open();
  return state->handle(state->addStored(NodeKind::Variable, name, Array(initial)));
}

Value Graph::constant(std::string_view name, ArrayView contents) const {
  auto lock = state->open();
  return state->handle(state->addStored(NodeKind::Constant, name, Array(contents)));
}

Value Graph::operator[](std::string_view name) const {
  auto lock = state->open();
  return state->handle(state->find(std::string(name)));
}

std::vector<Value> Graph::variables() const {
  auto lock = state->open();
  std::vector<Value> variables;
  for (auto [id, node] : llvm::enumerate(state->nodes()))
    if (node.kind == NodeKind::Variable)
      variables.push_back(state->handle(id));
  return variables;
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
  std::unique_lock lock(*state->contentsMutex);
  copyElements(contents, target.write().mutableView());
}

std::vector<Value> Graph::grad(const Operand &of, const Operands &wrt) const {
  auto lock = state->open();
  return state->handles(addGradients(*state, state->find(of), state->find(wrt)));
}

Function Graph::compile(const Operands &outputs, const Operands &gradients,
                        const CompileOptions &options) const {
  auto lock = state->open();
  return Function(sliceFor(*state, outputs, gradients).compile(options));
}

std::string Graph::lower(const Operands &outputs, const Operands &gradients, std::string_view stage,
                         const CompileOptions &options) const {
  auto lock = state->open();
  return sliceFor(*state, outputs, gradients).print(stage, options);
}

Trainer Graph::trainer(const Operand &loss, const Updater &updater,
                       const TrainingOptions &options) const {
  auto lock = state->open();
  std::shared_ptr<TrainingStep> step;
  state->atomically([&] { step = buildTrainingStep(*state, loss, updater, options); });
  return Trainer(std::move(step));
}

std::vector<std::string> stageNames() { return compilerStages(); }

} // namespace sdfuse
