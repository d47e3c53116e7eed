#include "jit/graph/AddOp.h"

#include "dialect/Deferred.h"
#include "dialect/Structure.h"
#include "jit/compile/Diagnostics.h"
#include "jit/compile/Types.h"
#include "jit/graph/GenericStep.h"
#include "jit/graph/OpInputs.h"
#include "jit/support/Fail.h"
#include "jit/support/Nearest.h"
#include "ops/Catalogue.h"
#include "ops/Tracer.h"

namespace sdfuse {
namespace {

/// A random op ends with an optional `step` input, from which it draws anew.
bool isRandom(const sd::OpInfo &op) {
  return !op.operands.empty() && op.operands.back().name == "step";
}

void supplyStep(GraphState &graph, const sd::OpInfo &op, llvm::SmallVector<mlir::Value> &inputs) {
  if (inputs.size() + 1 == op.operands.size())
    inputs.emplace_back();
  if (inputs.size() == op.operands.size() && !inputs.back()) {
    NodeId counter = graph.stepCounter();
    inputs.back() = graph.nodes()[counter].value;
  }
}

/// Two random ops of one shape would otherwise draw the same numbers.
void supplySeed(GraphState &graph, mlir::Operation *op) {
  if (auto seed = op->getAttrOfType<mlir::IntegerAttr>("seed"); seed && seed.getInt() == 0)
    op->setAttr("seed", mlir::IntegerAttr::get(seed.getType(), -graph.seedsGiven++));
}

/// `Arguments` in the catalogue's terms.
class ArgumentLists {
public:
  ArgumentLists(const Arguments &arguments, mlir::MLIRContext *context)
      : arguments(arguments), bargs(arguments.bargs.begin(), arguments.bargs.end()) {
    for (DType dtype : arguments.dargs)
      dargs.push_back(elementType(dtype, context));
  }

  sd::GenericArguments view() const { return {arguments.iargs, arguments.targs, bargs, dargs}; }

private:
  const Arguments &arguments;
  llvm::SmallVector<bool> bargs;
  llvm::SmallVector<mlir::Type> dargs;
};

/// Each op may double the expression of a dynamic extent, and the count of a tensor's elements has
/// the product of its extents' terms. Beyond a limit on both, the op waits for static extents.
void requireSimpleExtents(mlir::Value result) {
  // Simplifying takes time in the square of the depth to which quotients nest.
  constexpr int64_t most = 1024, partsOfQuotient = 8;
  int64_t parts = 0;
  double termsOfCount = 1;
  for (sd::Extent extent : sd::shapeOf(result)) {
    if (extent.isStatic())
      continue;
    mlir::AffineExpr sum = extent.expr(result.getContext());
    sum.walk([&](mlir::AffineExpr part) {
      parts += part.getKind() == mlir::AffineExprKind::FloorDiv ? partsOfQuotient : 1;
      return parts > most ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
    });
    double terms = 1;
    for (; sum.getKind() == mlir::AffineExprKind::Add; ++terms)
      sum = cast<mlir::AffineBinaryOpExpr>(sum).getLHS();
    termsOfCount *= terms;
  }
  if (parts <= most && termsOfCount <= most)
    return;
  NotKnownYet waiting("its dynamic extents have too many terms");
  waiting.extents = true;
  throw std::move(waiting);
}

/// Adds the op that `create` makes from `inputs`, or throws the reason why it makes none.
std::vector<NodeId>
addCreated(GraphState &graph, llvm::ArrayRef<mlir::Value> inputs,
           llvm::function_ref<mlir::Operation *(mlir::ImplicitLocOpBuilder &)> create) {
  if (inputs.size() > maxOpInputs)
    fail("an op may have {0} inputs but got {1}", maxOpInputs, inputs.size());
  for (mlir::Value input : inputs)
    if (input && !isa<mlir::RankedTensorType>(input.getType()))
      requireType(graph.nodes()[graph.nodeAt(input)]);
  graph.knownValues().takeNeeds();
  Diagnostics diagnostics(graph.context());
  mlir::ImplicitLocOpBuilder builder = graph.builder();
  if (mlir::Operation *created = create(builder)) {
    llvm::for_each(created->getResults(), requireSimpleExtents);
    return graph.addResults(created, created->getName().stripDialect());
  }
  throwIfWaitingHelps(graph, diagnostics.firstError());
  diagnostics.raise();
}

std::vector<NodeId> addNow(GraphState &graph, const sd::OpInfo &op, const Operands &inputs,
                           const Arguments &arguments) {
  ArgumentLists lists(arguments, graph.context());
  llvm::SmallVector<mlir::Value> values = resolveInputs(graph, op, inputs, arguments);
  if (isRandom(op))
    supplyStep(graph, op, values);
  return addCreated(graph, values, [&](mlir::ImplicitLocOpBuilder &builder) {
    mlir::Operation *created =
        sd::createFromGenericForm(builder, op, values, lists.view(), &graph.knownValues());
    if (created && isRandom(op))
      supplySeed(graph, created);
    return created;
  });
}

/// Also raises the errors that need no types.
size_t countResults(GraphState &graph, const sd::OpInfo &op, const Operands &inputs,
                    const Arguments &arguments) {
  std::optional<unsigned> count;
  graph.temporarily([&] {
    llvm::SmallVector<mlir::Value> values = resolveInputs(graph, op, inputs, arguments);
    Diagnostics diagnostics(graph.context());
    mlir::ImplicitLocOpBuilder builder = graph.builder();
    count = sd::countResults(builder, op, values, ArgumentLists(arguments, graph.context()).view());
    if (!count)
      diagnostics.raise();
  });
  return count.value_or(0);
}

std::vector<NodeId> addLater(GraphState &graph, const sd::OpInfo &op, const Operands &inputs,
                             const Arguments &arguments) {
  llvm::SmallVector<mlir::Type> types(countResults(graph, op, inputs, arguments),
                                      unrankedType(std::nullopt, graph.context()));
  Step step{.kind = std::string(genericKind),
            .op = op.name.str(),
            .inputs = resolveTensorInputs(graph, inputs),
            .attributes = genericAttributes(inputs, arguments, graph.context())};
  return defer(graph, step, types, isRandom(op) ? graph.seedsGiven++ : 0);
}

} // namespace

void requireType(const Node &node) {
  if (!isa<mlir::RankedTensorType>(node.value.getType()))
    throw NotKnownYet("the rank of '" + node.name + "' is not known until a call");
}

void throwIfWaitingHelps(GraphState &graph, const std::string &message) {
  sd::Needs needs = graph.knownValues().takeNeeds();
  if (!needs)
    return;
  NotKnownYet waiting(message);
  waiting.extents = needs.extents;
  for (mlir::Value argument : needs.contents)
    waiting.elements.push_back(graph.nodes()[graph.nodeAt(argument)].name);
  throw std::move(waiting);
}

const sd::OpInfo &opNamed(std::string_view name) {
  const sd::OpInfo *op = sd::findOp(name);
  if (!op)
    fail("there is no op named '{0}'{1}", name,
         suggestNearest(name, llvm::map_range(sd::catalogue(), std::mem_fn(&sd::OpInfo::name))));
  return *op;
}

bool isUpdater(const sd::OpInfo &op) { return op.name.ends_with("_updater"); }

sd::Role roleAt(const sd::OpInfo &op, const Arguments &arguments, size_t index, size_t count) {
  if (index + 1 == count && !arguments.bargs.empty() && arguments.bargs[0] &&
      !op.arguments.empty() && op.arguments.back().name == "axis_is_input")
    return sd::Role::Static;
  bool isVariadic = llvm::any_of(
      op.operands, [](const sd::OperandInfo &each) { return each.arity == sd::Arity::Variadic; });
  return isVariadic || count <= op.operands.size() ? op.operandAt(index, count).role
                                                   : sd::Role::Data;
}

std::vector<NodeId> addOp(GraphState &graph, const sd::OpInfo &op, const Operands &inputs,
                          const Arguments &arguments) {
  std::vector<NodeId> results;
  try {
    graph.atomically([&] { results = addNow(graph, op, inputs, arguments); });
  } catch (const NotKnownYet &) {
    if (graph.isResolving)
      throw;
    graph.atomically([&] { results = addLater(graph, op, inputs, arguments); });
  }
  return results;
}

std::vector<Value> addNamedOp(const Graph &graph, std::string_view name,
                              llvm::ArrayRef<Value> inputs, mlir::DictionaryAttr attributes) {
  GraphState &state = GraphState::of(graph);
  auto lock = state.open();
  llvm::SmallVector<mlir::Value> values;
  for (const Value &input : inputs)
    values.push_back(state.nodes()[state.find(input)].value);
  std::vector<NodeId> results;
  state.atomically([&] {
    results = addCreated(state, values, [&](mlir::ImplicitLocOpBuilder &builder) {
      return sd::createNamedOp(builder, name, values, attributes.getValue(), &state.knownValues())
          .getOperation();
    });
  });
  return state.handles(results);
}

std::vector<NodeId> defer(GraphState &graph, const Step &step, llvm::ArrayRef<mlir::Type> types,
                          int64_t seed, llvm::StringRef missing) {
  llvm::SmallVector<mlir::Value> inputs;
  llvm::SmallVector<int64_t> absent;
  for (auto [position, input] : llvm::enumerate(step.inputs)) {
    if (input)
      inputs.push_back(graph.nodes()[graph.find(input)].value);
    else
      absent.push_back(static_cast<int64_t>(position));
  }
  std::vector<NodeId> ids;
  graph.atomically([&] {
    mlir::ImplicitLocOpBuilder builder = graph.builder();
    auto op = sd::DeferredOp::create(
        builder, types, inputs, step.kind, step.op,
        step.attributes ? step.attributes : builder.getDictionaryAttr({}), absent, seed,
        missing.empty() ? nullptr : builder.getStringAttr(missing));
    ids = graph.addResults(op, step.op.empty() ? "value" : step.op);
    for (auto [id, result] : llvm::zip(ids, step.results))
      if (!result.name.empty())
        graph.rename(id, result.name);
  });
  return ids;
}

std::vector<NodeId> addGradients(GraphState &graph, NodeId of, llvm::ArrayRef<NodeId> wrt) {
  if (wrt.empty())
    return {};
  std::vector<NodeId> inputs{of};
  llvm::append_range(inputs, wrt);
  llvm::SmallVector<mlir::Value> values;
  bool mustWait = false;
  for (NodeId id : inputs) {
    TensorInfo info = graph.nodes()[id].info();
    if (!isFloat(info.dtype))
      fail("grad: '{0}' is {1}, but only floats have gradients", info.name, toString(info.dtype));
    mustWait |= !info.hasRank;
    values.push_back(graph.nodes()[id].value);
  }
  mlir::ValueRange wrtValues = mlir::ValueRange(values).drop_front();
  llvm::SmallVector<mlir::Type> types(wrtValues.getTypes());
  if (mustWait)
    return defer(graph, {std::string(gradKind), "grad", graph.handles(inputs)}, types);
  std::vector<NodeId> results;
  graph.atomically([&] {
    mlir::ImplicitLocOpBuilder builder = graph.builder();
    results = graph.addResults(sd::GradOp::create(builder, types, values[0], wrtValues), "grad");
  });
  return results;
}

} // namespace sdfuse
