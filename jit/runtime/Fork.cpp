#include "jit/runtime/Fork.h"

#include <atomic>
#include <cstdint>
#include <pthread.h>
#include <thread>

namespace sdfuse::runtime {
namespace {

constexpr uint32_t isForking = uint32_t{1} << 31;

/// The number of threads that delay a fork, and `isForking`.
constinit std::atomic<uint32_t> state = 0;
/// Held for as long as `isForking` is set.
constinit std::mutex forking;
constinit thread_local unsigned depth = 0;

void prepareFork() {
  forking.lock();
  state |= isForking;
  while (state != isForking)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void resumeParent() {
  state &= ~isForking;
  forking.unlock();
}

void resumeChild() {
  state = 0;
  forking.unlock();
}

[[maybe_unused]] const int registered = pthread_atfork(prepareFork, resumeParent, resumeChild);

} // namespace

void ForkDelay::begin() noexcept {
  if (depth++ > 0)
    return;
  while (state.fetch_add(1, std::memory_order_relaxed) & isForking) {
    state.fetch_sub(1, std::memory_order_relaxed);
    std::lock_guard untilForked(forking);
  }
}

void ForkDelay::end() noexcept {
  if (--depth == 0)
    state.fetch_sub(1, std::memory_order_release);
}

} // namespace sdfuse::runtime
