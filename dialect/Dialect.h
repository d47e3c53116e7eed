#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include <string>

#include "dialect/Dialect.h.inc"
#include "dialect/Enums.h.inc"

namespace sdfuse::sd {

/// Whether `type` is a ranked tensor of f16, bf16, f32, f64, i32, i64, ui8 or i1, whose encoding,
/// if it has one, names each of its dynamic extents.
bool isSupportedTensor(mlir::Type type);

/// The name by which users know an element type, such as "float32".
std::string dtypeName(mlir::Type elementType);

/// `value` as an attribute of a float or integer type.
mlir::TypedAttr scalarAttr(mlir::Type elementType, double value);

/// The value that `combiner` leaves any other unchanged with.
mlir::TypedAttr identityAttr(Combiner combiner, mlir::Type elementType);

unsigned arity(Fn fn);
bool isComparison(Fn fn);
/// Whether `fn` takes tens of instructions where the others take one or two.
bool isTranscendental(Fn fn);

} // namespace sdfuse::sd
