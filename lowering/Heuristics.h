#pragma once

#include <cstdint>

namespace sdfuse::sd {

/// What a dynamic extent is taken to be where a choice depends on sizes.
inline constexpr int64_t typicalExtent = 256;

} // namespace sdfuse::sd
