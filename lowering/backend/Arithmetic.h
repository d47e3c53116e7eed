// Arithmetic on a scalar or a vector of any type.

#pragma once

#include "lowering/backend/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace sdfuse::sd {

inline mlir::Value emitZero(Emitter &builder, mlir::Type type) {
  return mlir::arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

inline mlir::Value emitInteger(Emitter &builder, int64_t number, unsigned width) {
  return mlir::arith::ConstantIntOp::create(builder, number, width);
}

inline mlir::Value emitAdd(Emitter &builder, mlir::Value lhs, mlir::Value rhs) {
  if (mlir::isa<mlir::FloatType>(mlir::getElementTypeOrSelf(lhs)))
    return mlir::arith::AddFOp::create(builder, lhs, rhs);
  return mlir::arith::AddIOp::create(builder, lhs, rhs);
}

/// Applies `combiner` to two values of one type, which may differ from its own.
inline mlir::Value emitCombination(Emitter &builder, mlir::Operation *combiner, mlir::Value lhs,
                                   mlir::Value rhs) {
  mlir::Operation *combined = builder.clone(*combiner);
  combined->setOperands({lhs, rhs});
  combined->getResult(0).setType(lhs.getType());
  return combined->getResult(0);
}

// As in `emitIf`, a null condition is true.

inline mlir::Value emitAnd(Emitter &builder, mlir::Value lhs, mlir::Value rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  return mlir::arith::AndIOp::create(builder, lhs, rhs);
}

inline mlir::Value emitSelect(Emitter &builder, mlir::Value condition, mlir::Value whenTrue,
                              mlir::Value whenFalse) {
  if (!condition)
    return whenTrue;
  return mlir::arith::SelectOp::create(builder, condition, whenTrue, whenFalse);
}

inline mlir::Value selectOrZero(Emitter &builder, mlir::Value condition, mlir::Value value) {
  return condition ? emitSelect(builder, condition, value, emitZero(builder, value.getType()))
                   : value;
}

/// Whether `index` is at least 0 and less than `size`.
inline mlir::Value isWithin(Emitter &builder, mlir::Value index, mlir::Value size) {
  return mlir::arith::CmpIOp::create(builder, mlir::arith::CmpIPredicate::ult, index, size);
}

} // namespace sdfuse::sd
