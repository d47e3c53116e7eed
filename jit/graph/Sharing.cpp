// Lets another library, such as ND4J, own a graph's variables and the state of its training.

#include "jit/call/Layout.h"
#include "jit/formats/samediff/Training.h"
#include "jit/graph/GraphState.h"
#include "jit/support/Fail.h"

#include "sdfuse/Graph.h"

namespace sdfuse {
namespace {

const Node &variableAt(const GraphState &graph, NodeId id) {
  const Node &node = graph.nodes()[id];
  if (node.kind != NodeKind::Variable)
    fail("'{0}' is no variable, so it cannot share memory", node.name);
  return node;
}

void borrow(Stored &array, const std::string &name, ShapeRef shape, const MutableView &memory) {
  DType dtype = array.dtype();
  checkedBytes(readOnly(memory));
  if (memory.dtype != dtype || !std::ranges::equal(memory.shape, shape))
    fail("'{0}' is {1} {2}, but its memory is {3} {4}", name, toString(dtype), toString(shape),
         toString(memory.dtype), toString(memory.shape));
  if (!isDense(readOnly(memory)))
    fail("the memory for '{0}' must be dense, row-major and the host's", name);
  if (!array.borrow(memory.data))
    fail("'{0}' must share memory before a function that predicts with it is compiled", name);
}

std::string operandFor(const Updater &updater, std::string_view key) {
  for (const samediff::UpdaterClass &known : samediff::updaterClasses())
    for (const samediff::UpdaterClass::State &state : known.states)
      if (known.defaults.op == updater.op && state.key == llvm::StringRef(key))
        return state.operand.str();
  fail("{0} has no state '{1}'", updater.op, key);
}

} // namespace

void Graph::share(const Operand &variable, MutableView memory) const {
  std::unique_lock contentsLock(*state->contentsMutex);
  auto lock = state->open();
  const Node &node = variableAt(*state, state->find(variable));
  borrow(*node.contents, node.name, node.contents->shape(), memory);
}

void Graph::shareUpdaterState(const Operand &variable, std::string_view key,
                              MutableView memory) const {
  std::unique_lock contentsLock(*state->contentsMutex);
  auto lock = state->open();
  NodeId id = state->find(variable);
  const Node &node = variableAt(*state, id);
  if (!state->training)
    fail("the graph has no training configuration, so it has no updater state");
  std::string operand = operandFor(state->training->updater, key);
  DType dtype = samediff::stateDType(node.contents->dtype());
  const Shape &shape = node.contents->shape();
  bool hasAsMany = elementCount(memory.shape) == elementCount(shape);
  std::shared_ptr<Stored> array = state->training->state->arrayFor(id, operand, dtype, shape);
  borrow(*array, node.name + "/" + operand, hasAsMany ? memory.shape : shape, memory);
}

void Graph::setProgress(int64_t iteration, int64_t epoch) const {
  if (iteration < 0 || epoch < 0)
    fail("the iteration and the epoch cannot be negative, but are {0} and {1}", iteration, epoch);
  std::unique_lock contentsLock(*state->contentsMutex);
  auto lock = state->open();
  state->stepCount->write().elements<int64_t>()[0] = iteration;
  if (state->training) {
    state->training->state->iteration = iteration;
    state->training->state->epoch = epoch;
  }
}

} // namespace sdfuse
