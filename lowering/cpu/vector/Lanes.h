// Values that span several vector registers, and moving them within and through memory.

#pragma once

#include "lowering/backend/Arithmetic.h"

namespace sdfuse::sd::cpu {

/// Vectors of one length that hold consecutive lanes. Lanes after the last that counts hold
/// arbitrary values, never poison.
using Pieces = llvm::SmallVector<mlir::Value, 4>;

using Combine = llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)>;

/// Lanes of one vector in memory.
struct Run {
  mlir::Value flat;
  Index start;
  Index stride;
  /// The lanes that count, if there is no mask.
  int64_t count;
  mlir::Value mask;
};

/// Emits ops on vectors of one length.
class Lanes {
public:
  Lanes(Emitter &builder, int64_t width) : builder(builder), width(width) {}

  mlir::VectorType vectorOf(mlir::Type element) const;
  mlir::Value splat(mlir::Value scalar) const;
  mlir::Value constant(mlir::TypedAttr scalar) const;
  /// 0, step, 2 * step, ...
  mlir::Value ramp(mlir::Type element, int64_t step) const;
  /// True in the first `count` lanes.
  mlir::Value firstLanes(Index count) const;
  /// True in the lanes where `0 <= start + step * lane < size`.
  mlir::Value inRange(Index start, int64_t step, Index size) const;

  /// Lane `i` of the result is lane `sources[i]` of `pieces`.
  mlir::Value pick(llvm::ArrayRef<mlir::Value> pieces, llvm::ArrayRef<int64_t> sources) const;
  /// As `pick`, for `count` lanes.
  Pieces pick(llvm::ArrayRef<mlir::Value> pieces, int64_t count,
              llvm::function_ref<int64_t(int64_t)> source) const;
  /// Of as many vectors as each has lanes.
  Pieces transpose(llvm::ArrayRef<mlir::Value> rows) const;

  /// To a scalar. All lanes count.
  mlir::Value reduceAll(llvm::ArrayRef<mlir::Value> pieces, Combine combine) const;
  /// For a row-major block, one lane for each row.
  Pieces reduceEachRow(Pieces block, int64_t rows, int64_t columns, Combine combine) const;
  /// For a row-major block, one lane for each column.
  Pieces reduceEachColumn(const Pieces &block, int64_t rows, int64_t columns,
                          Combine combine) const;

  /// Lanes that the mask leaves out are `outside`, by default zero. Nothing else is read.
  mlir::Value load(const Run &run, mlir::Value outside = {}) const;
  void store(const Run &run, mlir::Value vector) const;
  /// Into the second cache. The position may be outside the buffer.
  void prefetch(mlir::Value flat, Index position) const;
  /// Stores whole vectors end to end. They bypass the caches if `wanted`, or null, and if they are
  /// aligned, as that needs.
  void stream(mlir::Value flat, Index start, llvm::ArrayRef<mlir::Value> vectors,
              mlir::Value wanted) const;
  /// The lanes of all the vectors, as one. There must be a power of two of them.
  mlir::Value concatenate(llvm::ArrayRef<mlir::Value> vectors) const;

private:
  mlir::Value shuffle(mlir::Value first, mlir::Value second, llvm::ArrayRef<int64_t> lanes) const;
  mlir::Value loadContiguous(mlir::Value flat, Index start, int64_t count) const;
  mlir::Value loadSpan(const Run &run) const;
  mlir::Value offsetsOf(const Run &run) const;

  Emitter &builder;
  int64_t width;
};

/// Up to this stride, loading all that a run spans and shuffling beats loading each lane.
inline constexpr int64_t widestShuffledStride = 4;

} // namespace sdfuse::sd::cpu
