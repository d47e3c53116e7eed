#pragma once

#include <cstdint>

namespace sdfuse::sd {

/// What a dynamic extent is taken to be where a choice depends on sizes.
inline constexpr int64_t typicalExtent = 256;

/// Two multiply-add units with a latency of four are kept busy by this many independent sums.
inline constexpr int64_t sumsInFlight = 8;

} // namespace sdfuse::sd
