#pragma once

#include "jit/call/Stored.h"
#include "jit/compile/LoadedObject.h"
#include "jit/compile/Signature.h"
#include "jit/runtime/CallRuntime.h"
#include "jit/runtime/Fork.h"

#include "sdfuse/Function.h"

namespace sdfuse {
namespace cuda {
class Kernels;
} // namespace cuda

/// Compiled code that is loaded.
class Executable {
public:
  Executable(ObjectCode code, runtime::RunOptions options);
  ~Executable();

  const Signature &signature() const { return about; }
  /// Where its buffers must be.
  int device() const { return location; }

  /// Computes what follows from the arguments marked `sd.constant`, at this positive `version` of
  /// them. `stored` has the addresses of the last arguments, among which they are.
  void prepare(std::span<const abi::Word> stored, uint64_t version, Caller &caller) const;
  bool isPrepared(uint64_t version) const {
    return preparedVersion.load(std::memory_order_acquire) == version;
  }

  /// `buffers` is as `abi::Entry` takes it. Throws if a check on the data fails.
  void run(const abi::Word *buffers, Caller &caller) const;
  /// The same for a device, where the work may still be queued when this returns.
  void runOnDevice(const abi::Word *buffers) const;

private:
  int location;
  /// Null for the CPU.
  std::unique_ptr<cuda::Kernels> kernels;
  Signature about;
  LoadedObject object;
  abi::Entry entry;
  runtime::RunOptions options;
  runtime::Buffer persistent;
  /// Whether SDFUSE_GUARD has each run rehearsed between guard pages.
  bool isGuarded;
  mutable std::atomic<uint64_t> preparedVersion = 0;
  /// Lets one of several callers prepare.
  mutable runtime::ForkSafeMutex<> preparing;
};

/// Gathers the results of a call as arrays.
struct ArrayCollector final : Caller {
  void *allocateResult(DType dtype, ShapeRef shape) override {
    return arrays.emplace_back(Array::uninitialized(dtype, shape)).data();
  }

  std::vector<Array> arrays;
};

} // namespace sdfuse
