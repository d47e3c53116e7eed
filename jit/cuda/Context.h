#pragma once

#include "jit/cuda/Driver.h"

#include "sdfuse/Error.h"

#include <memory>

namespace sdfuse::cuda {

/// Makes a context the thread's current one, and then restores whichever was before, since other
/// libraries keep their current device there.
class ContextScope {
public:
  explicit ContextScope(Context context) : api(driver()) { api.cuCtxPushCurrent_v2(context); }
  ContextScope(const ContextScope &) = delete;
  ~ContextScope() {
    Context popped = nullptr;
    api.cuCtxPopCurrent_v2.attempt(&popped);
  }

  /// The way to call the driver, so that no call lacks its context.
  const Driver *operator->() const { return &api; }

private:
  const Driver &api;
};

/// For destructors. After a fault, a `fork` or the driver's shutdown there is nothing left to free.
void cleanUp(Context context, auto action) noexcept {
  try {
    action(ContextScope(context));
  } catch (const Error &) { // NOLINT(bugprone-empty-catch)
  }
}

/// Destroys one of the driver's objects with the function `Destroy`.
template <auto Destroy>
struct Destroyer {
  void operator()(auto *handle) const {
    cleanUp(context, [&](const ContextScope &) { (driver().*Destroy)(handle); });
  }

  Context context;
};

template <typename Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using OwnedEvent = Owned<Event, &Driver::cuEventDestroy_v2>;

/// An event that completes with the default stream's work so far.
inline OwnedEvent recordEvent(Context context, EventFlags flags = EventFlags::Untimed) {
  ContextScope api(context);
  Event event = nullptr;
  api->cuEventCreate(&event, flags);
  OwnedEvent owned(event, {context});
  api->cuEventRecord(event, defaultStream);
  return owned;
}

} // namespace sdfuse::cuda
