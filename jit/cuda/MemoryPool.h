#pragma once

#include "jit/cuda/Context.h"

#include <map>
#include <mutex>
#include <vector>

namespace sdfuse::cuda {

/// A device's memory. The driver takes far longer to allocate than a kernel does to run, so blocks
/// are kept for reuse. All our work is on one stream, so a block may be given out again as soon as
/// it is released, while that work still uses it.
class MemoryPool {
public:
  struct Block {
    Address address = 0;
    size_t bytes = 0;
  };

  explicit MemoryPool(Context context) : context(context) {}

  /// Aligned to 256 bytes. Its address is 0 if memory has run out.
  Block allocate(size_t bytes);
  /// A block that another stream may still be using waits until the whole device has been idle.
  void release(Block block, bool isOnOtherStreams) noexcept;
  void freeIdle();

  size_t bytesInUse();

private:
  /// The caller holds the lock.
  Block takeIdle(size_t bytes);
  Block allocateFresh(size_t bytes);
  void settle();
  void freeIdleLocked();

  Context context;
  std::mutex mutex;
  std::multimap<size_t, Address> idle;
  std::vector<Block> unsettled;
  size_t heldBytes = 0, usedBytes = 0, peakBytes = 0;
};

} // namespace sdfuse::cuda
