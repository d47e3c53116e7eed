// Compiles a function ahead of time, for programs that have neither sdfuse nor LLVM.

#pragma once

#include "sdfuse/Graph.h"

namespace sdfuse {

struct ExportOptions {
  /// As in `Graph::compile`.
  Operands outputs;
  Operands gradients;
  /// The target must be a CPU, which need not be this machine's. `threads` is the library's
  /// default.
  CompileOptions compile;
  /// An input whose elements decide a shape keeps those of its example, and is no parameter.
  Examples examples;
  /// Starts the name of each C function. By default it comes from the library's.
  std::string prefix;
};

/// Writes a shared library for the target's processor, with the variables as they are now, and a
/// C header beside it: `libmodel.so` gets `model.h`. Links with `cc`. Returns the header's path.
SDFUSE_API std::filesystem::path exportLibrary(const Graph &graph,
                                               const std::filesystem::path &library,
                                               const ExportOptions &options = {});

} // namespace sdfuse
