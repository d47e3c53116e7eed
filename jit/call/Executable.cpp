#include "jit/call/Executable.h"

#include "jit/cuda/Kernels.h"
#include "jit/runtime/GuardPages.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/STLExtras.h"

namespace sdfuse {

[[gnu::cold]] static int64_t runGuarded(abi::Entry entry, abi::Runtime &runtime,
                                        const abi::Word *buffers, const Signature &signature,
                                        bool isPreparation) {
  runtime::GuardedCall call{.entry = entry,
                            .persistentBytes = static_cast<size_t>(signature.persistentBytes),
                            .isPreparation = isPreparation};
  const abi::Word *next = buffers;
  auto add = [&](DType dtype, ShapeRef declared, bool isResult) {
    size_t position = next++ - buffers, bytes = byteSize(dtype);
    for (int64_t extent : declared)
      bytes *= extent == dynamic ? *next++ : extent;
    // A preparation is given no inputs and no results.
    if (buffers[position] != 0)
      call.operands.push_back({position, bytes, isResult});
  };
  for (auto [dtype, shape] : llvm::zip_equal(signature.argumentTypes, signature.argumentShapes))
    add(dtype, shape, /*isResult=*/false);
  for (const ResultSignature &result : signature.results)
    add(result.dtype, result.shape, /*isResult=*/true);
  call.words.assign(buffers, next);
  return runtime::runGuarded(call, runtime);
}

Executable::Executable(ObjectCode code, runtime::RunOptions options)
    : location(code.device),
      kernels(code.device == onHost ? nullptr : std::make_unique<cuda::Kernels>(code)),
      about(std::move(code.signature)), object(code.files), entry(object.entry(entryName)),
      options(options), persistent(runtime::allocateBuffer(about.persistentBytes)),
      isGuarded(std::getenv("SDFUSE_GUARD") != nullptr) {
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
  std::vector<abi::Word> buffers = about.wordsForPreparing(stored);
  about.throwIfFailed(
      isGuarded ? runGuarded(preparation, runtime, buffers.data(), about, /*isPreparation=*/true)
                : preparation(&runtime, buffers.data()));
  preparedVersion.store(version, std::memory_order_release);
}

void Executable::run(const abi::Word *buffers, Caller &caller) const {
  runtime::CallRuntime runtime(persistent.get(), options, caller);
  about.throwIfFailed(isGuarded
                          ? runGuarded(entry, runtime, buffers, about, /*isPreparation=*/false)
                          : entry(&runtime, buffers));
}

void Executable::runOnDevice(const abi::Word *buffers) const {
  about.throwIfFailed(
      kernels->run(reinterpret_cast<abi::gpu::Entry>(entry), buffers, options.record));
}

} // namespace sdfuse
