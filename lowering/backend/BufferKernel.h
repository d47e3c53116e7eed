// What every back end reads from a bufferized kernel.

#pragma once

#include "dialect/Structure.h"
#include "lowering/backend/Strided.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace sdfuse::sd {

inline bool isBuffer(mlir::Value value) { return mlir::isa<mlir::MemRefType>(value.getType()); }

/// The loop that each axis of `operand` follows.
llvm::SmallVector<unsigned> loopsOf(mlir::OpOperand &operand);

/// The op that combines the old value of `result`, its first operand, with a term. Null unless
/// `result` is a reduction.
mlir::Operation *combinerOf(mlir::OpOperand &result);

/// What an iteration stores in `result`, or its term of the reduction. A sum's term is taken before
/// any widening that may wait until a few have been added.
mlir::Value contributionTo(mlir::OpOperand &result);

/// Creates a kernel on buffers with one shared loop. `emitStages` runs with `builder` inside it.
KernelOp createKernel(Emitter &builder, int64_t origin, llvm::function_ref<void()> emitStages);

/// The values that parts of a reduction leave.
struct Partials {
  mlir::Value result;
  /// Dense: the parts, then the result's elements.
  Strided values;
};

class BufferKernel {
public:
  /// `builder` is moved to just before the kernel.
  BufferKernel(KernelOp kernel, Emitter &builder);

  unsigned numShared() const { return shared; }
  /// In order, without the fills that start reductions and without prologues.
  llvm::ArrayRef<mlir::linalg::LinalgOp> stages() const { return mainStages; }
  /// The stage that computes a contraction's operand, or null.
  mlir::linalg::LinalgOp prologueOf(mlir::Value operand) const { return prologues.lookup(operand); }
  llvm::SmallVector<Index> extentsOf(mlir::linalg::LinalgOp stage) const;
  /// Of the loops that are not shared.
  llvm::SmallVector<Index> ownExtentsOf(mlir::linalg::LinalgOp stage) const;
  const Strided &whole(mlir::Value buffer) const { return buffers.find(buffer)->second; }
  bool isTemporary(mlir::Value buffer) const;
  bool isReduction(mlir::Value buffer) const { return identities.contains(buffer); }
  /// The scalar that a reduction's result starts from.
  mlir::Value identityOf(mlir::Value buffer) const { return identities.lookup(buffer); }

  /// Erases `stage` and its prologues. What this kernel knows of them is then stale.
  void eraseWithPrologues(mlir::linalg::LinalgOp stage);

  /// Creates a kernel that finishes reductions. All have as many parts, and as many elements.
  KernelOp combinePartials(llvm::ArrayRef<Partials> reductions);

protected:
  KernelOp kernel;
  Emitter &builder;
  unsigned shared;
  llvm::SmallVector<mlir::linalg::LinalgOp> mainStages;
  llvm::DenseMap<mlir::Value, mlir::linalg::LinalgOp> prologues;
  llvm::DenseMap<mlir::Value, mlir::Value> identities;
  llvm::MapVector<mlir::Value, Strided> buffers;
};

} // namespace sdfuse::sd
