// From the nodes of a file to steps.

#pragma once

#include "jit/formats/samediff/Schema_generated.h"
#include "jit/graph/Step.h"

namespace sdfuse::samediff {

/// A step with neither inputs nor results yet. Throws `Unsupported` for what the catalogue lacks.
Step decode(const flat::Node &node, std::optional<DType> resultDType, mlir::MLIRContext *context);

/// A step that cannot run, for want of `missing`.
Step missingStep(std::string_view op, llvm::StringRef missing, mlir::MLIRContext *context);

/// Throws `Unsupported` for a type that sdfuse lacks.
DType requireDType(flat::ElementType type);

} // namespace sdfuse::samediff
