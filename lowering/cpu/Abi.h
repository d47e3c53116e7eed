// The contract between generated code and the runtime. Generated code links against nothing: it
// reaches the runtime through the table that each call passes.

#pragma once

#include <cstdint>

namespace sdfuse::abi {

/// A pointer or an integer.
using Word = int64_t;

/// Runs one tile. `scratch` belongs to the calling worker. `previousTile` is the tile of this
/// launch that last used that scratch, or -1, so that a kernel can keep what it has packed there.
using Kernel = void (*)(const Word *arguments, int64_t tile, int64_t previousTile, void *scratch);

inline constexpr int64_t alignment = 64;

struct Runtime {
  /// Called once, before any launch. Returns the call's arena, or null if memory has run out, and
  /// sets aside `scratchBytes` for each worker. Both are aligned to `alignment`.
  void *(*reserve)(Runtime *self, int64_t arenaBytes, int64_t scratchBytes);
  /// Runs tiles 0 to `tiles - 1`, in any order and on any threads, and returns when all are done.
  /// `cycles` estimates the whole launch on one core. Neighbouring tiles share data. A large
  /// launch may use non-temporal stores, so each thread must end its part with a full fence.
  void (*launch)(Runtime *self, Kernel kernel, const Word *arguments, int64_t tiles,
                 int64_t cycles);
  /// Aligned memory that lives as long as the code: `prepare` writes it and the entry point reads
  /// it.
  void *persistent;
};

/// `buffers` has, for each argument and then each result, the address of its row-major elements and
/// then its dynamic extents. A bool is one byte. Returns `ok`, `outOfMemory`, or one more than the
/// position in `checksAttrName` of the check that failed.
using Entry = int64_t (*)(Runtime *runtime, const Word *buffers);

inline constexpr int64_t ok = 0;
inline constexpr int64_t outOfMemory = -1;

/// Follows a function's name in the name of an optional second `Entry`. That one must run once,
/// before any call, and reads only the arguments marked `sd.constant`.
inline constexpr const char *prepareSuffix = "_prepare";

// Attributes of an entry point in the LLVM dialect. An absent one is empty or zero.

/// An integer: the size of `Runtime::persistent`.
inline constexpr const char *persistentBytesAttrName = "sd.persistent_bytes";
/// An array of strings: the message of each check on the data.
inline constexpr const char *checksAttrName = "sd.checks";
/// A dense i64 array: for each launch in turn, the position of its kernel in `summarizeKernels`.
inline constexpr const char *originsAttrName = "sd.origins";
/// For each result, a dense i64 array of the arguments that it may share its buffer with. In every
/// other case a result must overlap nothing.
inline constexpr const char *mayOverwriteAttrName = "sd.may_overwrite";

} // namespace sdfuse::abi
