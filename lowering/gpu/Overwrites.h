#pragma once

#include "lowering/Abi.h"
#include "lowering/linalg/Buffers.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace sdfuse::sd::gpu {

/// The arguments that `buffer` may share its memory with, as `sd-find-overwrites` recorded them.
inline llvm::SmallVector<mlir::Value> overwrittenBy(mlir::Value buffer) {
  mlir::Value root = rootBuffer(buffer);
  auto function = root.getParentRegion()->getParentOfType<mlir::func::FuncOp>();
  llvm::SmallVector<mlir::Value> arguments;
  if (auto lists = function->getAttrOfType<mlir::ArrayAttr>(abi::mayOverwriteAttrName))
    for (auto [result, list] : llvm::zip(function.front().getTerminator()->getOperands(), lists))
      if (rootBuffer(result) == root)
        for (int64_t position : mlir::cast<mlir::DenseI64ArrayAttr>(list).asArrayRef())
          arguments.push_back(function.getArgument(position));
  return arguments;
}

} // namespace sdfuse::sd::gpu
