// The scalar meaning of `sd.map` and `sd.reduce`, in arith and math ops.
//
// A `dtype` is an element type of the sd dialect. In a register, integers are signless and a
// bfloat16 is its `i16` bits. In memory, a bool is also widened to `i8`.

#pragma once

#include "dialect/Primitives.h"

namespace sdfuse::sd {

mlir::Type storageType(mlir::Type dtype);
mlir::Value fromStorage(mlir::ImplicitLocOpBuilder &builder, mlir::Value value, mlir::Type dtype);
mlir::Value toStorage(mlir::ImplicitLocOpBuilder &builder, mlir::Value value);

/// A constant of a dtype, as it is stored.
mlir::TypedAttr storageAttr(mlir::TypedAttr value);

/// One element of `map`, from those of its operands.
mlir::Value emitFn(mlir::ImplicitLocOpBuilder &builder, MapOp map, mlir::ValueRange operands);

/// One op, with `accumulator` as its first operand. Both are as they are stored.
mlir::Value emitCombine(mlir::ImplicitLocOpBuilder &builder, Combiner combiner,
                        mlir::Value accumulator, mlir::Value term, mlir::Type dtype);

} // namespace sdfuse::sd
