#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace sdfuse::sd::cpu {

mlir::MemRefType bytesType(mlir::MLIRContext *context);

} // namespace sdfuse::sd::cpu

#include "lowering/cpu/Dialect.h.inc"
#define GET_OP_CLASSES
#include "lowering/cpu/Ops.h.inc"
