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

  // Preparation reads only the constants, so the inputs and the results are left null.
  std::vector<abi::Word> buffers;
  auto skip = [&](const Shape &shape) {
    buffers.resize(buffers.size() + 1 + std::ranges::count(shape, dynamic));
  };
  std::for_each(about.argumentShapes.begin(), about.argumentShapes.end() - std::ssize(stored),
                skip);
  for (const std::shared_ptr<Stored> &array : stored)
    buffers.push_back(reinterpret_cast<abi::Word>(array->read().data()));
  for (const ResultSignature &result : about.results)
    skip(result.shape);
  ArrayCollector nobody;
  invoke(object.entry(std::string(entryName) + abi::prepareSuffix), buffers.data(), nobody);
}

Executable::~Executable() = default;

void Executable::invoke(abi::Entry function, const abi::Word *buffers, Caller &caller) const {
  runtime::CallRuntime runtime(persistent.get(), options, caller);
  checkStatus(function(&runtime, buffers));
}

void Executable::runOnDevice(const abi::Word *buffers) const {
  checkStatus(kernels->run(reinterpret_cast<abi::gpu::Entry>(entry), buffers, options.record));
}

void Executable::checkStatus(int64_t status) const {
  if (status == abi::outOfMemory)
    fail("out of memory for the intermediate values of a call");
  if (status != abi::ok)
    fail("{0}", about.checks.at(status - 1));
}

} // namespace sdfuse
