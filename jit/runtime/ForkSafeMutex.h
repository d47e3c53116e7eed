#pragma once

#include <mutex>
#include <pthread.h>

namespace sdfuse::runtime {

/// The process-wide mutex of `Owner`. `fork` waits for it, so a child never inherits it locked by a
/// thread that it does not have. No thread may hold two of these at once.
template <typename Owner>
std::mutex &forkSafeMutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

} // namespace sdfuse::runtime
