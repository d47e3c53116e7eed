#include "jit/Executable.h"

#include "jit/Fail.h"
#include "jit/cuda/Kernels.h"

namespace sdfuse {

Executable::Executable(ObjectCode code, std::span<const std::shared_ptr<Stored>> stored,
                       runtime::RunOptions options)
    : location(code.device),
      kernels(code.device == onHost ? nullptr : std::make_unique<cuda::Kernels>(code)),
      about(std::move(code.signature)), object(code.files), entry(object.entry(entryName)),
      options(options), persistent(runtime::allocateBuffer(about.persistentBytes)) {
  if (!persistent)
    fail("out of memory for {0} bytes of packed constants", about.persistentBytes);
  if (!about.hasPrepare)
    return;

  std::vector<abi::Word> addresses;
  for (const std::shared_ptr<Stored> &array : stored)
    addresses.push_back(reinterpret_cast<abi::Word>(array->read().data()));
  ArrayCollector nobody;
  invoke(object.entry(std::string(entryName) + abi::prepareSuffix),
         about.wordsForPreparing(addresses).data(), nobody);
}

Executable::~Executable() = default;

void Executable::invoke(abi::Entry function, const abi::Word *buffers, Caller &caller) const {
  runtime::CallRuntime runtime(persistent.get(), options, caller);
  about.throwIfFailed(function(&runtime, buffers));
}

void Executable::runOnDevice(const abi::Word *buffers) const {
  about.throwIfFailed(
      kernels->run(reinterpret_cast<abi::gpu::Entry>(entry), buffers, options.record));
}

} // namespace sdfuse
