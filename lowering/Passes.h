#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace sdfuse::sd {

#define GEN_PASS_DECL
#include "lowering/Passes.h.inc"

} // namespace sdfuse::sd
