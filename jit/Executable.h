#pragma once

#include "jit/LoadedObject.h"
#include "jit/Signature.h"
#include "jit/Stored.h"
#include "jit/runtime/CallRuntime.h"

#include "sdfuse/Function.h"

namespace sdfuse {
namespace cuda {
class Kernels;
} // namespace cuda

/// Compiled code that is loaded, and whose constants are prepared.
class Executable {
public:
  /// `stored` holds the last arguments, among which are the constants.
  Executable(ObjectCode code, std::span<const std::shared_ptr<Stored>> stored,
             runtime::RunOptions options);
  ~Executable();

  const Signature &signature() const { return about; }
  /// Where its buffers must be.
  int device() const { return location; }

  /// `buffers` is as `abi::Entry` takes it. Throws if a check on the data fails.
  void run(const abi::Word *buffers, Caller &caller) const { invoke(entry, buffers, caller); }
  /// The same for a device, where the work may still be queued when this returns.
  void runOnDevice(const abi::Word *buffers) const;

private:
  void invoke(abi::Entry function, const abi::Word *buffers, Caller &caller) const;

  int location;
  /// Null for the CPU.
  std::unique_ptr<cuda::Kernels> kernels;
  Signature about;
  LoadedObject object;
  abi::Entry entry;
  runtime::RunOptions options;
  runtime::Buffer persistent;
};

/// Gathers the results of a call as arrays.
struct ArrayCollector final : Caller {
  void *allocateResult(DType dtype, ShapeRef shape) override {
    return arrays.emplace_back(Array::uninitialized(dtype, shape)).data();
  }

  std::vector<Array> arrays;
};

} // namespace sdfuse
