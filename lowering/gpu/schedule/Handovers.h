// How a value gets from the sweep that has it to the sweeps that read it.

#pragma once

#include "lowering/gpu/schedule/LoopPlan.h"

#include <map>

namespace sdfuse::sd::gpu {

/// A value stays in registers where two sweeps give each element to the same thread. That holds for
/// an input as much as for a result.
class Handovers {
public:
  Handovers(const LoopPlan &plan, unsigned numShared);

  /// Whether a later sweep must load what the kernel writes to `buffer`.
  bool goesThroughMemory(mlir::Value buffer) const { return reloaded.contains(buffer); }

  /// Keeps a value for each point of `place`, if a later sweep could use them.
  void keepResult(const Sweep &sweep, const Place &place, llvm::ArrayRef<mlir::Value> values);
  void keepInput(const Sweep &sweep, const Place &place, llvm::ArrayRef<mlir::Value> values);
  /// Empty unless they are in registers.
  llvm::ArrayRef<mlir::Value> find(const Sweep &sweep, const Place &place) const;

private:
  /// The buffer, and how its elements are dealt.
  using Key = std::pair<const void *, std::vector<int64_t>>;

  std::optional<Key> keyOf(const Sweep &sweep, const Place &place) const;

  unsigned numShared;
  llvm::DenseSet<mlir::Value> reloaded;
  std::map<Key, llvm::SmallVector<mlir::Value>> kept;
};

} // namespace sdfuse::sd::gpu
