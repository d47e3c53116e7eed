#pragma once

#include "sdfuse/Array.h"

namespace sdfuse {

/// In a file any byte but 0 is true, and in an array only 1 is. Other dtypes stay as they are.
inline void normalizeBools(Array &array) {
  if (array.dtype() == DType::Bool)
    for (uint8_t &byte : std::span(static_cast<uint8_t *>(array.data()), array.bytes()))
      byte = byte != 0 ? 1 : 0;
}

} // namespace sdfuse
