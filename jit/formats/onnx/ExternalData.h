#pragma once

#include "jit/formats/Expansion.h"

#include "sdfuse/Array.h"

#include <filesystem>
#include <optional>
#include <set>

namespace onnx {
class TensorProto;
} // namespace onnx

namespace sdfuse::onnx {

/// The files beside a model that hold its tensors. They must lie within its folder.
class ExternalData {
public:
  /// A model that came from memory has no folder.
  explicit ExternalData(std::optional<std::filesystem::path> folder) : folder(std::move(folder)) {}

  Array read(const ::onnx::TensorProto &tensor, DType dtype, const Shape &shape);

private:
  std::optional<std::filesystem::path> folder;
  std::set<std::filesystem::path> filesRead;
  /// Tensors may overlap.
  Expansion expansion{"the tensors that share its external data", 0};
};

} // namespace sdfuse::onnx
