// What sdfuse refuses at once, in a file and through the API alike.

#pragma once

#include <cstddef>
#include <cstdint>

namespace sdfuse {

inline constexpr size_t maxRank = 32;
/// The limit on the product of a shape's nonzero extents.
inline constexpr int64_t maxElements = int64_t{1} << 40;
/// The limit on an input whose elements decide a shape or an axis.
inline constexpr int64_t maxStaticElements = int64_t{1} << 16;
/// The limit on a graph's values: its placeholders, stored arrays and results of ops.
inline constexpr size_t maxNodes = size_t{1} << 20;
/// The limit on the inputs of one op.
inline constexpr size_t maxOpInputs = size_t{1} << 16;
inline constexpr uint64_t maxFileBytes = uint64_t{64} << 30;

} // namespace sdfuse
