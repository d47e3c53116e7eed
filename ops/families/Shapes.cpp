#include "ops/Tracer.h"

#include <numeric>

#define GET_OP_CLASSES
#include "ops/families/Shapes.h.inc"

using namespace mlir;

namespace sdfuse::sd {

static Tensor transposed(Tensor x) { return permute(x, Axes(llvm::reverse(x.axes()))); }

Results ReshapeOp::decompose(Tracer &t) {
  constexpr int64_t rowMajorMark = -99, columnMajorMark = -102;
  auto [x, shapeInput] = t.storedOperands<2>();
  Axes target(getShape());
  bool isColumnMajor = !target.empty() && target.front() == columnMajorMark;
  if (isColumnMajor || (!target.empty() && target.front() == rowMajorMark))
    target.erase(target.begin());
  Shape shape(target.begin(), target.end());
  Checks checks = t.expect();
  checks.known(shapeInput, shape);
  for (Extent extent : shape)
    if (!extent.isStatic())
      t.assumeNonNegative(extent);

  std::string cannot = "cannot reshape x from " + toString(x.shape()) + " to " + toString(shape);
  bool isValid = llvm::count(shape, Extent(-1)) <= 1 &&
                 llvm::all_of(shape, [](Extent extent) { return extent.sizeOr(0) >= -1; });
  if (!checks.that(isValid, cannot + ": only one extent may be negative, and it must be -1"))
    return {};
  if (Extent *open = llvm::find(shape, Extent(-1)); open != shape.end()) {
    *open = 1;
    Extent others = product(shape);
    if (!checks.that(others != 0, cannot + ": beside an extent of 0, the -1 could be anything"))
      return {};
    t.assumeNonNegative(others - 1);
    *open = x.size().floorDiv(others);
  }
  if (!checks.that(mayBeEqual(product(shape), x.size()), cannot))
    return {};
  if (isColumnMajor)
    return {transposed(reshape(transposed(x), Shape(llvm::reverse(shape))))};
  return {reshape(x, shape)};
}

static Results permuteBy(Tracer &t, Axes order) {
  auto [x, orderInput] = t.storedOperands<2>();
  Checks checks = t.expect();
  if (checks.known(orderInput, order) && order.empty())
    return {transposed(x)};
  if (!checks.onePerAxis("order", order.size(), x).axes(x, order))
    return {};
  return {permute(x, order)};
}

Results PermuteOp::decompose(Tracer &t) { return permuteBy(t, Axes(getOrder())); }
Results TransposeOp::decompose(Tracer &t) { return permuteBy(t, Axes(getOrder())); }

Results ExpandDimsOp::decompose(Tracer &t) {
  auto [x, axisInput] = t.storedOperands<2>();
  int64_t axis = getAxis();
  if (!t.expect().known(axisInput, axis).newAxis(x, axis))
    return {};
  return {insertAxis(x, axis)};
}

Results SqueezeOp::decompose(Tracer &t) {
  auto [x, axesInput] = t.storedOperands<2>();
  Axes axes(getAxes());
  Checks checks = t.expect();
  if (!checks.known(axesInput, axes).axes(x, axes))
    return {};
  if (axes.empty()) {
    for (auto [axis, extent] : llvm::zip(x.axes(), x.shape())) {
      if (extent == 1)
        axes.push_back(axis);
      else if (!extent.isStatic())
        t.assumeNonNegative(extent - 2);
    }
  }
  for (int64_t axis : axes)
    checks.that(mayBeEqual(x.extent(axis), 1),
                "axis " + Twine(axis) + " of x " + toString(x.shape()) + " does not have extent 1");
  if (!checks)
    return {};
  return {removeAxes(x, axes)};
}

Results ConcatOp::decompose(Tracer &t) {
  SmallVector<Input> inputs = t.allStoredOperands();
  int64_t axis = getAxis();
  Checks checks = t.expect();
  if (getAxisIsInput() && !inputs.empty())
    checks.known(inputs.pop_back_val(), axis);
  if (!checks.that(!inputs.empty(), "needs a tensor") || !checks.axis(inputs.front(), axis))
    return {};

  const Input &first = inputs.front();
  for (const Input &input : inputs) {
    checks.sameDType(input, first).rank(input, first.rank());
    for (int64_t other : otherAxes(first.rank(), axis))
      checks.sameExtent(input, other, first, other);
  }
  if (!checks)
    return {};
  return {join(SmallVector<Tensor>(inputs.begin(), inputs.end()), axis)};
}

Results StackOp::decompose(Tracer &t) {
  SmallVector<Input> inputs = t.allStoredOperands();
  int64_t axis = getAxis();
  Checks checks = t.expect();
  if (!checks.that(!inputs.empty(), "needs a tensor") || !checks.newAxis(inputs.front(), axis))
    return {};
  SmallVector<Tensor> parts;
  for (const Input &input : inputs)
    if (checks.sameDType(input, inputs.front()).sameShape(input, inputs.front()))
      parts.push_back(insertAxis(assumeShape(input, inputs.front().shape()), axis));
  if (!checks)
    return {};
  return {join(parts, axis)};
}

Results SplitOp::decompose(Tracer &t) {
  auto [x] = t.storedOperands<1>();
  int64_t axis = getAxis(), count = getCount();
  Checks checks = t.expect();
  if (!checks.axis(x, axis).within("count", count, 1, mostResults))
    return {};
  Extent length = x.extent(axis).floorDiv(count), left = x.extent(axis) - length * count;
  if (!checks.that(mayBeEqual(left, 0), "axis " + Twine(axis) + " of x " + toString(x.shape()) +
                                            " does not divide into " + Twine(count) + " parts"))
    return {};
  t.assumeNonNegative(left * -1);
  return cutAlong(x, axis, Shape(count, length));
}

Results SplitVOp::decompose(Tracer &t) {
  auto [x, sizesInput, axisInput] = t.storedOperands<3>();
  int64_t axis = getAxis();
  Shape sizes;
  Checks checks = t.expect();
  checks.knownShape(sizesInput, sizes).known(axisInput, axis).axis(x, axis);
  checks.that(!sizes.empty(), "needs a size");
  if (!checks.that(getCount() == 0 || getCount() == std::ssize(sizes),
                   "count is " + Twine(getCount()) + " but there are " + Twine(sizes.size()) +
                       " sizes"))
    return {};
  Extent total = std::accumulate(sizes.begin(), sizes.end(), Extent(0));
  if (!checks.nonNegative(x.extent(axis) - total, "sizes " + toString(sizes) +
                                                      " do not fit in axis " + Twine(axis) +
                                                      " of x " + toString(x.shape())))
    return {};
  return cutAlong(x, axis, sizes);
}

Results UnstackOp::decompose(Tracer &t) {
  auto [x] = t.storedOperands<1>();
  int64_t axis = getAxis();
  Checks checks = t.expect();
  if (!checks.axis(x, axis))
    return {};
  Shape shape = x.shape();
  int64_t count = getCount() > 0 ? getCount() : shape[axis].sizeOr(0);
  shape[axis] = count;
  if (!checks.within("count", count, 1, mostResults).shape(x, shape))
    return {};
  Results parts = cutAlong(assumeShape(x, shape), axis, Shape(count, 1));
  for (Tensor &part : parts)
    part = removeAxes(part, axis);
  return parts;
}

Results TileOp::decompose(Tracer &t) {
  auto [x, repeatsInput] = t.storedOperands<2>();
  Shape repeats(getRepeats().begin(), getRepeats().end());
  Checks checks = t.expect();
  checks.known(repeatsInput, repeats).onePerAxis("repeats", repeats.size(), x);
  Axes placed;
  Shape apart, merged;
  for (auto [count, extent] : llvm::zip(repeats, x.shape())) {
    if (checks.within("a repeat", count.sizeOr(0), 0))
      t.assumeNonNegative(count);
    apart.append({count, extent});
    placed.push_back(std::ssize(apart) - 1);
    merged.push_back(extent * count);
  }
  if (!checks)
    return {};
  return {reshape(placeAxes(x, placed, apart), merged)};
}

Results BroadcastToOp::decompose(Tracer &t) {
  auto [x, shapeInput] = t.storedOperands<2>();
  Shape shape;
  Checks checks = t.expect();
  if (!checks.knownShape(shapeInput, shape) || !checks.broadcastsTo(x, shape))
    return {};
  return {broadcastTo(x, shape)};
}

Results ReverseOp::decompose(Tracer &t) {
  auto [x, axesInput] = t.storedOperands<2>();
  Axes axes(getAxes());
  if (!t.expect().known(axesInput, axes).axes(x, axes))
    return {};
  return {reverse(x, axes)};
}

Results FillOp::decompose(Tracer &t) {
  auto [shapeInput, valueInput] = t.storedOperands<2>();
  Type dtype = getDtype();
  if (isa<NoneType>(dtype))
    dtype = valueInput ? valueInput.dtype() : t.getBuilder().getF32Type();
  Shape shape;
  if (!t.expect().knownShape(shapeInput, shape).isScalar(valueInput).isSupported(dtype))
    return {};
  Tensor zero = convert(shapeInput.scalar(0), dtype);
  return {broadcastTo(valueInput ? scalarLike(valueInput, zero) : zero.scalar(getValue()), shape)};
}

/// `query(x, zero)` has a scalar of the result's dtype to build on.
static Results queryShape(Tracer &t, Type dtype, function_ref<Tensor(Tensor, Tensor)> query) {
  auto [x] = t.storedOperands<1>();
  if (isa<NoneType>(dtype))
    dtype = x.dtype();
  if (!t.expect().isSupported(dtype))
    return {};
  return {query(x, convert(x.scalar(0), dtype))};
}

Results ShapeOfOp::decompose(Tracer &t) {
  return queryShape(t, getDtype(), [](Tensor x, Tensor zero) {
    SmallVector<Tensor> extents;
    for (Extent extent : x.shape())
      extents.push_back(insertAxis(zero.scalarOf(extent), 0));
    return extents.empty() ? broadcastTo(zero, Extent(0)) : sd::join(extents, 0);
  });
}

Results SizeOp::decompose(Tracer &t) {
  return queryShape(t, getDtype(), [](Tensor x, Tensor zero) { return zero.scalarOf(x.size()); });
}

Results RankOp::decompose(Tracer &t) {
  return queryShape(t, getDtype(), [](Tensor x, Tensor zero) { return zero.scalarOf(x.rank()); });
}

Results ZerosLikeOp::decompose(Tracer &t) {
  return queryShape(t, getDtype(),
                    [](Tensor x, Tensor zero) { return broadcastTo(zero, x.shape()); });
}

Results OnesLikeOp::decompose(Tracer &t) {
  return queryShape(t, getDtype(),
                    [](Tensor x, Tensor zero) { return broadcastTo(zero.scalar(1), x.shape()); });
}

Results SizeAtOp::decompose(Tracer &t) {
  auto [x] = t.storedOperands<1>();
  int64_t axis = getAxis();
  if (!t.expect().axis(x, axis))
    return {};
  return {convert(x.scalar(0), x.builder().getI64Type()).scalarOf(x.extent(axis))};
}

/// The number of elements of a range of integers, whose bounds may be symbolic.
static Extent countWhole(Tracer &t, Checks &checks, const Input &start, const Input &limit,
                         int64_t step) {
  Shape first, stop;
  if (!checks.known(start, first).known(limit, stop))
    return 0;
  Extent distance = step > 0 ? stop.front() - first.front() : first.front() - stop.front();
  if (distance.sizeOr(0) < 0)
    return 0;
  t.assumeNonNegative(distance);
  return distance.ceilDiv(std::abs(step));
}

static Extent countReal(Checks &checks, const Input &start, const Input &limit, double step) {
  SmallVector<double> first, stop;
  if (!checks.known(start, first).known(limit, stop))
    return 0;
  double count = std::ceil((stop.front() - first.front()) / step);
  if (!checks.that(count <= static_cast<double>(largestExtent), "the range does not end"))
    return 0;
  return static_cast<int64_t>(std::max(count, 0.0));
}

Results RangeOp::decompose(Tracer &t) {
  auto [start, limit, step] = t.storedOperands<3>();
  Type dtype = isa<NoneType>(getDtype()) ? start.dtype() : getDtype();
  SmallVector<double> steps;
  Checks checks = t.expect();
  checks.isSupported(dtype).isScalar(start).isScalar(limit).isScalar(step).known(step, steps);
  if (!checks || !checks.that(steps.front() != 0, "step_size is 0"))
    return {};
  double size = steps.front();
  bool isWhole = !start.isFloat() && !limit.isFloat() && size == std::trunc(size) &&
                 std::abs(size) <= static_cast<double>(largestExtent);
  Extent count = isWhole ? countWhole(t, checks, start, limit, static_cast<int64_t>(size))
                         : countReal(checks, start, limit, size);
  if (!checks)
    return {};
  Tensor positions = positionsAlong(broadcastTo(start.scalar(0), count), 0);
  if (!isWhole)
    positions = convert(positions, start.builder().getF64Type());
  return {convert(scalarLike(start, positions) + positions * size, dtype)};
}

} // namespace sdfuse::sd
