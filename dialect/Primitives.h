#pragma once

#include "dialect/Dialect.h"
#include "dialect/Extent.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "dialect/Primitives.h.inc"

namespace sdfuse::sd {

/// The value of all of `tensor`'s elements, if they are one constant.
mlir::TypedAttr getSplatValue(mlir::Value tensor);

/// `shape` without the given axes.
Shape dropAxes(llvm::ArrayRef<Extent> shape, llvm::ArrayRef<int64_t> axes);

/// The axes below `rank` that are not in `axes`, in order.
llvm::SmallVector<int64_t> otherAxes(int64_t rank, llvm::ArrayRef<int64_t> axes);

} // namespace sdfuse::sd
