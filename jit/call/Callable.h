// What a function or a trainer calls: it supplies the defaults and finds the program for a call.

#pragma once

#include "jit/call/Program.h"

namespace sdfuse {

class Slice;

class Callable {
public:
  /// Compiles `slice` unless it is deferred. The caller holds the graph's lock.
  Callable(const Slice &slice, const CompileOptions &options);
  ~Callable();

  /// All but `recompile` and `run`.
  const Program::Parts &about() const { return parts; }

  /// These two are as `Program`'s.
  void call(std::span<const ArrayView> inputs, Program::Outputs outputs, Caller &caller) const {
    if (takesInputsAsGiven)
      return program->call(inputs, outputs, caller);
    callIndirectly(inputs, outputs, caller);
  }
  void callLocked(std::span<const ArrayView> inputs, Program::Outputs outputs,
                  Caller &caller) const;

  Explanation explain(std::optional<std::span<const ArrayView>> inputs) const;

private:
  class Variants;

  struct Bound {
    std::shared_ptr<const Program> program;
    llvm::SmallVector<ArrayView, 8> inputs;
  };

  void callIndirectly(std::span<const ArrayView> inputs, Program::Outputs outputs,
                      Caller &caller) const;
  /// The caller holds `contentsMutex`.
  Bound bind(std::span<const ArrayView> inputs, Caller &caller) const;

  /// One of these two is null.
  std::shared_ptr<const Program> program;
  std::unique_ptr<Variants> variants;
  bool takesInputsAsGiven;
  Program::Parts parts;
  /// For each input; null if it has none.
  std::vector<std::shared_ptr<Stored>> defaults;
};

} // namespace sdfuse
