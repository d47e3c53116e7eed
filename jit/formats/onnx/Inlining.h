#pragma once

#include "jit/formats/onnx/Model.h"

namespace sdfuse::onnx {

/// Refuses a model that would be too large or too deep with its functions inlined, in time that is
/// linear in the size of its file.
void checkInlinedSize(const Model &model, uint64_t fileBytes);

} // namespace sdfuse::onnx
