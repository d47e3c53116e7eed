#include "jit/training/Updates.h"

#include "jit/graph/AddOp.h"
#include "jit/support/Fail.h"
#include "ops/Catalogue.h"

namespace sdfuse {
namespace {

class UpdateBuilder {
public:
  UpdateBuilder(GraphState &graph, const TrainingRun &run, Updates &updates)
      : graph(graph), updater(run.updater), updaterOp(opNamed(updater.op)), options(run.options),
        state(*run.state), updates(updates),
        rate(addState("sdfuse/learning_rate", updates.learningRate)),
        iteration(addState("sdfuse/iteration", updates.iteration)) {}

  void add(llvm::ArrayRef<NodeId> variables, llvm::ArrayRef<NodeId> gradientIds) {
    std::vector<Value> gradients;
    for (NodeId id : gradientIds)
      gradients.push_back(clipped(downhill(widened(graph.handle(id)))));
    if (options.clipGlobalNorm > 0)
      clipJointly(gradients, options.clipGlobalNorm);
    for (auto [variable, gradient] : llvm::zip(variables, gradients))
      addUpdate(graph.handle(variable), gradient);
  }

private:
  const Node &node(const Value &value) const { return graph.nodes()[graph.find(value)]; }
  DType dtype(const Value &value) const { return node(value).info().dtype; }

  Value addState(const std::string &name, std::shared_ptr<Stored> initial) {
    return graph.handle(
        graph.addStored(NodeKind::State, graph.freshName(name), std::move(initial)));
  }

  Value op(std::string_view name, const Operands &inputs, const Arguments &arguments = {}) {
    return graph.handle(addOp(graph, opNamed(name), inputs, arguments).front());
  }

  Value cast(const Value &x, DType to) {
    return dtype(x) == to ? x : op("cast", {x}, {.dargs = {to}});
  }

  /// In 16 bits, the square of a small gradient would vanish from an updater's state.
  Value widened(const Value &x) { return dtype(x) == DType::Float64 ? x : cast(x, DType::Float32); }

  Value downhill(const Value &gradient) {
    return options.maximize ? op("neg", {gradient}) : gradient;
  }

  /// The run's array `name` for `variable`, which is typed like its gradient.
  Value updaterState(const Value &variable, const std::string &name, DType dtype) {
    TensorInfo info = node(variable).info();
    std::shared_ptr<Stored> array = state.arrayFor(graph.find(variable), name, dtype, info.shape);
    if (array->dtype() != dtype || array->shape() != info.shape)
      fail("trainer: the updater's state '{0}' of '{1}' is {2}, expected {3}", name, info.name,
           describeType({"", array->dtype(), array->shape()}),
           describeType({"", dtype, info.shape}));
    return addState(info.name + "/" + name, array);
  }

  Value clipped(Value gradient) {
    if (options.clipValue > 0)
      gradient = op("minimum", {op("maximum", {gradient, -options.clipValue}), options.clipValue});
    if (options.clipNorm > 0)
      clipJointly({&gradient, 1}, options.clipNorm);
    return gradient;
  }

  void clipJointly(std::span<Value> gradients, double maxNorm) {
    Value squares;
    for (const Value &gradient : gradients) {
      Value sum = cast(op("reduce_sum", {op("square", {gradient})}), DType::Float64);
      squares = squares ? op("add", {squares, sum}) : sum;
    }
    Value scale = op("divide", {maxNorm, op("maximum", {op("sqrt", {squares}), maxNorm})});
    for (Value &gradient : gradients)
      gradient = op("multiply", {gradient, cast(scale, dtype(gradient))});
  }

  Value plusScaled(const Value &base, const Operand &factor, const Value &x) {
    return op("add", {base, op("multiply", {x, factor})});
  }

  /// The updater op's inputs. Adds the states that they need to the graph and to `updated`.
  Operands updaterInputs(const Value &variable, const Value &gradient) {
    Operands inputs{gradient};
    llvm::ArrayRef<double> hyperparameters = updater.hyperparameters;
    for (const sd::OperandInfo &operand : updaterOp.operands.drop_front()) {
      if (operand.name == "iteration") {
        inputs.emplace_back(iteration);
      } else if (operand.name == "learning_rate") {
        inputs.emplace_back(rate);
      } else if (operand.role == sd::Role::Scalar) {
        inputs.emplace_back(hyperparameters.consume_front());
      } else {
        inputs.emplace_back(updaterState(variable, operand.name.str(), dtype(gradient)));
        updates.updated.push_back(graph.find(inputs.back()));
      }
    }
    return inputs;
  }

  void addUpdate(const Value &variable, Value gradient) {
    Value weights = widened(variable);
    if (options.l1 > 0)
      gradient = plusScaled(gradient, options.l1, op("sign", {weights}));
    if (options.l2 > 0)
      gradient = plusScaled(gradient, options.l2, weights);

    // The updater sees the sign of the loss's own gradient, so that its state is ND4J's.
    std::vector<NodeId> results =
        addOp(graph, updaterOp, updaterInputs(variable, downhill(gradient)), {});
    llvm::append_range(updates.nextValues, llvm::drop_begin(results));
    Value update = downhill(graph.handle(results.front()));
    if (options.weightDecay > 0 && options.weightDecayIgnoresRate)
      update = plusScaled(update, options.weightDecay, weights);
    else if (options.weightDecay > 0)
      update = plusScaled(update, cast(op("multiply", {rate, options.weightDecay}), dtype(weights)),
                          weights);
    updates.updated.push_back(graph.find(variable));
    updates.nextValues.push_back(
        graph.find(cast(op("subtract", {weights, update}), dtype(variable))));
  }

  GraphState &graph;
  const Updater &updater;
  const sd::OpInfo &updaterOp;
  const TrainingOptions &options;
  TrainingState &state;
  Updates &updates;
  Value rate, iteration;
};

} // namespace

Updates addUpdates(GraphState &graph, const TrainingRun &run, llvm::ArrayRef<NodeId> variables,
                   llvm::ArrayRef<NodeId> gradients) {
  Updates updates;
  UpdateBuilder(graph, run, updates).add(variables, gradients);
  return updates;
}

} // namespace sdfuse
