// A forked child has only the thread that forked, so it must inherit no lock that another thread
// holds, and nothing that one has half changed.

#pragma once

#include <mutex>

namespace sdfuse::runtime {

/// While a thread has one of these, a `fork` on any other waits. They nest.
///
/// The forking thread may hold anything of the user's, such as Python's GIL. So a thread that has
/// one must call no code of the user's that can wait, and must not wait for a `SharedMutex`.
class ForkDelay {
public:
  ForkDelay() { begin(); }
  ForkDelay(const ForkDelay &) = delete;
  ~ForkDelay() { end(); }

  static void begin() noexcept;
  static void end() noexcept;
};

/// Its holder has a `ForkDelay`.
template <typename Mutex = std::mutex>
class ForkSafeMutex {
public:
  void lock() {
    ForkDelay::begin();
    mutex.lock();
  }
  void unlock() {
    mutex.unlock();
    ForkDelay::end();
  }

private:
  Mutex mutex;
};

} // namespace sdfuse::runtime
