// Adds ONNX steps to a graph, or records them as a branch of an If.

#pragma once

#include "jit/graph/Step.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/MapVector.h"

namespace sdfuse::onnx {

/// A value of the graph, or of a branch that is being recorded.
struct Slot {
  /// The number of branches around it.
  int64_t depth = 0;
  /// -1 for an absent value.
  int64_t index = -1;

  bool isAbsent() const { return index < 0; }
};

using Slots = llvm::SmallVector<Slot>;

class Emitter {
public:
  explicit Emitter(const Graph &graph);

  mlir::Builder &builder() { return attributes; }

  Slot slotOf(Value value);
  /// For a slot of the graph itself.
  const Value &valueAt(Slot slot) const { return values[slot.index]; }

  /// Only the graph's own values are named.
  Slots add(llvm::StringRef op, llvm::ArrayRef<Slot> inputs,
            llvm::ArrayRef<mlir::NamedAttribute> stepAttributes, std::vector<Step::Result> results);
  /// Values that cannot be computed for lack of `missing`.
  Slots addMissing(llvm::StringRef op, llvm::ArrayRef<Slot> inputs, llvm::StringRef missing,
                   std::vector<Step::Result> results);
  /// `branch(name)` adds the steps of "then_branch" or "else_branch", and returns its outputs.
  Slots addIf(Slot condition, llvm::function_ref<Slots(llvm::StringRef)> branch,
              std::vector<Step::Result> results);

private:
  struct Recording {
    /// The number of each outer value that either branch reads, by its depth and index.
    llvm::MapVector<std::pair<int64_t, int64_t>, int64_t> captured;
    llvm::SmallVector<mlir::Attribute> steps;
    int64_t numResults = 0;
  };

  /// As the innermost branch names them; see `onnxKind`.
  mlir::Attribute numbersOf(llvm::ArrayRef<Slot> slots);

  const Graph &graph;
  mlir::Builder attributes;
  std::vector<Value> values;
  std::vector<Recording> recordings;
};

} // namespace sdfuse::onnx
