// What of ONNX has a mapping, for a reader to ask before it builds anything.

#pragma once

#include "mlir/IR/BuiltinAttributes.h"

#include <string>

namespace sdfuse::sd::onnx {

/// The newest opset whose changes the mappings follow.
inline constexpr int64_t newestOpset = 29;

// A data type is a number of `TensorProto.DataType`. These two give nothing if we lack it.
std::optional<int64_t> nd4jCodeOf(int64_t dataType);
mlir::Type elementTypeOf(int64_t dataType, mlir::MLIRContext *context);

/// Such as "the data type INT8".
std::string describeDataType(int64_t dataType);

/// Noun phrases for all that we lack of a node, such as "the attribute 'group' of Conv".
llvm::SmallVector<std::string> findMissing(llvm::StringRef opType, int64_t opset,
                                           mlir::DictionaryAttr attributes);

} // namespace sdfuse::sd::onnx
