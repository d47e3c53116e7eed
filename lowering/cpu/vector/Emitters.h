// Each replaces one kind of linalg op, which `builder` points before, with vector code.

#pragma once

#include "lowering/backend/Index.h"
#include "lowering/cpu/Target.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace sdfuse::sd::cpu {

/// For maps and reductions.
void emitSweep(mlir::linalg::LinalgOp op, Emitter &builder, const CpuTarget &target);

/// `op` fits in registers. With `overwrites`, it does not read its result's old value.
void emitRegisterBlock(mlir::linalg::ContractOp op, bool overwrites, Emitter &builder,
                       const CpuTarget &target);

} // namespace sdfuse::sd::cpu
