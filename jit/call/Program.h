// A function's code together with the arrays that it is bound to: the path of every call.

#pragma once

#include "jit/call/Executable.h"
#include "jit/support/BoundedCache.h"

#include <functional>
#include <mutex>
#include <shared_mutex>

namespace sdfuse {

/// Takes `lock`, and tells the caller first if that means waiting.
void acquire(auto &lock, Caller &caller) {
  if (lock.try_lock())
    return;
  caller.willBlock();
  lock.lock();
}

void checkInput(const TensorInfo &wanted, const ArrayView &given);
[[noreturn]] void failForCount(const char *what, const std::vector<TensorInfo> &wanted,
                               size_t count);

class Program {
public:
  struct Parts {
    std::vector<TensorInfo> inputs;
    /// Those that the caller gets.
    std::vector<TensorInfo> results;
    /// The arguments that follow the inputs.
    std::vector<std::shared_ptr<Stored>> stored;
    /// For each further result, the stored argument that it is written onto.
    std::vector<size_t> updatedArguments;
    /// The positions in `stored` of the variables that the code takes for constants. It is prepared
    /// again whenever one has changed.
    std::vector<size_t> settled;
    /// Guards `stored`. Null if all of it is constant.
    std::shared_ptr<std::shared_mutex> contentsMutex;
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
  mutable std::mutex variantsMutex;
  mutable BoundedCache<std::shared_ptr<const Executable>> variants{16};
};

} // namespace sdfuse
