#include "jit/graph/Step.h"

#include "dialect/Deferred.h"
#include "jit/compile/Types.h"
#include "jit/graph/AddOp.h"
#include "jit/support/Fail.h"
#include "ops/KnownValues.h"

#include "llvm/Support/SaveAndRestore.h"

namespace sdfuse {

/// Gives `value` the result's name, unless it is older than node `firstNew` or has a name already.
static NodeId nameResult(GraphState &graph, const Value &value, const Step::Result &result,
                         NodeId firstNew) {
  if (result.dtype && value.dtype() != *result.dtype)
    fail("the result is {0}, but is declared to be {1}", toString(value.dtype()),
         toString(*result.dtype));
  NodeId id = graph.find(value);
  if (id < firstNew || !graph.nodes()[id].isAnonymous)
    id = addOp(graph, opNamed("identity"), {value}, {}).front();
  if (!result.name.empty())
    graph.rename(id, result.name);
  return id;
}

static std::vector<NodeId> resolve(const Graph &graph, const Step &step) {
  Resolver *resolver = resolverFor(step.kind);
  if (!resolver)
    throw Unsupported("the " + step.kind + " op '" + step.op + "'");
  GraphState &state = GraphState::of(graph);
  std::vector<NodeId> ids;
  state.atomically([&] {
    llvm::SaveAndRestore resolving(state.isResolving, true);
    NodeId firstNew = state.nodes().size();
    std::vector<Value> values = resolver(graph, step);
    if (values.size() < step.results.size())
      fail("it has {0} results, not {1}", values.size(), step.results.size());
    for (auto [value, result] : llvm::zip(values, step.results))
      ids.push_back(nameResult(state, value, result, firstNew));
  });
  return ids;
}

static std::string describe(const Step &step) {
  bool isNamed = !step.results.empty() && !step.results.front().name.empty();
  return isNamed ? "'" + step.results.front().name + "'" : step.op;
}

std::vector<Value> addStep(const Graph &graph, const Step &step) {
  GraphState &state = GraphState::of(graph);
  auto lock = state.open();
  std::string missing;
  try {
    return state.handles(resolve(graph, step));
  } catch (const NotKnownYet &) {
    if (state.isResolving)
      throw;
  } catch (const Unsupported &error) {
    if (state.isResolving)
      throw;
    missing = error.what();
  } catch (const Error &error) {
    fail("{0}: {1}", describe(step), error.what());
  }
  llvm::SmallVector<mlir::Type> types;
  for (const Step::Result &result : step.results)
    types.push_back(unrankedType(result.dtype, state.context()));
  // So that the names which are made up here make way for the file's later ones.
  llvm::SaveAndRestore anonymous(state.isResolving, true);
  return state.handles(defer(state, step, types, state.seedsGiven++, missing));
}

Step stepOn(mlir::Operation *deferred, llvm::ArrayRef<Value> inputs) {
  auto op = cast<sd::DeferredOp>(deferred);
  Step step{op.getKind().str(), op.getOp().str(), {}, op.getArguments()};
  for (llvm::ArrayRef<int64_t> absent = op.getAbsent(); !inputs.empty() || !absent.empty();) {
    bool isAbsent = !absent.empty() && absent.front() == std::ssize(step.inputs);
    absent = absent.drop_front(isAbsent ? 1 : 0);
    step.inputs.push_back(isAbsent ? Value() : inputs.consume_front());
  }
  for (mlir::Type type : op.getResultTypes())
    step.results.push_back(
        {"", isa<mlir::NoneType>(type) ? std::nullopt : std::optional(dtypeOf(type))});
  return step;
}

Step stepOf(const Graph &graph, mlir::Operation *deferred) {
  GraphState &state = GraphState::of(graph);
  std::vector<Value> inputs;
  for (mlir::Value input : deferred->getOperands())
    inputs.push_back(state.handle(state.nodeAt(input)));
  Step step = stepOn(deferred, inputs);
  for (auto [result, value] : llvm::zip(step.results, deferred->getResults()))
    result.name = state.nodes()[state.nodeAt(value)].name;
  return step;
}

static bool isSettled(const sd::Known &known) {
  return known.assumptions.empty() && llvm::all_of(known.elements, [](const sd::Element &element) {
           const auto *extent = std::get_if<sd::Extent>(&element);
           return !extent || extent->isStatic();
         });
}

static Array toArray(const sd::Known &known, const TensorInfo &info) {
  std::vector<int64_t> integers;
  std::vector<double> numbers;
  for (const sd::Element &element : known.elements) {
    const auto *extent = std::get_if<sd::Extent>(&element);
    integers.push_back(extent ? extent->size() : 0);
    numbers.push_back(extent ? static_cast<double>(extent->size()) : std::get<double>(element));
  }
  return info.dtype == DType::Int64 ? Array::from(info.shape, integers)
                                    : Array::fromDoubles(info.dtype, info.shape, numbers);
}

Array elementsOf(const Value &value) {
  GraphState &graph = GraphState::of(value);
  auto lock = graph.open();
  const Node &node = graph.nodes()[graph.find(value)];
  if (node.kind == NodeKind::Constant)
    return node.contents->read();
  requireType(node);
  std::optional<sd::Known> known = graph.knownValues().find(node.value);
  if (known && isSettled(*known))
    return toArray(*known, node.info());
  if (known)
    graph.knownValues().needStaticExtents();
  std::string message = "the elements of '" + node.name + "' are needed before it is computed";
  throwIfWaitingHelps(graph, message);
  fail("{0}", message);
}

Shape staticShapeOf(const Value &value) {
  Shape shape = value.shape();
  if (!llvm::is_contained(shape, dynamic))
    return shape;
  NotKnownYet waiting("the extents of '" + value.name() + "' are not known until a call");
  waiting.extents = true;
  throw std::move(waiting);
}

} // namespace sdfuse
