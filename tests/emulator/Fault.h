#pragma once

#include "jit/cuda/DriverApi.h"

#include <string>

namespace sdfuse::emulator {

using cuda::Result;

/// Thrown for whatever a driver would refuse, and for whatever a device leaves undefined.
struct Fault {
  Result result;
  std::string message;
};

[[noreturn, gnu::noinline]] inline void fault(Result result, const std::string &message) {
  throw Fault{result, message};
}

} // namespace sdfuse::emulator
