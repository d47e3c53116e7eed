// The public API's dtypes and arrays in MLIR's terms, and back.

#pragma once

#include "sdfuse/Array.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

namespace sdfuse {

mlir::Type elementType(DType dtype, mlir::MLIRContext *context);

/// Each -1 becomes a `?` that names no symbol.
mlir::RankedTensorType plainTensorType(DType dtype, ShapeRef shape, mlir::MLIRContext *context);

/// The type of a value whose rank only a call decides, and perhaps its dtype too.
mlir::Type unrankedType(std::optional<DType> dtype, mlir::MLIRContext *context);

/// `type` without the names of its symbols.
mlir::Type plainType(mlir::Type type);

DType dtypeOf(mlir::Type tensorType);
Shape extentsOf(mlir::Type tensorType);

mlir::DenseElementsAttr toAttribute(const Array &array, mlir::MLIRContext *context);
Array toArray(mlir::DenseElementsAttr elements);

} // namespace sdfuse
