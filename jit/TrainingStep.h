#pragma once

#include "jit/Program.h"

#include "sdfuse/Training.h"

#include <atomic>

namespace sdfuse {

/// A program that returns the loss and updates the variables, and the scalars that steer it.
class TrainingStep {
public:
  struct Scalars {
    std::shared_ptr<Stored> learningRate;
    /// This trainer's steps.
    std::shared_ptr<Stored> iteration;
    /// The steps of all the graph's trainers.
    std::shared_ptr<Stored> graphSteps;
  };

  TrainingStep(std::shared_ptr<const Program> program, Schedule schedule, Scalars scalars)
      : program(std::move(program)), schedule(std::move(schedule)), scalars(std::move(scalars)) {}

  void run(std::span<const ArrayView> inputs, Caller &caller);
  int64_t iteration() const { return stepsDone; }

  const std::shared_ptr<const Program> program;

private:
  Schedule schedule;
  Scalars scalars;
  std::atomic<int64_t> stepsDone = 0;
};

/// Adds the gradients and the updates to `graph`, whose lock the caller holds, and compiles them.
std::shared_ptr<TrainingStep> buildTrainingStep(GraphState &graph, const Operand &loss,
                                                const Updater &updater,
                                                const TrainingOptions &options);

} // namespace sdfuse
