// Learning-rate schedules, updaters, and the compiled training step.

#pragma once

#include "sdfuse/Function.h"
#include "sdfuse/Value.h"

#include <functional>
#include <optional>

namespace sdfuse {

/// The learning rate of each iteration, counted from 0. A change of rate compiles nothing.
class SDFUSE_API Schedule {
public:
  /// A schedule as data, which is how a file holds it.
  struct Form {
    /// "constant", the name of a method below, or "function" for the user's own.
    std::string kind;
    /// The method's parameters.
    std::vector<double> numbers;
    /// The length of each warm-up, in the order in which they were added.
    std::vector<int64_t> warmups;
    /// A trainer passes it the epoch instead of the iteration.
    bool countsEpochs = false;
  };

  Schedule(double rate); // NOLINT(google-explicit-constructor)
  explicit Schedule(std::function<double(int64_t)> rateAt)
      : description{"function"}, rateAt(std::move(rateAt)) {}
  /// A "function" gives a schedule that fails when it is used.
  static Schedule fromForm(const Form &form);

  /// `initial * gamma^i`
  static Schedule exponential(double initial, double gamma);
  /// `initial * gamma^floor(i / every)`
  static Schedule step(double initial, double gamma, int64_t every);
  /// `initial / (1 + gamma * i)^power`
  static Schedule inverse(double initial, double gamma, double power);
  /// `initial * (1 - i / iterations)^power`, and 0 from there on.
  static Schedule polynomial(double initial, double power, int64_t iterations);
  /// Half a cosine from `initial` down to `last`, which it reaches at `iterations` and keeps.
  static Schedule cosine(double initial, int64_t iterations, double last = 0);
  /// Rises linearly to this schedule's first rate over `iterations`, and then starts it.
  Schedule withWarmup(int64_t iterations) const;

  double operator()(int64_t iteration) const { return rateAt(iteration); }
  const Form &form() const { return description; }

private:
  Form description;
  std::function<double(int64_t)> rateAt;
};

/// An updater op and its hyperparameters. The defaults are ND4J's.
struct Updater {
  std::string op;
  Schedule learningRate;
  /// The op's other hyperparameters, in its order.
  std::vector<double> hyperparameters;

  static Updater sgd(const Schedule &rate = 1e-3) { return {"sgd_updater", rate, {}}; }
  static Updater nesterovs(const Schedule &rate = 0.1, double momentum = 0.9) {
    return {"nesterovs_updater", rate, {momentum}};
  }
  static Updater adaGrad(const Schedule &rate = 0.1, double epsilon = 1e-6) {
    return {"ada_grad_updater", rate, {epsilon}};
  }
  static Updater rmsProp(const Schedule &rate = 0.1, double decay = 0.95, double epsilon = 1e-8) {
    return {"rms_prop_updater", rate, {decay, epsilon}};
  }
  /// AdaDelta has no learning rate; weight decay takes it to be 1.
  static Updater adaDelta(double rho = 0.95, double epsilon = 1e-6) {
    return {"ada_delta_updater", 1, {rho, epsilon}};
  }
  static Updater adam(const Schedule &rate = 1e-3, double beta1 = 0.9, double beta2 = 0.999,
                      double epsilon = 1e-8) {
    return {"adam_updater", rate, {beta1, beta2, epsilon}};
  }
  static Updater amsGrad(const Schedule &rate = 1e-3, double beta1 = 0.9, double beta2 = 0.999,
                         double epsilon = 1e-8) {
    return {"ams_grad_updater", rate, {beta1, beta2, epsilon}};
  }
  static Updater nadam(const Schedule &rate = 1e-3, double beta1 = 0.9, double beta2 = 0.999,
                       double epsilon = 1e-8) {
    return {"nadam_updater", rate, {beta1, beta2, epsilon}};
  }
  static Updater adaMax(const Schedule &rate = 1e-3, double beta1 = 0.9, double beta2 = 0.999,
                        double epsilon = 1e-8) {
    return {"ada_max_updater", rate, {beta1, beta2, epsilon}};
  }
};

/// A step applies these in the order of the fields. 0 turns one off.
struct TrainingOptions {
  /// What to train. By default, every float variable that the loss depends on.
  Operands variables;
  /// Clamps each element of a gradient to `[-clipValue, clipValue]`.
  double clipValue = 0;
  /// Scales each gradient down to at most this L2 norm.
  double clipNorm = 0;
  /// Scales all gradients down to at most this joint L2 norm.
  double clipGlobalNorm = 0;
  /// Adds `l1 * sign(w)` to the gradient.
  double l1 = 0;
  /// Adds `l2 * w` to the gradient.
  double l2 = 0;
  /// Adds `weightDecay * learning rate * w` to the update, after the updater.
  double weightDecay = 0;
  CompileOptions compile;
  /// Leaves the learning rate out of the weight decay.
  bool weightDecayIgnoresRate = false;
  /// Follows the gradient of the loss upwards.
  bool maximize = false;
  /// Starts from a fresh updater state at iteration 0, whatever the graph holds.
  bool restart = false;
};

/// How a graph is being trained, and how far that has come.
struct TrainingSetup {
  Updater updater;
  TrainingOptions options;
  int64_t iteration = 0;
  int64_t epoch = 0;
  /// What a file's configuration needs and sdfuse lacks. Empty if nothing.
  std::string missing;
};

struct Progress {
  int64_t epoch;
  /// The steps of this epoch that are done.
  int64_t steps;
  /// That of the last step.
  double loss;
};

struct FitOptions {
  int64_t epochs = 1;
  /// These three apply to arrays, not to a `BatchSource`. The last batch may be short. The order
  /// follows from the seed and from the epoch at which the trainer took up its run.
  int64_t batchSize = 32;
  bool shuffle = true;
  uint64_t seed = 0;
  /// Shows a progress bar on standard error.
  bool showProgress = true;
  /// Runs after each step, and stops the training by returning false.
  std::function<bool(const Progress &)> afterStep;
};

struct History {
  std::vector<double> stepLosses;
  /// The mean of each epoch's step losses.
  std::vector<double> epochLosses;
};

/// Gives the inputs of an epoch's next step, or nothing at its end. The next call starts a new one.
using BatchSource = std::function<std::optional<std::vector<Array>>()>;

class TrainingStep;

/// Forward pass, backward pass and update as one native call. Copies share their updater state.
class SDFUSE_API Trainer {
public:
  explicit Trainer(std::shared_ptr<TrainingStep> compiled) : compiled(std::move(compiled)) {}

  /// The placeholders that the loss depends on: the graph's features, its labels, and then the
  /// others in order of creation.
  const std::vector<TensorInfo> &inputs() const;
  /// The number of steps done.
  int64_t iteration() const;
  /// The number of epochs done.
  int64_t epoch() const;
  /// Counts an epoch, as `fit` does after each whole one.
  void finishEpoch() const;

  /// Changes the variables in place, and returns the loss that they gave before. A step that fails
  /// changes nothing.
  Array step(const ArrayViews &inputs) const;
  void step(std::span<const ArrayView> inputs, Caller &caller) const;

  /// Trains on arrays, one for each input, that hold an example in each row.
  History fit(const ArrayViews &data, const FitOptions &options = {}) const;
  History fit(const BatchSource &batches, const FitOptions &options = {}) const;

  /// As `Function::explain`. The variables stay as they are.
  Explanation explain() const;
  Explanation explain(const ArrayViews &inputs) const;

private:
  std::shared_ptr<TrainingStep> compiled;
};

} // namespace sdfuse
