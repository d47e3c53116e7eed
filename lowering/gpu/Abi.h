// The contract between generated code and the CUDA runtime. lowering/Abi.h has the common part.
//
// The entry point runs on the host. It never touches device memory and never waits for the device,
// and the launches that it makes depend only on `buffers` and on the addresses that the table gives
// it. The runtime may therefore record them once and replay them.

#pragma once

#include "lowering/Abi.h"

namespace sdfuse::abi::gpu {

/// Of every device address in `buffers`. Kernels move this many bytes at a time.
inline constexpr int64_t bufferAlignment = 16;

/// What fits in the 4 KiB of a kernel's parameters.
inline constexpr int64_t maxArguments = 512;

struct Runtime {
  /// Called once, before any launch. Returns the device address of `arenaBytes` bytes, which may be
  /// none, aligned to `alignment`; or 0 if memory has run out. Their contents do not matter.
  Word (*reserve)(Runtime *self, int64_t arenaBytes);
  /// Queues the kernel at position `kernel` of `kernelsAttrName`, to start when the launches before
  /// it have ended. The grid and the block have one dimension. `blocks` may be 0, and then nothing
  /// runs. `threads` and `sharedBytes`, the dynamic shared memory, are the same in every launch of
  /// a kernel, and the latter is at most `GpuTarget::sharedBytes`. The kernel has one 64-bit
  /// parameter for each of the `count` words of `arguments`, which are valid only during this call.
  /// The runtime keeps any failure to itself until the entry point has returned.
  void (*launch)(Runtime *self, int64_t kernel, int64_t blocks, int64_t threads,
                 int64_t sharedBytes, const Word *arguments, int64_t count);
  /// The device address of one Word, needed only by a function that has checks on its data. The
  /// launches set it, whatever it held, to `ok` or to the status of the first check that fails.
  /// After a failure they write no result that may share an argument's buffer.
  Word status;
};

/// Returns `ok` or `outOfMemory`.
using Entry = int64_t (*)(Runtime *runtime, const Word *buffers);

// Attributes of the module after the last stage. All else in it is host code in the LLVM dialect.

/// A string: one PTX module, which needs no other.
inline constexpr const char *ptxAttrName = "sd.ptx";
/// An array of strings: the names of that module's kernels.
inline constexpr const char *kernelsAttrName = "sd.kernels";

} // namespace sdfuse::abi::gpu
