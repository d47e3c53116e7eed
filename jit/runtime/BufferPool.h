// Memory for results and arenas. Large blocks are kept for reuse, because faulting in fresh pages
// takes longer than most kernels do.

#pragma once

#include <cstddef>
#include <memory>

namespace sdfuse::runtime {

/// Aligned to `abi::alignment`, or null if memory has run out.
void *allocate(size_t bytes) noexcept;
/// `bytes` is the size that was asked for.
void release(void *memory, size_t bytes) noexcept;
/// Gives back the blocks that are kept for reuse, and says whether there were any.
bool freeIdleBuffers() noexcept;

struct Release {
  size_t bytes;
  void operator()(void *memory) const { release(memory, bytes); }
};

using Buffer = std::unique_ptr<std::byte, Release>;

inline Buffer allocateBuffer(size_t bytes) noexcept {
  return {static_cast<std::byte *>(allocate(bytes)), Release{bytes}};
}

} // namespace sdfuse::runtime
