// ONNX's tensors and their types, as arrays and dtypes.

#pragma once

#include "sdfuse/Array.h"

#include "llvm/ADT/StringRef.h"

#include <filesystem>
#include <optional>

namespace onnx {
class TensorProto;
} // namespace onnx

namespace sdfuse::onnx {

/// For a number of `TensorProto.DataType`. Throws `Unsupported` if we lack it.
DType dtypeFor(int64_t dataType);

/// `raw` stands for the tensor's `raw_data`. External data must lie within `folder`.
Array readTensor(const ::onnx::TensorProto &tensor, llvm::StringRef raw,
                 const std::optional<std::filesystem::path> &folder);

} // namespace sdfuse::onnx
