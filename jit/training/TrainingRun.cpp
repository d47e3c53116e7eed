#include "jit/training/TrainingRun.h"

#include "jit/graph/AddOp.h"
#include "jit/support/Fail.h"
#include "ops/Catalogue.h"

#include <cmath>

namespace sdfuse {
namespace {

bool isMagnitude(double value) { return std::isfinite(value) && value >= 0; }

void checkMagnitude(llvm::StringRef name, double value) {
  if (!isMagnitude(value))
    fail("trainer: {0} must be finite and not negative, but is {1}", name, shortest(value));
}

void checkOptions(const TrainingOptions &options) {
  checkMagnitude("the clipping value", options.clipValue);
  checkMagnitude("the clipping norm", options.clipNorm);
  checkMagnitude("the global clipping norm", options.clipGlobalNorm);
  checkMagnitude("l1", options.l1);
  checkMagnitude("l2", options.l2);
  checkMagnitude("the weight decay", options.weightDecay);
}

/// Any but epsilon is the share that an average keeps of its past. Adam divides by `1 - beta^t`.
void checkHyperparameter(llvm::StringRef name, double value) {
  if (name == "epsilon")
    return checkMagnitude(name, value);
  bool mayBeOne = !name.starts_with("beta");
  if (!isMagnitude(value) || value > 1 || (value == 1 && !mayBeOne))
    fail("trainer: {0} must be at least 0 and {1} 1, but is {2}", name,
         mayBeOne ? "at most" : "below", shortest(value));
}

void checkUpdater(const Updater &updater) {
  const sd::OpInfo &op = opNamed(updater.op);
  if (!isUpdater(op))
    fail("trainer: the op '{0}' is no updater", op.name);
  llvm::ArrayRef<double> values = updater.hyperparameters;
  for (const sd::OperandInfo &operand : op.operands) {
    if (operand.role != sd::Role::Scalar || operand.name == "learning_rate")
      continue;
    if (values.empty())
      fail("trainer: {0} needs the hyperparameter {1}", op.name, operand.name);
    checkHyperparameter(operand.name, values.consume_front());
  }
  if (!values.empty())
    fail("trainer: {0} got {1} hyperparameters too many", op.name, values.size());
  // The user's own function may not run under the graph's lock, so each step checks its rate.
  if (updater.learningRate.form().kind != "function")
    checkedRate(updater.learningRate, 0);
}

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

} // namespace

std::shared_ptr<Stored> TrainingState::arrayFor(NodeId variable, const std::string &operand,
                                                DType dtype, const Shape &shape) {
  if (auto arrays = updaterArrays.find(variable);
      arrays != updaterArrays.end() && arrays->second.contains(operand))
    return arrays->second.at(operand);
  auto zeros = std::make_shared<Stored>(Array::zeros(dtype, shape));
  return updaterArrays[variable][operand] = zeros;
}

TrainingRun runFor(const GraphState &graph, const std::optional<Updater> &updater,
                   const TrainingOptions &options) {
  TrainingRun run = updater ? newRun(graph, *updater, options) : continuedRun(graph, options);
  checkUpdater(run.updater);
  checkOptions(run.options);
  if (!options.variables.empty())
    run.variables = graph.find(options.variables);
  if (options.restart)
    run.state = std::make_shared<TrainingState>();
  run.options.variables.clear();
  run.options.compile = {};
  run.options.restart = run.isFromFile = false;
  return run;
}

double checkedRate(const Schedule &schedule, int64_t position) {
  double rate = schedule(position);
  if (!isMagnitude(rate))
    checkMagnitude(llvm::formatv("the learning rate of {0} {1}",
                                 schedule.form().countsEpochs ? "epoch" : "iteration", position)
                       .str(),
                   rate);
  return rate;
}

} // namespace sdfuse
