// ONNX models. The reader makes a step of each node; what the nodes mean is in ops/onnx.

#pragma once

#include "jit/formats/Format.h"
#include "jit/graph/Step.h"

namespace sdfuse {

/// A step of this kind has one of three sets of attributes:
///
/// - `opset`, and the node's own as `options`.
/// - `missing`, which says what we lack.
/// - `then_branch` and `else_branch`, for an If. Each has `steps` and `outputs`, and each of those
///   steps has `op`, `attributes`, `inputs` and a `count` of results. A number from 0 on names a
///   result of the branch's steps, -1 an absent input, and -2, -3 and so on the inputs of the If
///   that follow its condition.
inline constexpr std::string_view onnxKind = "onnx";

bool isOnnx(llvm::StringRef bytes);
void readOnnx(const Source &source, const Graph &graph);
std::vector<Value> resolveOnnx(const Graph &graph, const Step &step);

} // namespace sdfuse
