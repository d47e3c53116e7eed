#include "ops/Tensor.h"

#include "dialect/Elements.h"

using namespace mlir;

namespace sdfuse::sd {

Tensor Tensor::scalar(double number) const {
  Attribute value = scalarAttr(dtype(), number);
  return create<ConstantOp>(DenseElementsAttr::get(tensorType({}, dtype()), value));
}

Tensor Tensor::scalarOf(Extent extent) const {
  if (extent.isStatic() && isFloat())
    return scalar(static_cast<double>(extent.size()));
  MLIRContext *context = owner->getContext();
  Tensor count = create<ExtentOp>(tensorType({}, owner->getI64Type()),
                                  mapWithSymbols(0, extent.expr(context), context));
  return convert(count, dtype());
}

Tensor Tensor::filled(double number) const { return broadcastTo(scalar(number), shape()); }

Tensor map(Fn fn, ArrayRef<Operand> operands) {
  // The last tensor sets the dtype, since the first may be a select's condition.
  Tensor model;
  Shape shape;
  for (const Operand &operand : operands) {
    if (!operand.tensor)
      continue;
    model = operand.tensor;
    shape = broadcastShapes(shape, model.shape()).value_or(shape);
  }
  SmallVector<Value> inputs;
  for (const Operand &operand : operands)
    inputs.push_back(
        broadcastTo(operand.tensor ? operand.tensor : model.scalar(operand.number), shape).value());
  Type dtype = isComparison(fn) ? model.builder().getI1Type() : model.dtype();
  return model.create<MapOp>(tensorType(shape, dtype), fn, inputs);
}

Tensor convert(Tensor x, Type dtype) {
  if (x.dtype() == dtype)
    return x;
  return x.create<MapOp>(tensorType(x.shape(), dtype), Fn::convert, x.value());
}

Tensor asFloat(Tensor x) { return x.isFloat() ? x : convert(x, x.builder().getF32Type()); }

Tensor widened(Tensor x) {
  return x && is16BitFloat(x.dtype()) ? convert(x, x.builder().getF32Type()) : x;
}

std::optional<Shape> broadcastShapes(ArrayRef<Extent> lhs, ArrayRef<Extent> rhs) {
  Shape shape(rhs.size() - std::min(lhs.size(), rhs.size()), 1);
  llvm::append_range(shape, lhs);
  for (auto [result, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(rhs))) {
    if (other == 1)
      continue;
    if (result != 1 && !mayBeEqual(result, other))
      return std::nullopt;
    if (result == 1 || other.isStatic())
      result = other;
  }
  return shape;
}

Tensor assumeShape(Tensor x, ArrayRef<Extent> shape) {
  RankedTensorType type = tensorType(shape, x.dtype());
  return type == x.type() ? x : x.create<AssumeShapeOp>(type, x.value());
}

Tensor placeAxes(Tensor x, ArrayRef<int64_t> axes, ArrayRef<Extent> shape) {
  Shape assumed = x.shape();
  Axes placed(axes);
  for (auto [extent, axis] : llvm::zip_equal(assumed, placed)) {
    if (extent == 1 || axis < 0) {
      extent = 1;
      axis = ViewOp::dropped;
    } else {
      extent = shape[axis];
    }
  }
  x = assumeShape(x, assumed);
  RankedTensorType type = tensorType(shape, x.dtype());
  if (type == x.type() && llvm::equal(axes, x.axes()))
    return x;
  return x.create<ViewOp>(type, x.value(), placed);
}

Tensor broadcastTo(Tensor x, ArrayRef<Extent> shape) {
  int64_t rank = std::ssize(shape);
  return placeAxes(x, axisRange(rank - x.rank(), rank), shape);
}

Tensor scalarLike(Tensor x, Tensor model) { return convert(broadcastTo(x, {}), model.dtype()); }

Tensor permute(Tensor x, ArrayRef<int64_t> order) {
  Axes axes(order.size());
  Shape shape;
  for (auto [to, from] : llvm::enumerate(order)) {
    axes[from] = static_cast<int64_t>(to);
    shape.push_back(x.extent(from));
  }
  return placeAxes(x, axes, shape);
}

Tensor insertAxes(Tensor x, ArrayRef<int64_t> axes) {
  Shape shape(x.rank() + axes.size(), 1);
  SmallVector<int64_t> kept = otherAxes(std::ssize(shape), axes);
  for (auto [axis, extent] : llvm::zip_equal(kept, x.shape()))
    shape[axis] = extent;
  return placeAxes(x, kept, shape);
}

Tensor removeAxes(Tensor x, ArrayRef<int64_t> axes) {
  Axes placed;
  int64_t next = 0;
  for (int64_t axis : x.axes())
    placed.push_back(llvm::is_contained(axes, axis) ? ViewOp::dropped : next++);
  return placeAxes(x, placed, dropAxes(x.shape(), axes));
}

Tensor reshape(Tensor x, ArrayRef<Extent> shape) {
  RankedTensorType type = tensorType(shape, x.dtype());
  return type == x.type() ? x : x.create<ReinterpretOp>(type, x.value());
}

Tensor join(ArrayRef<Tensor> parts, int64_t axis) {
  Shape shape = parts.front().shape();
  Extent total = 0;
  SmallVector<Value> inputs;
  for (Tensor part : parts) {
    shape[axis] = part.extent(axis);
    total = total + shape[axis];
    inputs.push_back(assumeShape(part, shape).value());
  }
  shape[axis] = total;
  return parts.front().create<JoinOp>(tensorType(shape, parts.front().dtype()), inputs, axis);
}

Tensor positionsAlong(Tensor x, int64_t axis) {
  Shape shape(x.rank(), 1);
  shape[axis] = x.extent(axis);
  Tensor positions = x.create<IotaOp>(tensorType(shape[axis], x.builder().getI64Type()));
  return placeAxes(positions, axis, shape);
}

static SmallVector<Value> indexOperands(ArrayRef<Tensor> indices, ArrayRef<Extent> shape) {
  return llvm::map_to_vector(indices, [&](Tensor index) {
    return broadcastTo(convert(index, index.builder().getI64Type()), shape).value();
  });
}

Tensor load(Tensor source, ArrayRef<AffineExpr> position, ArrayRef<Extent> shape,
            ArrayRef<Tensor> indices, double outside) {
  AffineMap at =
      mapWithSymbols(shape.size() + indices.size(), position, source.builder().getContext());
  return source.create<LoadOp>(tensorType(shape, source.dtype()), source.value(),
                               indexOperands(indices, shape), at,
                               scalarAttr(source.dtype(), outside));
}

Tensor spread(Tensor updates, ArrayRef<AffineExpr> position, ArrayRef<Extent> shape,
              ArrayRef<Tensor> indices) {
  AffineMap at =
      mapWithSymbols(updates.rank() + indices.size(), position, updates.builder().getContext());
  return updates.create<SpreadOp>(tensorType(shape, updates.dtype()), updates.value(),
                                  indexOperands(indices, updates.shape()), at);
}

Tensor sliceAlong(Tensor x, int64_t axis, Extent start, Extent count, int64_t step) {
  SmallVector<AffineExpr> position(x.builder().getMultiDimIdentityMap(x.rank()).getResults());
  position[axis] = position[axis] * step + start.expr(x.builder().getContext());
  Shape shape = x.shape();
  shape[axis] = count;
  return load(x, position, shape);
}

Results cutAlong(Tensor x, int64_t axis, ArrayRef<Extent> lengths) {
  Results parts;
  Extent start = 0;
  for (Extent length : lengths) {
    parts.push_back(sliceAlong(x, axis, start, length));
    start = start + length;
  }
  return parts;
}

Tensor reverse(Tensor x, ArrayRef<int64_t> axes) {
  SmallVector<AffineExpr> position(x.builder().getMultiDimIdentityMap(x.rank()).getResults());
  for (int64_t axis : axes)
    position[axis] = -position[axis] + (x.extent(axis) - 1).expr(x.builder().getContext());
  return load(x, position, x.shape());
}

Tensor reduce(Combiner combiner, Tensor x, ArrayRef<int64_t> axes, KeepDims keep) {
  if (axes.empty())
    return x;
  Axes sorted(axes);
  llvm::sort(sorted);
  Tensor result = x.create<ReduceOp>(tensorType(dropAxes(x.shape(), sorted), x.dtype()), combiner,
                                     x.value(), sorted);
  return keep == KeepDims::Yes ? insertAxes(result, axes) : result;
}

Extent countAlong(Tensor x, ArrayRef<int64_t> axes) {
  return product(dropAxes(x.shape(), otherAxes(x.rank(), axes)));
}

Tensor mean(Tensor x, ArrayRef<int64_t> axes, KeepDims keep) {
  return sum(x, axes, keep) / x.scalarOf(countAlong(x, axes));
}

Tensor positionsWithin(Tensor x, ArrayRef<int64_t> axes) {
  // A vector holds twice as many positions if they are int32.
  Extent count = countAlong(x, axes);
  bool fitsInt32 = count.isStatic() && llvm::isInt<32>(count.size());
  Type type = x.builder().getIntegerType(fitsInt32 ? 32 : 64);
  Axes sorted(axes);
  llvm::sort(sorted);
  Tensor position;
  for (int64_t axis : sorted) {
    Tensor along = placeAxes(x.create<IotaOp>(tensorType(x.extent(axis), type)), axis, x.shape());
    position = position ? position * along.scalarOf(x.extent(axis)) + along : along;
  }
  return position ? position : convert(x.filled(0), type);
}

Tensor firstPositionOf(Tensor extreme, Tensor x, ArrayRef<int64_t> axes, KeepDims keep) {
  Tensor positions = positionsWithin(x, axes);
  Tensor isExtreme = equal(x, extreme) | notEqual(x, x);
  Tensor beyond = positions.scalarOf(countAlong(x, axes));
  return reduce(Combiner::min, select(isExtreme, positions, beyond), axes, keep);
}

Tensor contract(Tensor lhs, ArrayRef<int64_t> lhsLoops, Tensor rhs, ArrayRef<int64_t> rhsLoops,
                int64_t rank) {
  SmallVector<std::optional<Extent>> extents(lhsLoops.size() + rhsLoops.size());
  for (auto [operand, loops] : {std::pair(lhs, lhsLoops), std::pair(rhs, rhsLoops)})
    for (auto [loop, extent] : llvm::zip_equal(loops, operand.shape()))
      if (!extents[loop] || extent.isStatic())
        extents[loop] = extent;
  auto shapeAlong = [&](ArrayRef<int64_t> loops) {
    return Shape(llvm::map_range(loops, [&](int64_t loop) { return extents[loop].value_or(1); }));
  };
  lhs = assumeShape(lhs, shapeAlong(lhsLoops));
  rhs = assumeShape(rhs, shapeAlong(rhsLoops));
  return lhs.create<ContractOp>(tensorType(shapeAlong(axisRange(0, rank)), lhs.dtype()),
                                lhs.value(), lhsLoops, rhs.value(), rhsLoops);
}

Tensor contractInOrder(Tensor lhs, ArrayRef<int64_t> lhsLoops, Tensor rhs,
                       ArrayRef<int64_t> rhsLoops, ArrayRef<int64_t> order, int64_t rank) {
  Axes loops(order);
  for (int64_t loop : llvm::concat<const int64_t>(lhsLoops, rhsLoops))
    if (!llvm::is_contained(loops, loop))
      loops.push_back(loop);
  std::sort(loops.begin() + order.size(), loops.end());
  return contract(lhs, positionsIn(loops, lhsLoops), rhs, positionsIn(loops, rhsLoops), rank);
}

Tensor stopGradient(Tensor x) { return x.create<GateOp>(x.type(), x.value(), Value()); }

Tensor gateGradient(Tensor x, Tensor open) {
  return x.create<GateOp>(x.type(), x.value(), broadcastTo(open, x.shape()).value());
}

} // namespace sdfuse::sd
