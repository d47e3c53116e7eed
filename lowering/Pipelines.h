// The path of a graph, as named stages. The JIT and sdfuse-opt both run exactly these.

#pragma once

#include "lowering/cpu/Target.h"
#include "lowering/gpu/Target.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace mlir {
class DialectRegistry;
class OpPassManager;
} // namespace mlir

namespace sdfuse::sd {

struct PipelineOptions {
  /// Without fusion each primitive is a kernel of its own.
  bool fuse = true;
  /// Record the reasons that `summarizeKernels` reports.
  bool explain = false;
  CpuTarget cpu;
  GpuTarget gpu = {};
};

/// Passes on a module. Each stage starts from what the one before it leaves.
struct Stage {
  llvm::StringRef name;
  llvm::StringRef description;
  void (*addPasses)(mlir::OpPassManager &, const PipelineOptions &);
};

/// From named ops to the LLVM dialect.
///
/// The k-th dynamic extent among a function's arguments is its symbol k. After `primitivesStage`
/// the result types give their extents in those symbols, and the function's `sd.assumptions`, if
/// any, say where the code is valid.
llvm::ArrayRef<Stage> cpuStages();

/// The same up to `buffers`, and then to a host function in the LLVM dialect and its kernels' PTX.
/// gpu/Abi.h says where the module holds that.
llvm::ArrayRef<Stage> gpuStages();

inline constexpr llvm::StringLiteral primitivesStage = "primitives";
inline constexpr llvm::StringLiteral fusedStage = "fused";
inline constexpr llvm::StringLiteral ptxStage = "ptx";

/// Adds the dialects and interfaces that the stages need.
void registerLoweringDialects(mlir::DialectRegistry &registry);

/// Makes each pass and stage available to textual pipelines.
void registerPassesAndPipelines();

} // namespace sdfuse::sd
