// A node's attributes, as MLIR's.

#pragma once

#include "jit/formats/onnx/Model.h"

#include "mlir/IR/Builders.h"

namespace sdfuse::onnx {

/// Larger tensors stay out of the IR.
inline constexpr int64_t mostInlineElements = 64;

/// A kind that no mapping reads, such as a graph, becomes a `unit`.
mlir::Attribute convertAttribute(const proto::AttributeProto &attribute, const Model &model,
                                 mlir::Builder &builder);

/// What the one attribute of a Constant node holds.
Array readConstant(const proto::AttributeProto &attribute, const Model &model);

} // namespace sdfuse::onnx
