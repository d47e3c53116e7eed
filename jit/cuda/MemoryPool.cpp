#include "jit/cuda/MemoryPool.h"

namespace sdfuse::cuda {

/// The pool holds at most this many times the most that has been in use at once, plus a margin.
static constexpr size_t maxHeldOverPeak = 4, marginBytes = size_t{64} << 20;

MemoryPool::Block MemoryPool::takeIdle(size_t bytes) {
  auto fit = idle.lower_bound(bytes);
  if (fit == idle.end() || fit->first - bytes > bytes / 4)
    return {};
  Block block{fit->second, fit->first};
  idle.erase(fit);
  return block;
}

void MemoryPool::settle() {
  ContextScope(context)->cuCtxSynchronize();
  for (Block block : unsettled)
    idle.emplace(block.bytes, block.address);
  unsettled.clear();
}

void MemoryPool::freeIdleLocked() {
  settle();
  ContextScope api(context);
  while (!idle.empty()) {
    auto block = idle.extract(idle.begin());
    heldBytes -= block.key();
    api->cuMemFree_v2(block.mapped());
  }
}

MemoryPool::Block MemoryPool::allocateFresh(size_t bytes) {
  if (heldBytes + bytes > maxHeldOverPeak * std::max(peakBytes, usedBytes + bytes) + marginBytes)
    freeIdleLocked();
  ContextScope api(context);
  Block block{0, bytes};
  Result result = api->cuMemAlloc_v2.attempt(&block.address, bytes);
  if (result == Result::OutOfMemory) {
    freeIdleLocked();
    result = api->cuMemAlloc_v2.attempt(&block.address, bytes);
  }
  if (result == Result::OutOfMemory)
    return {};
  check(result, api->cuMemAlloc_v2.name);
  heldBytes += bytes;
  return block;
}

MemoryPool::Block MemoryPool::allocate(size_t bytes) {
  bytes = std::max<size_t>(bytes, 1);
  std::lock_guard lock(mutex);
  Block block = takeIdle(bytes);
  if (!block.address && !unsettled.empty()) {
    settle();
    block = takeIdle(bytes);
  }
  if (!block.address)
    block = allocateFresh(bytes);
  usedBytes += block.bytes;
  peakBytes = std::max(peakBytes, usedBytes);
  return block;
}

void MemoryPool::release(Block block, bool isOnOtherStreams) noexcept {
  // The lock may have been held by a thread that the child does not have.
  if (!block.address || isForkedChild())
    return;
  std::lock_guard lock(mutex);
  usedBytes -= block.bytes;
  if (isOnOtherStreams)
    unsettled.push_back(block);
  else // The newest goes out first, so that a repeated call gets the same addresses.
    idle.emplace_hint(idle.lower_bound(block.bytes), block.bytes, block.address);
}

void MemoryPool::freeIdle() {
  std::lock_guard lock(mutex);
  freeIdleLocked();
}

size_t MemoryPool::bytesInUse() {
  std::lock_guard lock(mutex);
  return usedBytes;
}

} // namespace sdfuse::cuda
