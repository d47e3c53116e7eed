#pragma once

#include "ops/Tensor.h"

namespace sdfuse::sd {

/// The slices along an axis of `x` that `indices` names: what a gather reads and a scatter writes.
struct Selection {
  Selection(Tensor x, Tensor indices, int64_t axis) : shape(x.shape()) {
    shape.erase(shape.begin() + axis);
    Shape inserted = indices.shape();
    shape.insert(shape.begin() + axis, inserted.begin(), inserted.end());
    Axes indexAxes = axisRange(axis, axis + indices.rank());
    index = placeAxes(convert(indices, x.builder().getI64Type()), indexAxes, shape);
    for (int64_t other : otherAxes(std::ssize(shape), indexAxes))
      position.push_back(x.builder().getAffineDimExpr(other));
    position.insert(position.begin() + axis, x.builder().getAffineDimExpr(shape.size()));
  }

  Shape shape;
  Tensor index;
  llvm::SmallVector<mlir::AffineExpr> position;
};

} // namespace sdfuse::sd
