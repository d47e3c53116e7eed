// NVIDIA's driver, loaded on first use.

#pragma once

#include "jit/cuda/DriverApi.h"

#include <string>

namespace sdfuse::cuda {

/// Such as "CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected".
std::string describe(Result result);
/// Throws unless `result` is a success.
void check(Result result, const char *function);

template <typename Signature>
struct EntryPoint;

template <typename... Parameters>
struct EntryPoint<Result(Parameters...)> {
  /// Throws if it fails.
  void operator()(Parameters... arguments) const { check(attempt(arguments...), name); }

  const char *name;
  Result (*attempt)(Parameters...) = nullptr;
};

struct Driver {
#define SDFUSE_DECLARE(name, ...) EntryPoint<Result(__VA_ARGS__)> name{#name};
  SDFUSE_CUDA_FUNCTIONS(SDFUSE_DECLARE) // NOLINT(readability-identifier-naming)
#undef SDFUSE_DECLARE
};

/// Throws if there is no driver or no device, if the driver is too old, or if this process is the
/// child of a `fork` that came after the first use.
const Driver &driver();

/// Whether `driver` would refuse this process for being such a child.
bool isForkedChild();

} // namespace sdfuse::cuda
