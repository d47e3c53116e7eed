#pragma once

#include "dialect/Structure.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace sdfuse::sd::cpu {

/// The buffers and kernels of a function that are the same in every call, because they follow from
/// its `sd.constant` arguments alone. No result is among them.
class Constants {
public:
  explicit Constants(mlir::func::FuncOp function);

  /// For a buffer, a view of one, or a scalar.
  bool contains(mlir::Value value) const;
  bool contains(KernelOp kernel) const { return kernels.contains(kernel); }
  /// Of the constant arguments.
  int64_t bytes() const { return argumentBytes; }

private:
  int64_t argumentBytes = 0;
  llvm::DenseSet<mlir::Value> varying;
  llvm::DenseSet<mlir::Operation *> kernels;
};

} // namespace sdfuse::sd::cpu
