#include "jit/TrainingStep.h"

#include "jit/AddOp.h"
#include "jit/Fail.h"
#include "jit/Slice.h"
#include "ops/Catalogue.h"

#include <cmath>

namespace sdfuse {
namespace {

void checkOptions(const TrainingOptions &options) {
  for (auto [name, value] :
       {std::pair("the clipping value", options.clipValue),
        std::pair("the clipping norm", options.clipNorm),
        std::pair("the global clipping norm", options.clipGlobalNorm), std::pair("l1", options.l1),
        std::pair("l2", options.l2), std::pair("the weight decay", options.weightDecay)})
    if (!std::isfinite(value) || value < 0)
      fail("trainer: {0} must be finite and not negative, but is {1}", name, shortest(value));
}

std::vector<NodeId> trainedVariables(GraphState &graph, NodeId loss, const Operands &chosen) {
  std::vector<NodeId> variables = graph.find(chosen);
  for (NodeId id : variables) {
    const Node &node = graph.nodes()[id];
    if (node.kind != NodeKind::Variable)
      fail("trainer: '{0}' is no variable", node.name);
    if (llvm::count(variables, id) > 1)
      fail("trainer: the variable '{0}' is listed twice", node.name);
  }
  if (variables.empty())
    llvm::copy_if(Slice(graph, {loss}).arguments(), std::back_inserter(variables), [&](NodeId id) {
      const Node &node = graph.nodes()[id];
      return node.kind == NodeKind::Variable && isFloat(node.contents->dtype());
    });
  if (variables.empty())
    fail("trainer: the loss '{0}' depends on no float variable", graph.nodes()[loss].name);
  return variables;
}

/// Spells out a step's updates in named ops.
class UpdateBuilder {
public:
  UpdateBuilder(GraphState &graph, const Updater &updater, const TrainingOptions &options)
      : graph(graph), updater(updater), updaterOp(opNamed(updater.op)), options(options),
        rate(addState("sdfuse/learning_rate", Array::scalar(0.0))),
        iteration(addState("sdfuse/iteration", Array::scalar<int64_t>(0))) {
    if (!isUpdater(updaterOp))
      fail("trainer: the op '{0}' is no updater", updaterOp.name);
  }

  void addUpdates(llvm::ArrayRef<NodeId> variables, llvm::ArrayRef<NodeId> gradientIds) {
    std::vector<Value> gradients;
    for (NodeId id : gradientIds)
      gradients.push_back(clipped(widened(graph.handle(id))));
    if (options.clipGlobalNorm > 0)
      clipJointly(gradients, options.clipGlobalNorm);
    for (auto [variable, gradient] : llvm::zip(variables, gradients))
      addUpdate(graph.handle(variable), gradient);
  }

  TrainingStep::Scalars scalars() {
    Value steps = graph.handle(graph.stepCounter());
    return {node(rate).contents, node(iteration).contents, node(steps).contents};
  }

  /// The variables and states, and the next value of each.
  std::vector<NodeId> updated, nextValues;

private:
  const Node &node(const Value &value) const { return graph.nodes()[graph.find(value)]; }
  DType dtype(const Value &value) const { return node(value).info().dtype; }

  Value addState(const std::string &name, Array initial) {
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
        if (hyperparameters.empty())
          fail("trainer: {0} needs the hyperparameter {1}", updaterOp.name, operand.name);
        inputs.emplace_back(hyperparameters.consume_front());
      } else {
        TensorInfo info = node(variable).info();
        Value state = addState(info.name + "/" + operand.name.str(),
                               Array::zeros(dtype(gradient), info.shape));
        inputs.emplace_back(state);
        updated.push_back(graph.find(state));
      }
    }
    if (!hyperparameters.empty())
      fail("trainer: {0} got {1} hyperparameters too many", updaterOp.name, hyperparameters.size());
    return inputs;
  }

  void addUpdate(const Value &variable, Value gradient) {
    Value weights = widened(variable);
    if (options.l1 > 0)
      gradient = plusScaled(gradient, options.l1, op("sign", {weights}));
    if (options.l2 > 0)
      gradient = plusScaled(gradient, options.l2, weights);

    std::vector<NodeId> results = addOp(graph, updaterOp, updaterInputs(variable, gradient), {});
    llvm::append_range(nextValues, llvm::drop_begin(results));
    Value update = graph.handle(results.front());
    if (options.weightDecay > 0)
      update = plusScaled(update, cast(op("multiply", {rate, options.weightDecay}), dtype(weights)),
                          weights);
    updated.push_back(graph.find(variable));
    nextValues.push_back(graph.find(cast(op("subtract", {weights, update}), dtype(variable))));
  }

  GraphState &graph;
  const Updater &updater;
  const sd::OpInfo &updaterOp;
  const TrainingOptions &options;
  Value rate, iteration;
};

} // namespace

std::shared_ptr<TrainingStep> buildTrainingStep(GraphState &graph, const Operand &loss,
                                                const Updater &updater,
                                                const TrainingOptions &options) {
  checkOptions(options);
  std::vector results{graph.find(loss)};
  std::vector<NodeId> variables = trainedVariables(graph, results.front(), options.variables);
  UpdateBuilder builder(graph, updater, options);
  builder.addUpdates(variables, addGradients(graph, results.front(), variables));
  llvm::append_range(results, builder.nextValues);
  return std::make_shared<TrainingStep>(
      Slice(graph, results).compile(options.compile, builder.updated), updater.learningRate,
      builder.scalars());
}

void TrainingStep::run(std::span<const ArrayView> inputs, Caller &caller) {
  // The schedule is the user's code, so it runs outside the lock.
  double rate = schedule(stepsDone);
  if (!std::isfinite(rate))
    fail("trainer: the learning rate of iteration {0} is {1}", iteration(), rate);
  std::unique_lock lock(*program->about().contentsMutex, std::defer_lock);
  acquire(lock, caller);
  scalars.learningRate->write().elements<double>()[0] = rate;
  program->callLocked(inputs, nullptr, caller);
  scalars.iteration->write().elements<int64_t>()[0] = ++stepsDone;
  ++scalars.graphSteps->write().elements<int64_t>()[0];
}

} // namespace sdfuse
