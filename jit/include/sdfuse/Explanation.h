#pragma once

#include "sdfuse/Error.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sdfuse {

struct KernelReport {
  /// Why the kernel that computes `producer` is not part of this one.
  struct Refusal {
    std::string producer;
    std::string reason;
  };

  /// Such as "map", "reduction", "rows" or "product".
  std::string kind;
  /// The names of the graph's values that it works on.
  std::vector<std::string> ops;
  /// Such as "exp" or "reduce sum".
  std::vector<std::string> primitives;
  /// The sizes of the tensors that it reads and writes. Absent while a dynamic extent is unknown.
  std::optional<int64_t> bytesRead;
  std::optional<int64_t> bytesWritten;
  /// The positions of the kernels whose results it reads.
  std::vector<size_t> producers;
  std::vector<Refusal> refusals;
  /// The best of several runs, if there were inputs to run on.
  std::optional<double> seconds;
};

/// What a compiled function does.
struct SDFUSE_API Explanation {
  /// In the order in which they run.
  std::vector<KernelReport> kernels;
  /// The memory for the values between the kernels, if there were inputs to run on.
  std::optional<int64_t> arenaBytes;

  std::string text() const;
  /// In Graphviz's DOT language.
  std::string graphviz() const;
};

} // namespace sdfuse
