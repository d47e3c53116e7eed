#pragma once

#include "jit/cuda/MemoryPool.h"
#include "lowering/gpu/Target.h"

#include "sdfuse/Array.h"

#include <deque>

namespace sdfuse::cuda {

/// A GPU, in the primary context that it shares with PyTorch and JAX. It is never destroyed.
class Device {
public:
  /// Throws if there is no such device, or if it is too old.
  static Device &at(int ordinal);

  ContextScope enter() const { return ContextScope(context); }

  /// Throws the error for `what`, of that many bytes.
  [[noreturn]] void failForMemory(const std::string &what, size_t bytes);

  /// Drops `owner` at some time after the work queued so far has run.
  void dropLater(std::shared_ptr<const void> owner) noexcept;
  void synchronize();

  const int ordinal;
  const std::string name;
  const sd::GpuTarget target;
  ContextObject *const context;
  MemoryPool memory{context};

private:
  struct Loan {
    OwnedEvent end;
    std::shared_ptr<const void> owner;
  };

  Device(int ordinal, int handle);
  void dropFinished();

  int handle;
  std::mutex loansMutex;
  std::deque<Loan> loans;
};

inline Address addressOf(const void *data) { return reinterpret_cast<Address>(data); }

/// Refuses a view of a device's memory whose elements are not dense and row-major.
void checkLayout(const ArrayView &view);

/// As `sdfuse::copyElements`, where at least one of the two is on a device.
void copyAcross(const ArrayView &from, const MutableView &to);

} // namespace sdfuse::cuda
