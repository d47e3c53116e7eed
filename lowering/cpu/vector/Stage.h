// What the vectorizer knows of a linalg op on buffers.

#pragma once

#include "lowering/backend/Dependence.h"
#include "lowering/backend/Strided.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace sdfuse::sd::cpu {

/// An operand, by how far a step of each loop moves in it.
struct Stream {
  mlir::Value flat;
  Index offset;
  /// Zero for a loop that it does not follow.
  llvm::SmallVector<Index> strides;
  LoopMask loops;
  /// How far ahead of each load to prefetch, if at all.
  Index ahead;
};

struct Output {
  Stream stream;
  /// What each iteration stores, or contributes to a reduction. For a sum that widens its terms,
  /// this is the narrow term.
  mlir::Value value;
  /// Null unless it is a reduction.
  mlir::Operation *combiner = nullptr;
  /// The traffic of the launch, if it may be large enough for stores to bypass the caches.
  std::optional<Index> streamedAmong;
};

class Stage {
public:
  /// `builder` points just before `op`, which is inside a launch.
  Stage(mlir::linalg::LinalgOp op, Emitter &builder);

  mlir::Block &body() const { return *block; }
  /// The loops that a value of the body changes with.
  LoopMask dependenceOf(mlir::Value value) const { return dependence.lookup(value); }
  /// How much an index changes with each step of `loop`, unless that depends on the data.
  std::optional<int64_t> stepOf(mlir::Value index, unsigned loop) const;
  /// For an `sd.read` or `sd.add_to`: how far a step of `loop` moves in its buffer.
  std::optional<Index> strideOf(mlir::Operation *access, unsigned loop) const;
  static mlir::ValueRange indicesOf(mlir::Operation *access);
  static llvm::ArrayRef<int64_t> checkedAxesOf(mlir::Operation *access);
  /// In a scan: the addition of the previous sum, which is its first operand, to the next term.
  mlir::Operation *runningSum() const;
  /// The outputs, then the inputs.
  llvm::SmallVector<const Stream *> streams() const;

  llvm::SmallVector<Index> sizes;
  /// The loops that may run more than once.
  LoopMask loops;
  LoopMask reductionLoops;
  /// By the body's argument, for those that it uses.
  llvm::MapVector<mlir::Value, Stream> inputs;
  /// The body's arguments that are one scalar throughout.
  llvm::DenseMap<mlir::Value, mlir::Value> scalars;
  llvm::SmallVector<Output> outputs;
  /// The buffer of each `sd.read` and `sd.add_to`.
  llvm::MapVector<mlir::Operation *, Strided> accesses;

private:
  Stream streamOf(mlir::OpOperand &operand, Emitter &builder);
  void readOutput(mlir::OpOperand &operand, Stream stream, Emitter &builder);
  /// Whether `index` serves only to find elements that need no bounds check.
  bool isOnlyAPosition(mlir::Value index) const;
  /// Whether a step of `outer` moves everything just as far as all of `inner` does, as a window's
  /// columns and an image's channels do. Then `inner` can run on past its end in place of `outer`.
  bool continues(unsigned outer, unsigned inner) const;
  void mergeLoops(unsigned outer, unsigned inner);

  mlir::Block *block;
  Dependence dependence;
};

} // namespace sdfuse::sd::cpu
