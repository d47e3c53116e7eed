// The contract between generated code and the CPU runtime. lowering/Abi.h has the common part.

#pragma once

#include "lowering/Abi.h"

namespace sdfuse::abi {

/// Runs one tile. `scratch` belongs to the calling worker. `previousTile` is the tile of this
/// launch that last used that scratch, or -1, so that a kernel can keep what it has packed there.
using Kernel = void (*)(const Word *arguments, int64_t tile, int64_t previousTile, void *scratch);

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

/// Returns the call's status.
using Entry = int64_t (*)(Runtime *runtime, const Word *buffers);

/// Follows a function's name in the name of an optional second `Entry`. That one must run once,
/// before any call, and reads only the arguments marked `sd.constant`.
inline constexpr const char *prepareSuffix = "_prepare";

/// An integer attribute of an entry point: the size of `Runtime::persistent`, if it has any.
inline constexpr const char *persistentBytesAttrName = "sd.persistent_bytes";

} // namespace sdfuse::abi
