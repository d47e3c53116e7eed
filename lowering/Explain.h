// What users are told of a function's kernels.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace mlir {
class Operation;
class Type;
} // namespace mlir

namespace sdfuse::sd {

struct KernelSummary {
  struct Refusal {
    std::string producer;
    std::string reason;
  };

  /// "map", "reduction", "rows", "product", "scatter", "scan" or "concatenation".
  std::string kind;
  /// The names in the locations of its primitives.
  std::vector<std::string> sources;
  /// Such as "exp" or "reduce sum".
  std::vector<std::string> primitives;
  /// The tensors that it reads from memory and writes there, with symbolic extents.
  std::vector<mlir::Type> reads;
  std::vector<mlir::Type> writes;
  /// The positions of the kernels whose results it reads.
  std::vector<size_t> producers;
  /// Filled only under `PipelineOptions::explain`.
  std::vector<Refusal> refusals;
};

/// The kernels of a function at the fused stage, in the order in which they run.
std::vector<KernelSummary> summarizeKernels(mlir::Operation *function);

/// Whether `op` is one of the kernels that `summarizeKernels` counts.
bool isSummarized(mlir::Operation *op);

/// The name in `op`'s location, or else the op's own.
llvm::StringRef sourceName(mlir::Operation *op);

} // namespace sdfuse::sd
