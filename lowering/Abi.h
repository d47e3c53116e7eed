// What every target's contract between generated code and the runtime has in common. Generated
// code links against nothing: it reaches the runtime through a table that each call passes.
//
// An entry point takes that table and `buffers`, which has, for each argument and then each result,
// the address of its row-major elements and then its dynamic extents. A bool is one byte.

#pragma once

#include <cstdint>

namespace sdfuse::abi {

/// A pointer or an integer.
using Word = int64_t;

/// Of an arena, and of each buffer that is placed in one.
inline constexpr int64_t alignment = 64;

// A call's status is one of these, or one more than the position in `checksAttrName` of the check
// that failed.

inline constexpr int64_t ok = 0;
inline constexpr int64_t outOfMemory = -1;

// Attributes of an entry point in the LLVM dialect. An absent one is empty or zero.

/// An array of strings: the message of each check on the data.
inline constexpr const char *checksAttrName = "sd.checks";
/// A dense i64 array: for each launch in turn, the position of its kernel in `summarizeKernels`.
inline constexpr const char *originsAttrName = "sd.origins";
/// For each result, a dense i64 array of the arguments that it may share its buffer with. In every
/// other case a result must overlap nothing.
inline constexpr const char *mayOverwriteAttrName = "sd.may_overwrite";

} // namespace sdfuse::abi
