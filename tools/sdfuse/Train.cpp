#include "tools/sdfuse/Commands.h"
#include "tools/sdfuse/Messages.h"
#include "tools/sdfuse/data/Elements.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <iostream>
#include <unistd.h>

namespace sdfuse::command {
namespace {

volatile std::sig_atomic_t isInterrupted = 0;

/// A second interrupt ends the process as usual.
void noteInterrupt(int signal) {
  isInterrupted = 1;
  std::signal(signal, SIG_DFL);
}

Updater updaterNamed(const std::string &name) {
  struct Choice {
    std::string name;
    Updater updater;
  };
  const Choice choices[] = {{"sgd", Updater::sgd()},           {"nesterovs", Updater::nesterovs()},
                            {"adagrad", Updater::adaGrad()},   {"rmsprop", Updater::rmsProp()},
                            {"adadelta", Updater::adaDelta()}, {"adam", Updater::adam()},
                            {"amsgrad", Updater::amsGrad()},   {"nadam", Updater::nadam()},
                            {"adamax", Updater::adaMax()}};
  const Choice *found = std::ranges::find(choices, name, &Choice::name);
  if (found == std::end(choices))
    fail("there is no updater ", inQuotes(name), "; the updaters are ", namesOf(choices));
  return found->updater;
}

/// The model's own, but for what the flags say.
TrainingSetup setupFor(const Graph &graph, const TrainRequest &request) {
  std::optional<TrainingSetup> saved = graph.training();
  if (request.updater.empty() && !saved)
    fail("the model has no training configuration; give --updater");
  if (request.updater.empty() && !saved->missing.empty())
    fail("the model's training configuration needs ", saved->missing,
         ", which sdfuse does not support; give --updater");
  TrainingSetup setup = saved ? *saved : TrainingSetup{Updater::sgd()};
  if (!request.updater.empty())
    setup.updater = updaterNamed(request.updater);
  if (request.learningRate && setup.updater.op == Updater::adaDelta().op)
    fail("adadelta has no learning rate; its --hyperparameters are rho and epsilon");
  if (request.learningRate)
    setup.updater.learningRate = *request.learningRate;
  if (!request.hyperparameters.empty())
    setup.updater.hyperparameters = request.hyperparameters;
  for (const TrainingFlag &flag : trainingFlags)
    if (std::optional<double> number = request.options.at(flag.name))
      setup.options.*flag.field = *number;
  if (!request.variables.empty())
    setup.options.variables = operandsNamed(request.variables);
  setup.options.restart = request.restart;
  return setup;
}

/// The array that a file stores with a feature or a label is only the last batch that it saw.
std::vector<TensorInfo> withoutDataDefaults(const Graph &graph, const Trainer &trainer) {
  std::vector<TensorInfo> inputs = trainer.inputs();
  size_t numMapped = std::min(graph.features().size() + graph.labels().size(), inputs.size());
  for (TensorInfo &input : std::span(inputs).first(numMapped))
    input.hasDefault = false;
  return inputs;
}

/// As many as `--steps` needs. The trainer refuses arrays that have no rows.
int64_t epochsFor(const TrainRequest &request, const std::vector<ArrayView> &arrays) {
  auto divideUp = [](int64_t total, int64_t part) { return (total + part - 1) / part; };
  int64_t rows = arrays.empty() || arrays[0].shape.empty() ? 0 : arrays[0].shape[0];
  return rows > 0 ? divideUp(request.steps.value_or(1), divideUp(rows, request.fit.batchSize)) : 1;
}

/// Finds out before the training, and not after it, that the format or the folder will not do.
void rehearseSave(const Graph &graph, const std::filesystem::path &destination) {
  if (is_directory(destination))
    fail("cannot save to ", inQuotes(destination.native()), ", which is a folder");
  std::filesystem::path trial = destination;
  trial.replace_filename(".sdfuse-trial-" + std::to_string(getpid()) +
                         destination.extension().string());
  try {
    graph.save(trial);
  } catch (const Error &error) {
    std::string message = error.what();
    if (size_t at = message.find(trial.native()); at != std::string::npos)
      message.replace(at, trial.native().size(), destination.native());
    fail(message);
  }
  remove(trial);
}

bool isFinite(const Graph &graph, const Value &variable) {
  Array contents = convert(graph.value(variable), nativeDType(variable.dtype()));
  return withNativeType(contents.dtype(), [&]<typename T>(T) {
    return std::ranges::all_of(contents.elements<T>(), [](T each) { return std::isfinite(each); });
  });
}

std::vector<Value> finiteVariables(const Graph &graph) {
  std::vector<Value> variables = graph.variables();
  std::erase_if(variables, [&](const Value &variable) { return !isFinite(graph, variable); });
  return variables;
}

[[noreturn]] void failForDivergence(const auto &...symptom) {
  fail(symptom..., ", so nothing was saved; check the data, or lower the learning rate");
}

} // namespace

void train(const Graph &graph, const Request &request) {
  const TrainRequest &training = request.train;
  graph.makeTrainable(operandsNamed(training.constants));
  TrainingSetup setup = setupFor(graph, training);
  setup.options.compile = request.compile;
  if (training.loss.empty() && graph.losses().empty())
    fail("the model names no loss; give --loss");
  Trainer trainer = graph.trainer(training.loss.empty() ? Operand() : training.loss, setup.updater,
                                  setup.options);
  NamedArrays data = readInputs(graph, trainer.inputs(), request.inputs);
  std::vector<ArrayView> arrays = inCallingOrder(data, withoutDataDefaults(graph, trainer));
  rehearseSave(graph, request.destination);

  FitOptions options = training.fit;
  options.epochs = training.epochs.value_or(epochsFor(training, arrays));
  int64_t firstEpoch = trainer.epoch(), steps = 0;
  options.afterStep = [&](const Progress &progress) {
    if (!std::isfinite(progress.loss))
      failForDivergence("the loss of step ", trainer.iteration(), " is ", progress.loss);
    return ++steps != training.steps && !isInterrupted;
  };
  std::vector<Value> wereFinite = finiteVariables(graph);
  std::signal(SIGINT, noteInterrupt);
  History history = trainer.fit(arrays, options);
  // No loss shows what the last step did.
  for (const Value &variable : wereFinite)
    if (!isFinite(graph, variable))
      failForDivergence("the variable ", inQuotes(variable.name()), " is no longer finite");
  graph.save(request.destination);

  std::cout << "epoch,loss\n";
  for (double loss : history.epochLosses)
    std::cout << ++firstEpoch << ',' << loss << '\n';
  if (isInterrupted)
    fail("interrupted; saved ", request.destination, " at iteration ", trainer.iteration());
  if (options.showProgress)
    std::cerr << "saved " << request.destination << " at iteration " << trainer.iteration() << '\n';
}

} // namespace sdfuse::command
