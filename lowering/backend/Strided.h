#pragma once

#include "lowering/backend/Index.h"

namespace sdfuse::sd {

struct Range {
  Index offset;
  Index size;
};

/// A view, as positions in a buffer of rank 1.
struct Strided {
  mlir::Value flat;
  Index offset;
  llvm::SmallVector<Index, 4> sizes;
  llvm::SmallVector<Index, 4> strides;

  /// Follows `view` to its buffer. Any ops that this takes go where `builder` points.
  static Strided of(Emitter &builder, mlir::Value view);
  /// A new row-major buffer.
  static Strided allocate(Emitter &builder, llvm::ArrayRef<Index> sizes, mlir::Type element);

  mlir::Type elementType() const;
  /// One range for each axis.
  Strided slice(llvm::ArrayRef<Range> ranges) const;
  mlir::Value asMemRef(Emitter &builder) const;
};

llvm::SmallVector<Index, 4> rowMajorStrides(llvm::ArrayRef<Index> sizes);

/// The extents of `view`, from the ops that made it where they tell.
llvm::SmallVector<Index, 4> sizesOf(Emitter &builder, mlir::Value view);

int64_t bytesOf(mlir::Type element);

inline constexpr int64_t lineBytes = 64;

} // namespace sdfuse::sd
