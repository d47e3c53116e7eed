#pragma once

#include "lowering/gpu/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace sdfuse::sd::gpu {

#define GEN_PASS_DECL
#include "lowering/gpu/Passes.h.inc"

/// Adds the dialects that these passes create, and their translations to LLVM.
void registerDeviceDialects(mlir::DialectRegistry &registry);

} // namespace sdfuse::sd::gpu
