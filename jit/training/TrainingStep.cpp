#include "jit/training/TrainingStep.h"

#include "jit/graph/AddOp.h"
#include "jit/graph/Slice.h"
#include "jit/support/Fail.h"
#include "jit/training/Updates.h"

namespace sdfuse {
namespace {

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

std::vector<NodeId> trainedVariables(GraphState &graph, NodeId loss,
                                     std::vector<NodeId> variables) {
  llvm::DenseSet<NodeId> listed;
  for (NodeId id : variables) {
    const Node &node = graph.nodes()[id];
    if (node.kind != NodeKind::Variable)
      fail("trainer: '{0}' is no variable", node.name);
    if (!listed.insert(id).second)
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

/// Keeps a forked child from inheriting half a step. The delay begins once the loss has its memory,
/// which is the last thing that the step asks of the user's code.
class StepCaller final : public Caller {
public:
  explicit StepCaller(Caller &user) : user(user) {}

  void *allocateResult(DType dtype, ShapeRef shape) override {
    void *memory = user.allocateResult(dtype, shape);
    delay.emplace();
    return memory;
  }
  bool adoptResult(const DeviceArray &result) override { return user.adoptResult(result); }
  void willBlock() noexcept override { user.willBlock(); }

private:
  Caller &user;
  std::optional<runtime::ForkDelay> delay;
};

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
    Updates updates =
        addUpdates(graph, run, variables, addGradients(graph, results.front(), variables));
    llvm::append_range(results, updates.nextValues);
    std::vector<NodeId> leading = graph.features;
    llvm::append_range(leading, graph.labels);
    step = std::make_shared<TrainingStep>(
        Slice(graph, results, updates.updated, leading), options.compile,
        (updater ? *updater : run.updater).learningRate,
        TrainingStep::Scalars{updates.learningRate, updates.iteration, graph.stepCount}, run.state);
  });
  graph.losses = losses;
  graph.training = run;
  return step;
}

void TrainingStep::run(std::span<const ArrayView> inputs, Caller &caller) {
  auto turn = acquire<std::unique_lock>(&state->turn, caller);
  // The schedule is the user's code, which may read the variables.
  double rate =
      checkedRate(schedule, schedule.form().countsEpochs ? state->epoch : state->iteration);
  auto lock = acquire<std::unique_lock>(callable.about().contentsMutex.get(), caller);
  scalars.learningRate->write().elements<double>()[0] = rate;
  scalars.iteration->write().elements<int64_t>()[0] = state->iteration;
  StepCaller delaying(caller);
  callable.callLocked(inputs, nullptr, delaying);
  ++state->iteration;
  ++scalars.graphSteps->write().elements<int64_t>()[0];
}

} // namespace sdfuse
