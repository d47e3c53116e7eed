#pragma once

#include "jit/call/Callable.h"
#include "jit/training/TrainingRun.h"

namespace sdfuse {

/// A program that returns the loss and updates the variables, and the scalars that steer it.
class TrainingStep {
public:
  struct Scalars {
    std::shared_ptr<Stored> learningRate;
    /// The run's steps.
    std::shared_ptr<Stored> iteration;
    /// The steps of all the graph's trainers.
    std::shared_ptr<Stored> graphSteps;
  };

  TrainingStep(const Slice &slice, const CompileOptions &options, Schedule schedule,
               Scalars scalars, std::shared_ptr<TrainingState> state)
      : callable(slice, options), state(std::move(state)), firstEpoch(this->state->epoch),
        schedule(std::move(schedule)), scalars(std::move(scalars)) {}

  void run(std::span<const ArrayView> inputs, Caller &caller);

  const Callable callable;
  const std::shared_ptr<TrainingState> state;
  const int64_t firstEpoch;

private:
  Schedule schedule;
  Scalars scalars;
};

/// Compiles the gradients and the updates, and makes their run the graph's. The caller holds the
/// graph's lock.
std::shared_ptr<TrainingStep> buildTrainingStep(GraphState &graph, const Operand &loss,
                                                const std::optional<Updater> &updater,
                                                const TrainingOptions &options);

} // namespace sdfuse
