#pragma once

#include "jit/compile/Processor.h"

#include "sdfuse/Array.h"

#include <optional>

namespace sdfuse {

/// What `CompileOptions::target` names.
struct Target {
  /// Refuses any other name.
  explicit Target(std::string_view name);

  bool isGpu() const { return device != onHost; }
  /// Refuses a processor that has instructions which the host lacks.
  void checkHostCanRun() const;

  /// With a GPU, that of the code which launches the kernels.
  const Processor *processor = &Processor::host();
  int device = onHost;
  /// Whether the name gives the device's number.
  bool namesDevice = false;
  /// The architecture, if the name gives one.
  std::optional<int> sm;
};

} // namespace sdfuse
