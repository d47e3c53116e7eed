// A primitive seen as a loop nest. Axes of extent 1 have no loop, and views only change which loop
// an axis follows.

#pragma once

#include "dialect/Primitives.h"
#include "lowering/Heuristics.h"

namespace sdfuse::sd {

using LoopList = llvm::SmallVector<int64_t, 4>;

/// Stands for an axis of extent 1.
inline constexpr int64_t noLoop = -1;

/// A tensor that a nest reads or writes, and the loop that each of its axes follows.
struct Access {
  mlir::Value tensor;
  LoopList loops;

  /// Without the axes of extent 1.
  LoopList longLoops() const;
};

/// An empty axis counts like a dynamic one, so that a nest is always larger than its own parts.
double typicalVolume(llvm::ArrayRef<Extent> shape);

/// Whether `op` costs nothing: it is copied into each fusion that needs it.
bool isFree(mlir::Operation *op);

/// Whether `fn` takes more than an instruction or two.
inline bool isSlow(Fn fn) {
  return isTranscendental(fn) || fn == Fn::div || fn == Fn::rem || fn == Fn::sqrt;
}

/// Whether `op` is a loop nest.
bool isComputation(mlir::Operation *op);

/// The tensor beneath any views.
mlir::Value viewedTensor(mlir::Value value);

/// The tensor beneath any reshapes, whose buffer they share.
mlir::Value reshapedTensor(mlir::Value value);

/// The ops that read `value`, directly or through views.
llvm::SmallVector<mlir::Operation *> readersOf(mlir::Value value);

/// The extent of each loop of a computation.
Shape loopShape(mlir::Operation *op);

/// Whether the op's loops visit `operand` in step. The source of an `sd.load` is read anywhere.
bool isReadInStep(mlir::OpOperand &operand);

Access readAccess(mlir::OpOperand &operand);

/// Not for an `sd.spread`, which writes anywhere.
Access writeAccess(mlir::Operation *op);

} // namespace sdfuse::sd
