// Where the values of a function are kept while it is converted to linalg.

#pragma once

#include "dialect/Extent.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace sdfuse::sd {

/// The plain tensor that holds each value of the sd dialect while a function is converted. It is
/// kept in the shape that its producer chose, and reshaped for each reader.
class Storage {
public:
  /// Gives the function plain argument types. New ops go where `builder` points.
  Storage(mlir::func::FuncOp function, mlir::ImplicitLocOpBuilder &builder);

  /// The arguments as the sd ops still see them.
  llvm::ArrayRef<mlir::Operation *> placeholders() const { return standIns; }

  void bind(mlir::Value value, mlir::Value tensor, llvm::ArrayRef<Extent> shape);
  void alias(mlir::Value value, mlir::Value same);

  mlir::Value tensor(mlir::Value value, llvm::ArrayRef<Extent> shape);
  /// Of a tensor that has just one. It needs no reshape, which only a kernel could read through.
  mlir::Value onlyElement(mlir::Value value);
  /// For reading at any position.
  mlir::Value buffer(mlir::Value value, llvm::ArrayRef<Extent> shape);

  /// Created at the function's start, so it is visible everywhere.
  mlir::Value index(Extent extent);
  mlir::OpFoldResult mixedIndex(Extent extent);

  mlir::Value emptyTensor(llvm::ArrayRef<Extent> shape, mlir::Type dtype);
  mlir::Value emptyBuffer(llvm::ArrayRef<Extent> shape, mlir::Type dtype);
  /// Makes a buffer that kernels have written the value's tensor.
  void bindBuffer(mlir::Value value, mlir::Value buffer, llvm::ArrayRef<Extent> shape);

private:
  mlir::Value reshape(mlir::Value result, llvm::ArrayRef<Extent> current,
                      llvm::ArrayRef<Extent> shape);

  struct Stored {
    mlir::Value tensor;
    Shape shape;
  };

  mlir::ImplicitLocOpBuilder &builder;
  mlir::ImplicitLocOpBuilder prelude;
  llvm::SmallVector<mlir::Operation *> standIns;
  llvm::SmallVector<mlir::Value> symbols;
  llvm::DenseMap<mlir::AffineExpr, mlir::Value> indices;
  llvm::DenseMap<mlir::Value, Stored> stored;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Type>, mlir::Value> reshaped;
};

} // namespace sdfuse::sd
