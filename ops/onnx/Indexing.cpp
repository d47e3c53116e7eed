// Slices, gathers, scatters and padding.

#include "ops/formulas/Addresses.h"
#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

/// The axes that `count` entries of a list refer to: by default the first ones.
Axes listedAxes(Node &n, const Input &x, Axes axes, size_t count, StringRef list) {
  if (axes.empty())
    axes = axisRange(0, static_cast<int64_t>(count));
  n.need(axes.size() == count,
         list + " is for " + Twine(count) + " axes, but there are " + Twine(axes.size()));
  n.need(n.expect()
             .that(std::ssize(axes) <= x.rank(), list + " is for more axes than there are")
             .axes(x, axes));
  return axes;
}

Results slicing(Node &n) {
  auto [x, startsInput, endsInput, axesInput, stepsInput] = n.storedInputs<5>();
  Shape starts = n.extentsIn(startsInput), ends = n.extentsIn(endsInput);
  Shape steps = n.extentsIn(stepsInput, Shape(starts.size(), 1));
  n.need(ends.size() == starts.size() && steps.size() == starts.size(),
         "starts, ends and steps differ in length");
  Shape begin(x.rank(), 0), end = x.shape(), strides(x.rank(), 1);
  for (auto [axis, start, stop, step] :
       llvm::zip(listedAxes(n, x, n.numbersIn(axesInput), starts.size(), "starts"), starts, ends,
                 steps)) {
    std::tie(begin[axis], end[axis], strides[axis]) = std::tie(start, stop, step);
    if (step.sizeOr(1) > 0 || start.sizeOr(0) >= -1)
      continue;
    // Going down, ONNX moves a start that lies before the axis to its first element. NumPy does
    // not.
    Extent room = x.extent(axis) + std::max(start.size(), -largestExtent);
    if (room.sizeOr(0) < 0)
      begin[axis] = 0;
    else
      n.t.assumeNonNegative(room);
  }
  return {n.call("strided_slice", {x, n.list(begin), n.list(end), n.list(strides)})};
}

/// Makes negative indices count from the end, and fails the call if one is out of range.
Tensor checkedIndices(Node &n, Tensor indices, Extent extent) {
  Tensor wide = convert(indices, n.builder().getI64Type());
  wide = select(wide < 0, wide + n.index(extent), wide);
  n.t.require(isWithin(wide, extent), "an index is out of range");
  return wide;
}

Results gathering(Node &n) {
  auto [x, indices] = n.storedInputs<2>();
  n.need(n.expect().isInteger(indices));
  int64_t axis = n.axisOf(x, n.integer("axis", 0));
  return {take(x, axis, checkedIndices(n, indices, x.extent(axis)))};
}

Addresses addressElements(Node &n, const Input &x, const Input &indices) {
  n.need(n.expect().isInteger(indices).rank(indices, x.rank()));
  int64_t axis = n.axisOf(x, n.integer("axis", 0));
  for (int64_t other : otherAxes(x.rank(), axis))
    n.needNonNegative(x.extent(other) - indices.extent(other),
                      "indices " + toString(indices.shape()) + " is longer than data " +
                          toString(x.shape()) + " along axis " + Twine(other));
  return {
      indices.shape(), positionWithIndex(x, axis), {checkedIndices(n, indices, x.extent(axis))}};
}

Addresses addressByTuples(Node &n, const Input &x, const Input &indices) {
  int64_t batch = n.integer("batch_dims", 0);
  Checks checks = n.expect();
  n.need(checks.rankAtLeast(indices, 1).within("batch_dims", batch, 0, indices.rank() - 1));
  n.need(checks.indexTuples(indices, 0, x.rank() - batch));
  for (int64_t axis : llvm::seq(batch))
    n.need(checks.sameExtent(indices, axis, x, axis));
  return addressTuples(x, indices, batch, [&](Tensor column, int64_t axis) {
    return checkedIndices(n, column, x.extent(axis));
  });
}

using Addressing = Addresses (*)(Node &, const Input &, const Input &);

Definition gatherBy(Addressing address) {
  return [address](Node &n) -> Results {
    auto [x, indices] = n.storedInputs<2>();
    return {address(n, x, indices).gatherFrom(x)};
  };
}

Tensor scatter(Node &n, const Input &x, const Addresses &at, Tensor updates, StringRef reduction) {
  Type counter = n.builder().getI32Type();
  Tensor sums = at.addUpLike(x, x.dtype().isInteger(1) ? convert(updates, counter) : updates);
  Tensor counts = at.addUpLike(x, broadcastTo(n.constant(1, counter), at.shape));
  if (reduction == "none") {
    n.t.require(counts <= 1, "two updates go to one element");
    return select(counts > 0, convert(sums, x.dtype()), x);
  }
  n.need(!x.dtype().isInteger(1), "sdfuse lacks a reduction of bools");
  if (reduction == "add")
    return x + sums;
  return n.call(x.isFloat() ? "divide" : "floordiv", {x + sums, convert(counts + 1, x.dtype())});
}

Definition scatterBy(Addressing address) {
  return [address](Node &n) -> Results {
    auto [x, indices, updates] = n.inputs<3>();
    Addresses at = address(n, x, indices);
    n.need(n.expect().sameDType(updates, x).shape(updates, at.shape));
    return {scatter(n, x, at, updates, n.choice("reduction"))};
  };
}

Results updateCache(Node &n) {
  auto [cache, update, offsets] = n.storedInputs<3>();
  int64_t axis = n.axisOf(cache, n.integer("axis", -2));
  Checks checks = n.expect();
  n.need(checks.that(axis > 0, "axis must not be 0")
             .sameDType(update, cache)
             .rank(update, cache.rank()));
  Shape shape = cache.shape();
  Extent room = shape[axis], length = shape[axis] = update.extent(axis);
  n.need(checks.shape(update, shape).isInteger(offsets).shape(offsets, shape[0]));
  n.needNonNegative(room - length, "update is longer than past_cache");
  Tensor source = positionsAlong(cache, axis);
  Tensor offset = offsets ? alongAxis(offsets, 0, broadcastTo(source, cache.shape())) : n.index(0);
  source = source - offset;
  if (n.choice("mode") == "circular")
    source = n.call("floormod", {source, n.index(room)});
  else
    n.t.require(isWithin(offset, room - length + 1), "the update does not fit in the cache");
  Tensor moved =
      load(assumeShape(update, shape), positionWithIndex(cache, axis), cache.shape(), source);
  return {select(isWithin(source, length), moved, cache)};
}

Results reverseSequences(Node &n) {
  auto [x, lengths] = n.storedInputs<2>();
  Axes axes = {n.integer("batch_axis", 1), n.integer("time_axis", 0)};
  n.need(n.expect()
             .axes(x, axes)
             .isInteger(lengths)
             .rank(lengths, 1)
             .sameExtent(lengths, 0, x, axes[0]));
  n.t.require(isWithin(lengths, x.extent(axes[1]) + 1), "a length is out of range");
  Tensor time = broadcastTo(positionsAlong(x, axes[1]), x.shape());
  Tensor end = alongAxis(lengths, axes[0], time);
  return {
      load(x, positionWithIndex(x, axes[1]), x.shape(), select(time < end, end - 1 - time, time))};
}

Results oneHot(Node &n) {
  auto [indices, depthInput, values] = n.storedInputs<3>();
  int64_t axis = n.integer("axis", -1);
  Checks checks = n.expect();
  n.need(checks.isNumeric(indices)
             .newAxis(indices, axis)
             .isScalar(depthInput)
             .shape(values, Extent(2)));
  Type wide = n.builder().getI64Type();
  Extent depth = n.shapeIn({convert(depthInput, wide), depthInput.name, wide}).front();
  Tensor classes = convert(indices, wide), pair = assumeShape(values, Extent(2));
  Tensor isHot = oneHotMask(select(classes < 0, classes + n.index(depth), classes), axis, depth);
  return {select(isHot, sliceAlong(pair, 0, 1, 1), sliceAlong(pair, 0, 0, 1))};
}

/// A negative count removes elements.
Tensor padAxis(Node &n, Tensor x, int64_t axis, Extent before, Extent after, StringRef mode,
               Tensor value) {
  for (Extent count : {before, after})
    n.need(n.expect().within("a pad", count.sizeOr(0), -largestExtent, largestExtent));
  if (before == 0 && after == 0)
    return x;
  Extent length = x.extent(axis) + before + after;
  n.needNonNegative(length, "the pads remove more than axis " + Twine(axis) + " has");
  if (mode == "constant") {
    Tensor padded = sliceAlong(x, axis, before * -1, length);
    return select(isWithin(positionsAlong(padded, axis) - n.index(before), x.extent(axis)), padded,
                  value);
  }
  // The other modes repeat what is left once elements are removed.
  Tensor first = maximum(-n.index(before), 0);
  Tensor left = n.index(x.extent(axis)) - first + minimum(n.index(after), 0);
  n.t.require((left > 0) | equal(n.index(length), 0), "there is no element to pad with");
  Tensor at = n.iota(length) - n.index(before) - first;
  if (mode == "edge") {
    at = minimum(maximum(at, 0), left - 1);
  } else if (mode == "wrap") {
    at = n.call("floormod", {at, left});
  } else {
    at = n.call("floormod", {at, 2 * (left - 1)});
    at = minimum(at, 2 * (left - 1) - at);
  }
  return take(x, axis, first + at);
}

Results padding(Node &n) {
  auto [x, padsInput, value, axesInput] = n.storedInputs<4>();
  n.need(n.expect().sameDType(value, x).isScalar(value));
  Shape pads = n.extentsIn(padsInput);
  Axes axes = n.numbersIn(axesInput, x.axes());
  n.need(pads.size() == 2 * axes.size(),
         "pads has " + Twine(pads.size()) + " entries, expected " + Twine(2 * axes.size()));
  StringRef mode = n.choice("mode");
  Tensor padded = x, filler = value ? scalarLike(value, x) : x.scalar(0);
  for (auto [entry, axis] : llvm::enumerate(listedAxes(n, x, axes, axes.size(), "pads")))
    padded = padAxis(n, padded, axis, pads[entry], pads[axes.size() + entry], mode, filler);
  return {padded};
}

Results centerCropOrPad(Node &n) {
  auto [x, shapeInput] = n.storedInputs<2>();
  Shape shape = n.shapeIn(shapeInput);
  Tensor result = x;
  for (auto [axis, length] :
       llvm::zip(listedAxes(n, x, n.integers("axes", x.axes()), shape.size(), "shape"), shape)) {
    // Truncation leaves the odd element at the end, for a crop and for a pad.
    Tensor half = n.index(x.extent(axis) - length) / 2;
    result = sliceAlong(result, axis, n.extentsIn({half, "shape", half.dtype()}).front(), length);
  }
  return {result};
}

} // namespace

Mappings indexingMappings() {
  return {
      {"Slice", 10, "data starts ends axes? steps?", "", slicing},
      {"Gather", 1, "data indices", "axis", gathering},
      {"GatherElements", 11, "data indices", "axis", gatherBy(addressElements)},
      {"GatherND", 11, "data indices", "batch_dims", gatherBy(addressByTuples)},
      {"ScatterElements", 11, "data indices updates", "axis reduction=none|add|mean",
       scatterBy(addressElements)},
      {"ScatterND", 11, "data indices updates", "reduction=none|add|mean",
       scatterBy(addressByTuples)},
      {"TensorScatter", 24, "past_cache update write_indices?", "axis mode=linear|circular",
       updateCache},
      {"ReverseSequence", 10, "input sequence_lens", "batch_axis time_axis", reverseSequences},
      {"OneHot", 11, "indices depth values", "axis", oneHot},
      {"Pad", 11, "data pads constant_value? axes?", "mode=constant|reflect|edge|wrap", padding},
      {"CenterCropPad", 18, "input_data shape", "axes", centerCropOrPad},
  };
}

} // namespace sdfuse::sd::onnx
