// Turning the members of a nest into the stages of a kernel.

#pragma once

#include "lowering/fusion/Nest.h"
#include "lowering/linalg/Storage.h"

namespace sdfuse::sd {

/// A plain tensor, and the kernel's loop for each of its axes.
using StageOperand = Access;

/// What the stages of one kernel share.
struct KernelContext {
  const Nest &nest;
  Storage &storage;
  /// Points before the kernel, where its inputs are reshaped and its results allocated.
  mlir::ImplicitLocOpBuilder &outside;
  /// Points at the end of the kernel.
  mlir::ImplicitLocOpBuilder inside;
  /// The members' results that earlier stages have stored.
  llvm::DenseMap<mlir::Value, StageOperand> finished = decltype(finished)();

  Shape shapeAlong(llvm::ArrayRef<int64_t> loops) const;
  /// `loops` with the shared ones first.
  LoopList ordered(LoopSet loops) const;
  /// A tensor that never leaves its tile.
  StageOperand temporary(llvm::ArrayRef<int64_t> loops, mlir::Type dtype);
  /// For a tensor from outside the kernel, or one that a stage has finished.
  StageOperand operandFor(const Access &access);
};

mlir::AffineMap indexingMap(llvm::ArrayRef<int64_t> stageLoops, const StageOperand &operand);

/// Builds one `linalg.generic`. Scalars are computed on demand, and its inputs found on the way.
class StageBuilder {
public:
  StageBuilder(KernelContext &kernel, LoopList loops);

  /// The scalar that `member` reads through `operand`, as it is in a register.
  mlir::Value read(const Member &member, mlir::OpOperand &operand);
  /// For a map or a load.
  mlir::Value compute(const Member &member);

  void store(mlir::Value scalar, const StageOperand &destination);
  /// `member` is a reduction, and `destination` holds its identity.
  void accumulate(const Member &member, const StageOperand &destination);
  /// `member` is a spread or a scan, and `buffer` holds zeros.
  void addInMemory(const Member &member, mlir::Value buffer);

  /// Returns the destinations' new values.
  mlir::ValueRange finish();

private:
  struct Output {
    StageOperand destination;
    mlir::Value scalar;
    ReduceOp reduction;
  };
  struct Position {
    llvm::SmallVector<mlir::Value> indices;
    llvm::SmallVector<int64_t> checked;
  };

  mlir::Value input(const StageOperand &operand);
  mlir::Value loopIndex(int64_t loop);
  mlir::Value storedConstant(mlir::TypedAttr value);
  mlir::Value emitLoad(const Member &member);
  mlir::Value emitMap(const Member &member);
  /// Where in a tensor of `shape` the map of a load or a spread points.
  Position locate(const Member &member, mlir::AffineMap map, llvm::ArrayRef<Extent> shape);

  KernelContext &kernel;
  LoopList loops;
  LoopSet reducedLoops;
  std::unique_ptr<mlir::Block> body = std::make_unique<mlir::Block>();
  mlir::ImplicitLocOpBuilder builder;
  llvm::SmallVector<StageOperand> inputs;
  llvm::SmallVector<Output> outputs;
  llvm::DenseMap<mlir::Operation *, mlir::Value> computed;
  llvm::DenseMap<std::pair<mlir::Value, mlir::AffineMap>, mlir::Value> loaded;
};

} // namespace sdfuse::sd
