// How a graph is being trained and how far that has come: what a saved run resumes from.

#pragma once

#include "jit/call/Stored.h"
#include "jit/runtime/SharedMutex.h"

#include "sdfuse/Training.h"

#include <atomic>
#include <map>

namespace sdfuse {

using NodeId = size_t;

/// Shared by the graph and the trainers that continue the run.
struct TrainingState {
  /// For each variable, its arrays by the name of the updater op's operand, such as "m". They have
  /// its shape, and are float32 unless it is float64. One that is absent starts as zeros.
  std::map<NodeId, std::map<std::string, std::shared_ptr<Stored>>> updaterArrays;
  std::atomic<int64_t> iteration = 0;
  std::atomic<int64_t> epoch = 0;
  /// Held for a whole step, from the reading of its rate on. It comes before `contentsMutex`.
  runtime::SharedMutex turn;

  /// Adds the array to `updaterArrays` if it is absent.
  std::shared_ptr<Stored> arrayFor(NodeId variable, const std::string &operand, DType dtype,
                                   const Shape &shape);
};

struct TrainingRun {
  /// Its schedule is only a form: see `Schedule::fromForm`.
  Updater updater;
  /// Without `variables`, which would keep the graph alive.
  TrainingOptions options;
  /// Empty for every float variable that the loss depends on.
  std::vector<NodeId> variables;
  /// What a file's configuration needs and we lack, as a noun phrase. A trainer then needs an
  /// updater of its own.
  std::string missing;
  /// No trainer has taken it up since it was loaded.
  bool isFromFile = false;
  std::shared_ptr<TrainingState> state = std::make_shared<TrainingState>();
};

/// The run that `Graph::trainer` starts or continues. Refuses settings that make no sense.
TrainingRun runFor(const GraphState &graph, const std::optional<Updater> &updater,
                   const TrainingOptions &options);

/// Refuses a rate that is negative or not finite. `position` counts what the schedule counts.
double checkedRate(const Schedule &schedule, int64_t position);

} // namespace sdfuse
