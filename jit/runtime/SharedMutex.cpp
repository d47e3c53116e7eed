#include "jit/runtime/SharedMutex.h"

#include "jit/runtime/Fork.h"

#include <memory>
#include <pthread.h>
#include <unordered_set>

namespace sdfuse::runtime {
namespace {

constinit ForkSafeMutex<> listing;
/// Never destroyed, since graphs may be dropped while the process exits.
constinit std::unordered_set<SharedMutex *> *all = nullptr;

} // namespace

const int SharedMutex::registered = pthread_atfork(nullptr, nullptr, unlockAllInChild);

void SharedMutex::unlockAllInChild() {
  if (all)
    for (SharedMutex *each : *all)
      std::construct_at(&each->locks);
}

SharedMutex::SharedMutex() {
  std::lock_guard lock(listing);
  if (!all)
    all = new std::unordered_set<SharedMutex *>;
  all->insert(this);
}

SharedMutex::~SharedMutex() {
  std::lock_guard lock(listing);
  all->erase(this);
}

void SharedMutex::lock() {
  std::lock_guard first(locks.queue);
  locks.hasWaitingWriter = true;
  locks.access.lock();
  locks.hasWaitingWriter = false;
}

void SharedMutex::lock_shared() {
  if (try_lock_shared())
    return;
  std::lock_guard first(locks.queue);
  locks.access.lock_shared();
}

} // namespace sdfuse::runtime
