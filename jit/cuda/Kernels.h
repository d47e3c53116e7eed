#pragma once

#include "jit/compile/Signature.h"
#include "jit/cuda/Device.h"
#include "jit/cuda/Launches.h"
#include "jit/runtime/CallRuntime.h"
#include "lowering/gpu/Abi.h"

#include <atomic>

namespace sdfuse::cuda {

/// A function's kernels, which the driver has compiled for a device.
class Kernels {
public:
  explicit Kernels(const ObjectCode &code);
  ~Kernels();

  /// Runs the host's side of a call, and queues its launches. Returns the call's status, for which
  /// it waits only if the function has checks on its data. With a `record` it times each launch.
  int64_t run(abi::gpu::Entry entry, const abi::Word *buffers, runtime::CallRecord *record);

private:
  class Call;
  struct Loaded {
    Kernel handle = nullptr;
    /// The dynamic shared memory that its launches may have.
    std::atomic<int64_t> sharedBytes = int64_t{48} << 10;
  };

  void enqueueTimed(const Launches &launches, runtime::CallRecord &record);

  Device &device;
  bool hasChecks;
  Owned<Module, &Driver::cuModuleUnload> module;
  std::vector<Loaded> kernels;
  Replayer replayer{device.context};
};

} // namespace sdfuse::cuda
