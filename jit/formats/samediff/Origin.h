// What a file holds that a graph has no place for. The writer puts it back.

#pragma once

#include "jit/formats/samediff/Schema_generated.h"
#include "jit/training/TrainingRun.h"

namespace sdfuse::samediff {

/// The id of the graphs that we write, in which an empty shape is surely a scalar's.
inline constexpr int64_t ownGraphId = 0x736466757365;

struct Origin {
  struct Node {
    /// All of it if it cannot run, and else only its name and its control dependencies.
    flat::NodeT record;
    bool isWhole = false;
    std::vector<NodeId> inputs, results;
  };

  std::vector<Node> nodes;
  /// Each has `contents` only if the graph does not.
  std::map<NodeId, flat::VariableT> variables;
  std::string training;
  /// Those of an updater that sdfuse lacks.
  std::vector<flat::UpdaterStateT> updaterStates;
};

} // namespace sdfuse::samediff
