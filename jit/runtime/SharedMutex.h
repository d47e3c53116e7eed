#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>

namespace sdfuse::runtime {

/// A `std::shared_mutex` with two differences. Threads that come later do not pass a waiting
/// writer, so a stream of calls cannot hold off a training step for ever. And a forked child finds
/// it unlocked, so its holder may call the user's code; a writer needs a `ForkDelay` only while it
/// writes.
class SharedMutex {
public:
  SharedMutex();
  SharedMutex(const SharedMutex &) = delete;
  ~SharedMutex();

  // NOLINTBEGIN(readability-identifier-naming)
  bool try_lock() { return !locks.hasWaitingWriter && locks.access.try_lock(); }
  void lock();
  void unlock() { locks.access.unlock(); }

  bool try_lock_shared() { return !locks.hasWaitingWriter && locks.access.try_lock_shared(); }
  void lock_shared();
  void unlock_shared() { locks.access.unlock_shared(); }
  // NOLINTEND(readability-identifier-naming)

private:
  struct Locks {
    std::shared_mutex access;
    /// Held by the one thread that waits for `access`.
    std::mutex queue;
    std::atomic<bool> hasWaitingWriter = false;
  };

  static void unlockAllInChild();
  static const int registered;

  Locks locks;
};

} // namespace sdfuse::runtime
