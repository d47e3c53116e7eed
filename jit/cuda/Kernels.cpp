#include "jit/cuda/Kernels.h"

#include "jit/support/Fail.h"

#include "llvm/ADT/STLExtras.h"

namespace sdfuse::cuda {

static Module loadModule(const ContextScope &api, const std::string &ptx) {
  std::array<char, 4096> log{};
  std::array options{JitOption::ErrorLog, JitOption::ErrorLogBytes};
  std::array<void *, 2> values{log.data(), reinterpret_cast<void *>(log.size() - 1)};
  Module module = nullptr;
  Result result = api->cuModuleLoadDataEx.attempt(&module, ptx.c_str(), options.size(),
                                                  options.data(), values.data());
  if (result != Result::Success)
    fail("the NVIDIA driver cannot load the kernels ({0}) {1}", describe(result), log.data());
  return module;
}

/// The runtime's side of one call: its memory, and a list of its launches. Generated code calls
/// it, so it must not throw there.
class Kernels::Call : public abi::gpu::Runtime {
public:
  explicit Call(Kernels &owner)
      : Runtime{
            .reserve = [](Runtime *self,
                          int64_t bytes) { return static_cast<Call *>(self)->reserveArena(bytes); },
            .launch = [](Runtime *self,
                         auto... launch) { static_cast<Call *>(self)->add(launch...); }},
        owner(owner) {}
  Call(const Call &) = delete;
  ~Call() {
    for (MemoryPool::Block block : llvm::reverse(blocks))
      owner.device.memory.release(block, /*isOnOtherStreams=*/false);
  }

  abi::Word allocate(int64_t bytes) {
    Address address =
        bytes < 0 ? 0 : blocks.emplace_back(owner.device.memory.allocate(bytes)).address;
    if (!address)
      owner.device.failForMemory("the intermediate values of a call", bytes);
    return static_cast<abi::Word>(address);
  }

  /// Also those with no blocks.
  Launches launches;
  int64_t arenaBytes = 0;
  std::exception_ptr failure;

private:
  void keepingFailure(auto action) noexcept {
    try {
      action();
    } catch (...) {
      failure = std::current_exception();
    }
  }

  abi::Word reserveArena(int64_t bytes) {
    abi::Word address = 0;
    keepingFailure([&] { address = allocate(arenaBytes = bytes); });
    return address;
  }

  void add(int64_t index, int64_t grid, int64_t threads, int64_t sharedBytes,
           const abi::Word *arguments, int64_t count) {
    keepingFailure([&] {
      if (grid > INT32_MAX)
        fail("a kernel needs {0} blocks, but a GPU launches at most {1}", grid, INT32_MAX);
      Loaded &kernel = owner.kernels[index];
      if (sharedBytes > kernel.sharedBytes) {
        owner.device.enter()->cuFuncSetAttribute(
            kernel.handle, FunctionAttribute::MaxDynamicSharedBytes, sharedBytes);
        kernel.sharedBytes = sharedBytes;
      }
      launches.push_back({kernel.handle,
                          static_cast<unsigned>(grid),
                          static_cast<unsigned>(threads),
                          static_cast<unsigned>(sharedBytes),
                          {arguments, arguments + count}});
    });
  }

  Kernels &owner;
  llvm::SmallVector<MemoryPool::Block, 2> blocks;
};

Kernels::Kernels(const ObjectCode &code)
    : device(Device::at(code.device)), hasChecks(!code.signature.checks.empty()),
      kernels(code.kernelNames.size()) {
  if (kernels.empty())
    return;
  ContextScope api = device.enter();
  module = {loadModule(api, code.ptx), {device.context}};
  for (auto [kernel, name] : llvm::zip_equal(kernels, code.kernelNames))
    api->cuModuleGetFunction(&kernel.handle, module.get(), name.c_str());
}

/// The driver does not promise to keep a module for the launches that are queued.
Kernels::~Kernels() {
  cleanUp(device.context, [](const ContextScope &api) { api->cuStreamSynchronize(defaultStream); });
}

void Kernels::enqueueTimed(const Launches &launches, runtime::CallRecord &record) {
  std::vector<OwnedEvent> events;
  events.push_back(recordEvent(device.context, EventFlags::Timed));
  for (const Launch &launch : launches) {
    if (launch.blocks > 0)
      enqueue(device.context, launch);
    events.push_back(recordEvent(device.context, EventFlags::Timed));
  }
  ContextScope api = device.enter();
  api->cuStreamSynchronize(defaultStream);
  for (auto [start, end] : llvm::zip(events, llvm::drop_begin(events))) {
    float milliseconds = 0;
    api->cuEventElapsedTime(&milliseconds, start.get(), end.get());
    record.launchSeconds.push_back(milliseconds / 1e3);
  }
}

int64_t Kernels::run(abi::gpu::Entry entry, const abi::Word *buffers, runtime::CallRecord *record) {
  ContextScope api = device.enter();
  Call call(*this);
  call.status = hasChecks ? call.allocate(sizeof(abi::Word)) : 0;
  int64_t status = entry(&call, buffers);
  if (call.failure)
    std::rethrow_exception(call.failure);
  if (status != abi::ok)
    return status;

  if (record) {
    record->arenaBytes = call.arenaBytes;
    enqueueTimed(call.launches, *record);
  } else {
    llvm::erase_if(call.launches, [](const Launch &launch) { return launch.blocks == 0; });
    replayer.enqueue(call.launches);
  }
  if (hasChecks)
    api->cuMemcpyDtoH_v2(&status, call.status, sizeof status);
  return status;
}

} // namespace sdfuse::cuda
