// The linalg ops of one planned stage: a contraction with its prologues, or a generic op.

#pragma once

#include "lowering/linalg/StageBuilder.h"
#include "lowering/linalg/Stages.h"

namespace sdfuse::sd {

/// Returns the filled tensor, or `destination` itself if that is a buffer.
mlir::Value emitFill(mlir::ImplicitLocOpBuilder &builder, mlir::TypedAttr value,
                     mlir::Value destination);

/// Records each output of `plan` in `kernel.finished`. `results` are those that leave the kernel.
void emitStage(KernelContext &kernel, const KernelStage &plan, llvm::ArrayRef<mlir::Value> results);

} // namespace sdfuse::sd
