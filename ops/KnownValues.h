// Finds the elements of the tensors that decide shapes, through any arithmetic that computes them.

#pragma once

#include "ops/Evaluate.h"

#include "llvm/ADT/SetVector.h"

#include <memory>

namespace sdfuse::sd {

/// What only a call can supply, and would let an op that could not be created be tried again.
struct Needs {
  explicit operator bool() const { return extents || !contents.empty(); }

  /// The arguments whose elements are needed.
  llvm::SetVector<mlir::Value> contents;
  /// Whether dynamic extents must be static.
  bool extents = false;
};

/// Evaluates the primitives that ops decompose into, so that no op needs a fold of its own.
class KnownValues {
public:
  /// Remembers the values of `home`, so that the time stays linear in its ops. They must keep their
  /// types, and not be erased, until `clear`.
  explicit KnownValues(mlir::Block *home = nullptr) : home(home) {}

  /// After a failure, `takeNeeds` says what could help.
  std::optional<Known> find(mlir::Value value);

  void needStaticExtents() { needs.extents = true; }
  Needs takeNeeds() { return std::exchange(needs, {}); }
  void clear() { remembered.clear(); }

private:
  struct Search;

  mlir::Block *home;
  llvm::DenseMap<mlir::Value, std::shared_ptr<const Known>> remembered;
  Needs needs;
  /// The outermost `find`. Decomposing an op may start another, which joins it.
  Search *search = nullptr;
};

} // namespace sdfuse::sd
