#pragma once

#include "sdfuse/DeviceArray.h"

#include <atomic>
#include <mutex>

namespace sdfuse {

/// The elements of a variable, a state or a constant, wherever they were last written. They are
/// copied between the host and a device only when the other side wants them. Readers share the
/// graph's `contentsMutex`, and a writer holds it alone.
class Stored {
public:
  explicit Stored(Array contents) : host(std::move(contents)) {}

  DType dtype() const { return host.dtype(); }
  const Shape &shape() const { return host.shape(); }
  /// Grows with each change.
  uint64_t changes() const { return version; }

  /// The current elements in the host's memory, where only `borrow` moves them.
  const Array &read() const {
    if (hostVersion.load(std::memory_order_acquire) != version)
      download();
    return host;
  }
  /// As `read`, for one change to them.
  Array &write() {
    read();
    countChangeOnHost();
    return host;
  }

  /// Whether code may rely on `changes`, which misses those to borrowed memory. If so, the elements
  /// can no longer be borrowed.
  bool settle() { return fixOwner(Owner::Graph); }

  /// From now on the elements are those in `memory`, which stays the caller's. It is a change.
  /// Returns false, and does nothing, if they are settled.
  [[nodiscard]] bool borrow(void *memory) {
    if (!fixOwner(Owner::Caller))
      return false;
    host.memory = {memory, Array::Release{Array::Release::borrowed}};
    countChangeOnHost();
    return true;
  }

  /// Null unless the elements' place in the host's memory is the caller's. They may be stale.
  const Array *borrowed() const { return owner == Owner::Caller ? &host : nullptr; }

  /// As `read` and `write`, in a device's memory.
  ArrayView readOn(int device) const;
  MutableView writeOn(int device);

private:
  struct Mirror {
    DeviceArray array;
    uint64_t version = 0;
  };

  enum class Owner : uint8_t { Undecided, Graph, Caller };

  bool fixOwner(Owner wanted) {
    Owner found = Owner::Undecided;
    return owner.compare_exchange_strong(found, wanted) || found == wanted;
  }

  void countChangeOnHost();
  void download() const;
  /// The caller holds `mutex`.
  void updateHost() const;
  Mirror &updatedMirror(int device) const;

  /// Counts the changes. Each copy knows the last one that it has.
  uint64_t version = 1;
  mutable Array host;
  mutable std::atomic<uint64_t> hostVersion = version;
  std::atomic<Owner> owner = Owner::Undecided;
  /// Lets one of several readers make a copy.
  mutable std::mutex mutex;
  mutable std::vector<Mirror> mirrors;
};

} // namespace sdfuse
