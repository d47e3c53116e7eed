// A function's code together with the arrays that it is bound to: the path of every call.

#pragma once

#include "jit/call/Executable.h"
#include "jit/runtime/SharedMutex.h"
#include "jit/support/BoundedCache.h"

#include <functional>

namespace sdfuse {

/// Takes a lock, and tells the caller first if that means waiting. `mutex` may be null.
template <template <typename> typename Lock>
Lock<runtime::SharedMutex> acquire(runtime::SharedMutex *mutex, Caller &caller) {
  if (!mutex)
    return {};
  Lock<runtime::SharedMutex> lock(*mutex, std::try_to_lock);
  if (!lock) {
    caller.willBlock();
    lock.lock();
  }
  return lock;
}

void checkInput(const TensorInfo &wanted, const ArrayView &given);
[[noreturn]] void failForCount(const char *what, const std::vector<TensorInfo> &wanted,
                               size_t count);

class Program {
public:
  /// A result that is written onto a stored array instead of being returned.
  struct Update {
    size_t argument;
    std::string name;
  };

  struct Parts {
    std::vector<TensorInfo> inputs;
    /// Those that the caller gets.
    std::vector<TensorInfo> results;
    /// The arguments that follow the inputs.
    std::vector<std::shared_ptr<Stored>> stored;
    /// The further results.
    std::vector<Update> updates;
    /// The positions in `stored` of the constants.
    std::vector<size_t> constants;
    /// The positions in `stored` of the variables that the code takes for constants. It is prepared
    /// again whenever one has changed.
    std::vector<size_t> settled;
    /// Guards `stored`. Null if all of it is constant.
    std::shared_ptr<runtime::SharedMutex> contentsMutex;
    /// Takes a number or -1 for each dynamic extent of the inputs, or nothing to keep them all.
    std::function<ObjectCode(ShapeRef, Purpose)> recompile;
    runtime::RunOptions run;
  };

  /// The caller's own buffers, or null to have the `Caller` allocate.
  using Outputs = const std::vector<MutableView> *;

  Program(Parts parts, ObjectCode code);

  const Parts &about() const { return parts; }

  /// Shares `contentsMutex` with other calls.
  void call(std::span<const ArrayView> inputs, Outputs outputs, Caller &caller) const;
  /// The caller holds `contentsMutex`.
  void callLocked(std::span<const ArrayView> inputs, Outputs outputs, Caller &caller) const;

  using Symbols = llvm::SmallVector<int64_t, 16>;
  /// Returns the dynamic extents.
  Symbols checkInputs(std::span<const ArrayView> inputs) const;

private:
  /// Code for extents that break the general code's assumptions, or the error that they cause.
  /// Leaves in `symbols` those that stay dynamic.
  std::shared_ptr<const Executable> specialized(Symbols &symbols, Caller &caller) const;
  std::shared_ptr<const Executable> variant(ShapeRef symbols, Caller &caller) const;
  /// Fills a frame of either kind, and runs it.
  void run(auto &&frame, const Executable &code, ShapeRef symbols,
           std::span<const ArrayView> inputs, Outputs outputs) const;

  Parts parts;
  Executable general;
  mutable runtime::ForkSafeMutex<> variantsMutex;
  mutable BoundedCache<std::shared_ptr<const Executable>> variants{16};
};

} // namespace sdfuse
