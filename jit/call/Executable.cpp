#include "jit/call/Executable.h"

#include "jit/cuda/Kernels.h"
#include "jit/support/Fail.h"

namespace sdfuse {

Executable::Executable(ObjectCode code, runtime::RunOptions options)
    : location(code.device),
      kernels(code.device == onHost ? nullptr : std::make_unique<cuda::Kernels>(code)),
      about(std::move(code.signature)), object(code.files), entry(object.entry(entryName)),
      options(options), persistent(runtime::allocateBuffer(about.persistentBytes)) {
  if (!persistent)
    fail("out of memory for {0} bytes of packed constants", about.persistentBytes);
}

Executable::~Executable() = default;

void Executable::prepare(std::span<const abi::Word> stored, uint64_t version,
                         Caller &caller) const {
  caller.willBlock();
  std::lock_guard lock(preparing);
  if (isPrepared(version))
    return;
  abi::Entry preparation = object.entry(std::string(entryName) + abi::prepareSuffix);
  runtime::CallRuntime runtime(persistent.get(), {options.maxThreads}, caller);
  about.throwIfFailed(preparation(&runtime, about.wordsForPreparing(stored).data()));
  preparedVersion.store(version, std::memory_order_release);
}

void Executable::run(const abi::Word *buffers, Caller &caller) const {
  runtime::CallRuntime runtime(persistent.get(), options, caller);
  about.throwIfFailed(entry(&runtime, buffers));
}

void Executable::runOnDevice(const abi::Word *buffers) const {
  about.throwIfFailed(
      kernels->run(reinterpret_cast<abi::gpu::Entry>(entry), buffers, options.record));
}

} // namespace sdfuse
