#pragma once

#include "lowering/cpu/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace sdfuse::sd::cpu {

#define GEN_PASS_DECL
#include "lowering/cpu/Passes.h.inc"

} // namespace sdfuse::sd::cpu
