// Spells out in named ops how a step changes the variables and the updater's state.

#pragma once

#include "jit/training/TrainingRun.h"

#include "llvm/ADT/ArrayRef.h"

namespace sdfuse {

struct Updates {
  /// The variables and states, and the next value of each.
  std::vector<NodeId> updated, nextValues;
  /// The scalars that the ops read, which are set before each step.
  std::shared_ptr<Stored> learningRate = std::make_shared<Stored>(Array::scalar(0.0));
  std::shared_ptr<Stored> iteration = std::make_shared<Stored>(Array::scalar<int64_t>(0));
};

/// The caller holds the graph's lock.
Updates addUpdates(GraphState &graph, const TrainingRun &run, llvm::ArrayRef<NodeId> variables,
                   llvm::ArrayRef<NodeId> gradients);

} // namespace sdfuse
