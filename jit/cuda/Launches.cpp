#include "jit/cuda/Launches.h"

#include "llvm/ADT/STLExtras.h"

namespace sdfuse::cuda {
namespace {

/// A caller that holds one call's results during the next one alternates between two sets of
/// addresses, and so may its inputs.
constexpr size_t maxGraphs = 4;

/// A launch as the driver takes it. The driver copies the arguments.
struct Described : KernelNode {
  explicit Described(const Launch &launch)
      : KernelNode{
            launch.kernel, {launch.blocks, 1, 1}, {launch.threads, 1, 1}, launch.sharedBytes} {
    for (const abi::Word &argument : launch.arguments)
      pointers.push_back(const_cast<abi::Word *>(&argument));
    parameters = pointers.data();
  }
  Described(const Described &) = delete;

  llvm::SmallVector<void *, 32> pointers;
};

} // namespace

void enqueue(Context context, const Launch &launch) {
  ContextScope(context)->cuLaunchKernel(launch.kernel, launch.blocks, 1, 1, launch.threads, 1, 1,
                                        launch.sharedBytes, defaultStream,
                                        Described(launch).parameters, nullptr);
}

Replayer::Graph Replayer::build(const Launches &launches) const {
  ContextScope api(context);
  Graph graph{launches};
  GraphTemplate origin = nullptr;
  api->cuGraphCreate(&origin, 0);
  graph.origin = {origin, {context}};
  for (const Launch &launch : launches) {
    Described described(launch);
    GraphNode node = nullptr;
    bool isFirst = graph.nodes.empty();
    api->cuGraphAddKernelNode_v2(&node, origin, isFirst ? nullptr : &graph.nodes.back(),
                                 isFirst ? 0 : 1, &described);
    graph.nodes.push_back(node);
  }
  GraphInstance instance = nullptr;
  api->cuGraphInstantiateWithFlags(&instance, origin, 0);
  graph.instance = {instance, {context}};
  return graph;
}

void Replayer::update(Graph &graph, const Launches &launches) const {
  ContextScope api(context);
  for (auto [node, current, wanted] : llvm::zip_equal(graph.nodes, graph.launches, launches)) {
    if (current == wanted)
      continue;
    // Launches that are queued already keep their old arguments.
    Described described(wanted);
    api->cuGraphExecKernelNodeSetParams_v2(graph.instance.get(), node, &described);
    current = wanted;
  }
}

Replayer::Graph &Replayer::graphFor(const Launches &launches) {
  auto chosen = std::ranges::find(graphs, launches, &Graph::launches);
  if (chosen == graphs.end() && graphs.size() < maxGraphs)
    return graphs.emplace_front(build(launches));
  if (chosen == graphs.end()) {
    --chosen;
    if (chosen->nodes.size() == launches.size())
      update(*chosen, launches);
    else
      *chosen = build(launches);
  }
  graphs.splice(graphs.begin(), graphs, chosen);
  return graphs.front();
}

void Replayer::enqueue(const Launches &launches) {
  ContextScope api(context);
  std::lock_guard lock(mutex);
  // Building a graph does not pay for one kernel, nor for a function that is called only once.
  if (std::exchange(hasRun, true) && launches.size() > 1)
    return api->cuGraphLaunch(graphFor(launches).instance.get(), defaultStream);
  for (const Launch &launch : launches)
    cuda::enqueue(context, launch);
}

} // namespace sdfuse::cuda
