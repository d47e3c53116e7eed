// The driver's functions for modules, launches and graphs.

#include "Machine.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace sdfuse::cuda {

using namespace emulator;

/// What a block may use without asking for more.
constexpr size_t plainSharedBytes = size_t{48} << 10;

struct KernelObject {
  KernelCode code;
  size_t maxDynamicSharedBytes = plainSharedBytes - code.staticSharedBytes;
};

struct ModuleObject {
  std::vector<Kernel> kernels;
  std::vector<Address> variables;
};

struct GraphNodeObject {
  std::weak_ptr<KernelObject> kernel;
  Launch launch;
};

struct GraphObject {
  std::deque<GraphNodeObject> nodes;
};

struct GraphInstanceObject {
  std::weak_ptr<GraphObject> origin;
  std::deque<GraphNodeObject> nodes;
};

namespace {

/// From the programming guide's table of compute capabilities.
size_t maxSharedBytes() {
  int sm = settings().sm;
  size_t kibibytes = sm < 75 ? 96 : sm == 75 ? 64 : sm == 80 ? 163 : sm == 90 ? 227 : 99;
  return kibibytes << 10;
}

/// From the release notes of the PTX ISA, which since CUDA 11.0 is four versions behind.
void checkTarget(const ModuleCode &module) {
  int driver = settings().driverVersion;
  require(module.version <= (driver / 1000 - 4) * 10 + driver % 1000 / 10,
          "the provided PTX was compiled with an unsupported toolchain",
          Result::UnsupportedPtxVersion);
  int oldestVersion = module.sm >= 89 ? 78 : module.sm >= 80 ? 70 : module.sm >= 75 ? 63 : 60;
  require(module.version >= oldestVersion, "the PTX version does not support its target",
          Result::InvalidPtx);
  require(module.sm <= settings().sm, "the PTX is for a later device", Result::InvalidPtx);
  for (const KernelCode &kernel : module.kernels)
    require(kernel.staticSharedBytes <= plainSharedBytes && kernel.parameterBytes <= 4096,
            "a kernel has too much shared data or too many parameters", Result::InvalidPtx);
}

/// Lets tests keep each module's text, or run other text in its place.
std::string intercept(const char *image) {
  if (const char *folder = setting("KEEP")) {
    std::filesystem::create_directories(folder);
    std::ofstream(std::string(folder) + "/" + std::to_string(std::hash<std::string_view>()(image)) +
                  ".ptx")
        << image;
  }
  const char *replacement = setting("REPLACE");
  if (!replacement)
    return image;
  std::ostringstream text;
  text << std::ifstream(replacement).rdbuf();
  return text.str();
}

Module loadModule(ContextObject &context, const char *image) {
  ModuleObject module;
  ModuleCode code = parsePtx(intercept(image), [&](const std::vector<std::byte> &contents) {
    Address address = module.variables.emplace_back(context.allocate(contents.size()));
    std::ranges::copy(contents, context.at(address, contents.size()));
    return address;
  });
  checkTarget(code);
  for (KernelCode &kernel : code.kernels)
    module.kernels.push_back(handles<KernelObject>().add(&context, {std::move(kernel)}));
  return handles<ModuleObject>().add(&context, module);
}

GraphNodeObject checkedLaunch(ContextObject &context, const KernelNode &given) {
  auto kernel = handles<KernelObject>().get(given.kernel, &context);
  const KernelCode &code = kernel->code;
  Launch launch{&code, std::to_array(given.grid), std::to_array(given.block), given.sharedBytes};
  auto [x, y, z] = launch.grid;
  require(x > 0 && x <= INT32_MAX && y > 0 && y <= UINT16_MAX && z > 0 && z <= UINT16_MAX,
          "the grid is empty or too large");
  uint64_t threads = uint64_t{given.block[0]} * given.block[1] * given.block[2];
  require(threads > 0 && threads <= std::min<uint64_t>(code.maxThreads, 1024) &&
              given.block[2] <= 64 && threads == code.requiredThreads.value_or(threads),
          "the kernel cannot have that many threads");
  require(given.sharedBytes <= kernel->maxDynamicSharedBytes,
          "the kernel cannot have that much shared memory");
  require(!given.extra && (given.parameters || code.parameters.empty()), "no parameters");
  launch.parameters.resize(code.parameterBytes);
  for (size_t index = 0; index < code.parameters.size(); ++index)
    std::memcpy(&launch.parameters[code.parameters[index].offset], given.parameters[index],
                code.parameters[index].bytes);
  return {kernel, launch};
}

void enqueue(ContextObject &context, Stream stream, const GraphNodeObject &node) {
  context.queue(stream).push([&context, node] {
    require(!node.kernel.expired(), "a module was unloaded before its kernel had run",
            Result::LaunchFailed);
    runKernel(node.launch, [&](uint64_t address) -> Region & { return context.find(address); });
  });
}

} // namespace

Result cuModuleLoadDataEx(Module *module, const void *image, unsigned count, JitOption *options,
                          void **values) {
  Result result = enterContext(__func__, [&](ContextObject &context) {
    *module = loadModule(context, static_cast<const char *>(image));
  });
  auto valueOf = [&](JitOption option) {
    size_t index = std::find(options, options + count, option) - options;
    return index < count ? values[index] : nullptr;
  };
  if (result == Result::InvalidPtx && valueOf(JitOption::ErrorLog))
    std::snprintf(static_cast<char *>(valueOf(JitOption::ErrorLog)),
                  reinterpret_cast<uintptr_t>(valueOf(JitOption::ErrorLogBytes)),
                  "emulator: the module was refused");
  return result;
}

Result cuModuleUnload(Module handle) {
  return enterContext(__func__, [&](ContextObject &context) {
    auto module = handles<ModuleObject>().get(handle, &context);
    for (Kernel kernel : module->kernels)
      handles<KernelObject>().remove(kernel, &context);
    for (Address variable : module->variables)
      context.free(variable);
    handles<ModuleObject>().remove(handle, &context);
  });
}

Result cuModuleGetFunction(Kernel *kernel, Module module, const char *name) {
  return enterContext(__func__, [&](ContextObject &context) {
    const std::vector<Kernel> &kernels = handles<ModuleObject>().get(module, &context)->kernels;
    auto found =
        std::ranges::find_if(kernels, [&](Kernel each) { return each->code.name == name; });
    require(found != kernels.end(), "named symbol not found", Result::NotFound);
    *kernel = *found;
  });
}

Result cuFuncSetAttribute(Kernel handle, FunctionAttribute attribute, int value) {
  return enterContext(__func__, [&](ContextObject &context) {
    auto kernel = handles<KernelObject>().get(handle, &context);
    require(attribute == FunctionAttribute::MaxDynamicSharedBytes && value >= 0 &&
                value + kernel->code.staticSharedBytes <= maxSharedBytes(),
            "the device does not have that much shared memory");
    kernel->maxDynamicSharedBytes = value;
  });
}

Result cuLaunchKernel(Kernel kernel, unsigned gridX, unsigned gridY, unsigned gridZ,
                      unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                      Stream stream, void **parameters, void **extra) {
  return enterContext(__func__, [&](ContextObject &context) {
    KernelNode node{
        kernel, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, parameters, extra};
    enqueue(context, stream, checkedLaunch(context, node));
  });
}

Result cuGraphCreate(GraphTemplate *graph, unsigned flags) {
  return enterContext(__func__, [&](ContextObject &context) {
    require(flags == 0, "the flags must be 0");
    *graph = handles<GraphObject>().add(&context);
  });
}

Result cuGraphDestroy(GraphTemplate graph) {
  return enterContext(
      __func__, [&](ContextObject &context) { handles<GraphObject>().remove(graph, &context); });
}

Result cuGraphAddKernelNode_v2(GraphNode *node, GraphTemplate graph, const GraphNode *dependencies,
                               size_t count, const KernelNode *launch) {
  return enterContext(__func__, [&](ContextObject &context) {
    auto &nodes = handles<GraphObject>().get(graph, &context)->nodes;
    require(nodes.empty() ? count == 0 : count == 1 && *dependencies == &nodes.back(),
            "the emulator runs only graphs in which each node follows the one before");
    *node = &nodes.emplace_back(checkedLaunch(context, *launch));
  });
}

Result cuGraphInstantiateWithFlags(GraphInstance *instance, GraphTemplate handle, uint64_t flags) {
  return enterContext(__func__, [&](ContextObject &context) {
    require(flags == 0, "unknown flags");
    auto graph = handles<GraphObject>().get(handle, &context);
    *instance = handles<GraphInstanceObject>().add(&context, {graph, graph->nodes});
  });
}

Result cuGraphExecKernelNodeSetParams_v2(GraphInstance handle, GraphNode node,
                                         const KernelNode *launch) {
  return enterContext(__func__, [&](ContextObject &context) {
    auto instance = handles<GraphInstanceObject>().get(handle, &context);
    auto graph = instance->origin.lock();
    for (size_t index = 0; graph && index < instance->nodes.size(); ++index) {
      if (&graph->nodes[index] == node) {
        instance->nodes[index] = checkedLaunch(context, *launch);
        return;
      }
    }
    fault(Result::InvalidValue, "the node is not in the graph that was instantiated");
  });
}

Result cuGraphExecDestroy(GraphInstance instance) {
  return enterContext(__func__, [&](ContextObject &context) {
    handles<GraphInstanceObject>().remove(instance, &context);
  });
}

Result cuGraphLaunch(GraphInstance instance, Stream stream) {
  return enterContext(__func__, [&](ContextObject &context) {
    for (const GraphNodeObject &node :
         handles<GraphInstanceObject>().get(instance, &context)->nodes)
      enqueue(context, stream, node);
  });
}

} // namespace sdfuse::cuda
