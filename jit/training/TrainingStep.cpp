#include "jit/training/TrainingStep.h"

#include "jit/graph/AddOp.h"
#include "jit/graph/Slice.h"
#include "jit/support/Fail.h"
#include "ops/Catalogue.h"

#include <cmath>

namespace sdfuse {
namespace {

void checkRanges(const TrainingOptions &options) {
  for (auto [name, value] :
       {std::pair("the clipping value", options.clipValue),
        std::pair("the clipping norm", options.clipNorm),
        std::pair("the global clipping norm", options.clipGlobalNorm), std::pair("l1", options.l1),
        std::pair("l2", options.l2), std::pair("the weight decay", options.weightDecay)})
    if (!std::isfinite(value) || value < 0)
      fail("trainer: {0} must be finite and not negative, but is {1}", name, shortest(value));
}

std::vector<NodeId> trainedVariables(GraphState &graph, NodeId loss,
                                     std::vector<NodeId> variables) {
  for (NodeId id : variables) {
    const Node &node = graph.nodes()[id];
    if (node.kind != NodeKind::Variable)
      fail("trainer: '{0}' is no variable", node.name);
    if (llvm::count(variables, id) > 1)
      fail("trainer: the variable '{0}' is listed twice", node.name);
  }
  if (variables.empty())
    llvm::copy_if(sourcesOf(graph, {loss}), std::back_inserter(variables), [&](NodeId id) {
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
  UpdateBuilder(GraphState &graph, const TrainingRun &run)
      : graph(graph), updater(run.updater), updaterOp(opNamed(updater.op)), options(run.options),
        state(*run.state),
        rate(addState("sdfuse/learning_rate", std::make_shared<Stored>(Array::scalar(0.0)))),
        iteration(
            addState("sdfuse/iteration", std::make_shared<Stored>(Array::scalar<int64_t>(0)))) {
    if (!isUpdater(updaterOp))
      fail("trainer: the op '{0}' is no updater", updaterOp.name);
  }

  void addUpdates(llvm::ArrayRef<NodeId> variables, llvm::ArrayRef<NodeId> gradientIds) {
    std::vector<Value> gradients;
    for (NodeId id : gradientIds)
      gradients.push_back(clipped(downhill(widened(graph.handle(id)))));
    if (options.clipGlobalNorm > 0)
      clipJointly(gradients, options.clipGlobalNorm);
    for (auto [variable, gradient] : llvm::zip(variables, gradients))
      addUpdate(graph.handle(variable), gradient);
  }

  TrainingStep::Scalars scalars() {
    return {node(rate).contents, node(iteration).contents, graph.stepCount};
  }

  /// The variables and states, and the next value of each.
  std::vector<NodeId> updated, nextValues;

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
    std::shared_ptr<Stored> &array = state.updaterArrays[graph.find(variable)][name];
    if (!array)
      array = std::make_shared<Stored>(Array::zeros(dtype, info.shape));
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
        if (hyperparameters.empty())
          fail("trainer: {0} needs the hyperparameter {1}", updaterOp.name, operand.name);
        inputs.emplace_back(hyperparameters.consume_front());
      } else {
        inputs.emplace_back(updaterState(variable, operand.name.str(), dtype(gradient)));
        updated.push_back(graph.find(inputs.back()));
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

    // The updater sees the sign of the loss's own gradient, so that its state is ND4J's.
    std::vector<NodeId> results =
        addOp(graph, updaterOp, updaterInputs(variable, downhill(gradient)), {});
    llvm::append_range(nextValues, llvm::drop_begin(results));
    Value update = downhill(graph.handle(results.front()));
    if (options.weightDecay > 0 && options.weightDecayIgnoresRate)
      update = plusScaled(update, options.weightDecay, weights);
    else if (options.weightDecay > 0)
      update = plusScaled(update, cast(op("multiply", {rate, options.weightDecay}), dtype(weights)),
                          weights);
    updated.push_back(graph.find(variable));
    nextValues.push_back(graph.find(cast(op("subtract", {weights, update}), dtype(variable))));
  }

  GraphState &graph;
  const Updater &updater;
  const sd::OpInfo &updaterOp;
  const TrainingOptions &options;
  TrainingState &state;
  Value rate, iteration;
};

/// `saved`, but for what `given` turns on.
TrainingOptions overridden(TrainingOptions saved, const TrainingOptions &given) {
  for (double TrainingOptions::*field :
       {&TrainingOptions::clipValue, &TrainingOptions::clipNorm, &TrainingOptions::clipGlobalNorm,
        &TrainingOptions::l1, &TrainingOptions::l2, &TrainingOptions::weightDecay})
    if (given.*field != 0)
      saved.*field = given.*field;
  saved.weightDecayIgnoresRate |= given.weightDecayIgnoresRate;
  saved.maximize |= given.maximize;
  return saved;
}

TrainingRun continuedRun(const GraphState &graph, const TrainingOptions &options) {
  if (!graph.training)
    fail("trainer: the graph has no training configuration, so it needs an updater");
  TrainingRun run = *graph.training;
  if (!run.missing.empty())
    fail("trainer: the graph's training configuration needs {0}, which sdfuse does not support; "
         "give an updater",
         run.missing);
  // Refuses a rate that the graph could not keep.
  run.updater.learningRate(0);
  run.options = overridden(run.options, options);
  return run;
}

TrainingRun newRun(const GraphState &graph, const Updater &updater,
                   const TrainingOptions &options) {
  TrainingRun run{.updater = {opNamed(updater.op).name.str(),
                              Schedule::fromForm(updater.learningRate.form()),
                              updater.hyperparameters},
                  .options = options};
  if (graph.training && graph.training->isFromFile && graph.training->updater.op == run.updater.op)
    run.state = graph.training->state;
  return run;
}

TrainingRun runFor(const GraphState &graph, const std::optional<Updater> &updater,
                   const TrainingOptions &options) {
  TrainingRun run = updater ? newRun(graph, *updater, options) : continuedRun(graph, options);
  checkRanges(run.options);
  if (!options.variables.empty())
    run.variables = graph.find(options.variables);
  if (options.restart)
    run.state = std::make_shared<TrainingState>();
  run.options.variables.clear();
  run.options.compile = {};
  run.options.restart = run.isFromFile = false;
  return run;
}

/// One value whose elements sum to those of all `losses`.
NodeId totalLoss(GraphState &graph, llvm::ArrayRef<NodeId> losses) {
  if (losses.empty())
    fail("trainer: the graph names no loss, so it needs one");
  if (losses.size() == 1)
    return losses.front();
  std::optional<NodeId> total;
  for (NodeId loss : losses) {
    NodeId sum = addOp(graph, opNamed("reduce_sum"), {graph.handle(loss)}, {}).front();
    total = total ? addOp(graph, opNamed("add"), graph.handles({*total, sum}), {}).front() : sum;
  }
  return total.value_or(0);
}

} // namespace

std::shared_ptr<TrainingStep> buildTrainingStep(GraphState &graph, const Operand &loss,
                                                const std::optional<Updater> &updater,
                                                const TrainingOptions &options) {
  TrainingRun run = runFor(graph, updater, options);
  std::vector<NodeId> losses = std::holds_alternative<std::monostate>(loss.content)
                                   ? graph.losses
                                   : std::vector{graph.find(loss)};
  std::shared_ptr<TrainingStep> step;
  graph.temporarily([&] {
    std::vector results{totalLoss(graph, losses)};
    std::vector<NodeId> variables = trainedVariables(graph, results.front(), run.variables);
    UpdateBuilder builder(graph, run);
    builder.addUpdates(variables, addGradients(graph, results.front(), variables));
    llvm::append_range(results, builder.nextValues);
    std::vector<NodeId> leading = graph.features;
    llvm::append_range(leading, graph.labels);
    step = std::make_shared<TrainingStep>(
        Slice(graph, results, builder.updated, leading), options.compile,
        (updater ? *updater : run.updater).learningRate, builder.scalars(), run.state);
  });
  graph.losses = losses;
  graph.training = run;
  return step;
}

void TrainingStep::run(std::span<const ArrayView> inputs, Caller &caller) {
  // The schedule is the user's code, so it runs outside the lock.
  double rate = schedule(schedule.form().countsEpochs ? state->epoch : state->iteration);
  if (!std::isfinite(rate))
    fail("trainer: the learning rate of iteration {0} is {1}", state->iteration.load(), rate);
  std::unique_lock lock(*callable.about().contentsMutex, std::defer_lock);
  acquire(lock, caller);
  scalars.learningRate->write().elements<double>()[0] = rate;
  scalars.iteration->write().elements<int64_t>()[0] = state->iteration;
  callable.callLocked(inputs, nullptr, caller);
  ++state->iteration;
  ++scalars.graphSteps->write().elements<int64_t>()[0];
}

} // namespace sdfuse
