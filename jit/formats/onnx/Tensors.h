// ONNX's tensors and their types, as arrays and dtypes.

#pragma once

#include "jit/formats/onnx/ExternalData.h"

namespace sdfuse::onnx {

/// For a number of `TensorProto.DataType`. Throws `Unsupported` if we lack it.
DType dtypeFor(int64_t dataType);

/// `raw` stands for the tensor's `raw_data`.
Array readTensor(const ::onnx::TensorProto &tensor, llvm::StringRef raw, ExternalData &external);

} // namespace sdfuse::onnx
