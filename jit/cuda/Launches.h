// The kernel launches of one call, and the ways to queue them.

#pragma once

#include "jit/cuda/Context.h"
#include "lowering/Abi.h"

#include "llvm/ADT/SmallVector.h"

#include <list>
#include <mutex>

namespace sdfuse::cuda {

struct Launch {
  bool operator==(const Launch &) const = default;

  Kernel kernel;
  unsigned blocks, threads, sharedBytes;
  llvm::SmallVector<abi::Word, 16> arguments;
};

/// Each starts when the one before it has ended.
using Launches = llvm::SmallVector<Launch, 8>;

void enqueue(Context context, const Launch &launch);

/// Queues a function's launches as a CUDA graph, which costs about as much as one launch does.
class Replayer {
public:
  explicit Replayer(Context context) : context(context) {}

  void enqueue(const Launches &launches);

private:
  struct Graph {
    /// What it launches now.
    Launches launches;
    std::vector<GraphNode> nodes;
    Owned<GraphTemplate, &Driver::cuGraphDestroy> origin;
    Owned<GraphInstance, &Driver::cuGraphExecDestroy> instance;
  };

  Graph build(const Launches &launches) const;
  void update(Graph &graph, const Launches &launches) const;
  /// Moves it to the front.
  Graph &graphFor(const Launches &launches);

  Context context;
  std::mutex mutex;
  bool hasRun = false;
  /// The most recently used first.
  std::list<Graph> graphs;
};

} // namespace sdfuse::cuda
