// Ops that rearrange elements, ask for shapes or make tensors of a shape.

#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

Results reshaping(Node &n) {
  auto [x, shapeInput] = n.storedInputs<2>();
  n.need(n.expect().rank(shapeInput, 1));
  Shape shape = n.extentsIn(shapeInput);
  bool zeroCopies = !n.flag("allowzero");
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    bool hasAxis = std::cmp_less(axis, x.rank());
    if (!zeroCopies || (hasAxis && extent == x.extent(axis)))
      continue;
    if (!extent.isStatic())
      n.t.assumeNonNegative(extent - 1);
    if (extent != 0)
      continue;
    n.need(hasAxis,
           "shape copies axis " + Twine(axis) + " but data has shape " + toString(x.shape()));
    extent = x.extent(axis);
  }
  return {n.call("reshape", {x, n.list(shape)})};
}

Results flatten(Node &n) {
  auto [x] = n.storedInputs<1>();
  int64_t axis = n.integer("axis", 1);
  axis = axis == x.rank() ? axis : n.axisOf(x, axis);
  return {
      reshape(x, {countAlong(x, axisRange(0, axis)), countAlong(x, axisRange(axis, x.rank()))})};
}

Results transposition(Node &n) {
  return {n.call("transpose", n.storedInputs<1>()[0],
                 {{"order", n.builder().getDenseI64ArrayAttr(n.integers("perm"))}})};
}

Results squeeze(Node &n) {
  auto [x, axesInput] = n.storedInputs<2>();
  Axes axes = n.numbersIn(axesInput, "axes");
  if (axesInput && axes.empty())
    return {x};
  return {n.call("squeeze", x, {{"axes", n.builder().getDenseI64ArrayAttr(axes)}})};
}

Results unsqueeze(Node &n) {
  auto [x, axesInput] = n.storedInputs<2>();
  n.need(axesInput || n.has("axes"), "needs axes");
  Axes axes = n.numbersIn(axesInput, "axes");
  n.need(n.expect().within("the number of axes", std::ssize(axes), 0, mostResults));
  int64_t rank = x.rank() + std::ssize(axes);
  for (int64_t &axis : axes) {
    n.need(n.expect().within("an axis", axis, -rank, rank - 1));
    axis += axis < 0 ? rank : 0;
  }
  n.need(std::ssize(otherAxes(rank, axes)) == x.rank(), "an axis is named twice");
  return {insertAxes(x, axes)};
}

Results concatenation(Node &n) {
  SmallVector<Input> inputs = n.allStoredInputs();
  return {n.call("concat", SmallVector<Tensor>(inputs.begin(), inputs.end()),
                 {{"axis", n.builder().getI64IntegerAttr(n.integer("axis"))}})};
}

Results splitting(Node &n) {
  auto [x, splitInput] = n.storedInputs<2>();
  int64_t axis = n.axisOf(x, n.integer("axis", 0));
  Extent whole = x.extent(axis);
  Axes listed = n.integers("split");
  Shape lengths = splitInput ? n.shapeIn(splitInput) : Shape(listed.begin(), listed.end());
  n.need(n.integer("num_outputs", n.numOutputs) == n.numOutputs,
         "num_outputs is not the number of outputs, " + Twine(n.numOutputs));
  if (lengths.empty()) {
    lengths.assign(n.numOutputs, whole.ceilDiv(n.numOutputs));
    lengths.back() = whole - lengths.front() * (n.numOutputs - 1);
  }
  std::string cannot = "cannot cut axis " + std::to_string(axis) + " of " + toString(x.shape()) +
                       " into " + std::to_string(n.numOutputs) + " parts of " + toString(lengths);
  n.need(std::ssize(lengths) == n.numOutputs, cannot);
  Extent left = whole;
  for (Extent length : lengths) {
    left = left - length;
    n.need(n.expect().nonNegative(length, cannot).nonNegative(left, cannot));
  }
  n.needNonNegative(left * -1, cannot);
  return cutAlong(x, axis, lengths);
}

Results expand(Node &n) {
  auto [x, shapeInput] = n.storedInputs<2>();
  // Meeting a tensor of that shape records what is assumed of the dynamic extents.
  Input model = {broadcastTo(x.scalar(0), n.shapeIn(shapeInput)), "the target", x.dtype()};
  n.need(n.expect().broadcastable(x, model));
  return {broadcastTo(x, select(asBool(model), x, x).shape())};
}

Results shapeQuery(Node &n) {
  auto [x] = n.storedInputs<1>();
  auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  int64_t start = bound(n.integer("start", 0)), end = bound(n.integer("end", x.rank()));
  return {n.list(ArrayRef<Extent>(x.shape()).slice(start, std::max<int64_t>(end - start, 0)))};
}

/// Null if the node has none.
Tensor valueAttribute(Node &n) {
  auto value = n.attribute<DenseIntOrFPElementsAttr>("value");
  if (!value)
    return {};
  n.need(isSupportedTensor(value.getType()), "value has an unsupported type");
  n.need(n.expect().within("the number of elements of value", value.size(), 0, mostResults));
  return {n.builder(), ConstantOp::create(n.builder(), value)};
}

Results constant(Node &n) {
  n.allStoredInputs();
  Tensor value = valueAttribute(n);
  n.need(static_cast<bool>(value), "needs the attribute value");
  return {value};
}

Results constantOfShape(Node &n) {
  auto [shape] = n.storedInputs<1>();
  Tensor value = valueAttribute(n);
  n.need(!value || value.size() == 1, "value must have one element");
  return {broadcastTo(value ? broadcastTo(value, {}) : n.constant(0, n.builder().getF32Type()),
                      n.shapeIn(shape))};
}

Results range(Node &n) {
  auto [first, limit, step] = n.inputs<3>();
  Checks checks = n.expect();
  checks.isNumeric(first).sameDType(limit, first).sameDType(step, first);
  n.need(checks.isScalar(first).isScalar(limit).isScalar(step));
  Builder &b = n.builder();
  auto wide = [&](Tensor x) {
    return broadcastTo(convert(x, x.isFloat() ? Type(b.getF64Type()) : b.getI64Type()), {});
  };
  Tensor start = wide(first), delta = wide(step), distance = wide(limit) - start;
  Tensor steps = start.isFloat()
                     ? map(Fn::ceil, {distance / delta})
                     : (distance + delta - select(delta < 0, delta.scalar(-1), 1)) / delta;
  // A delta of 0 is refused for this length.
  Tensor length = select(equal(delta, 0), -1, maximum(steps, 0));
  Extent count = n.shapeIn({length, "the length", length.dtype()}).front();
  return {convert(start + convert(n.iota(count), start.dtype()) * delta, first.dtype())};
}

/// How far each element of the last two axes of `x` lies above their diagonal.
Tensor diagonalOf(Tensor x) {
  return positionsAlong(x, x.rank() - 1) - positionsAlong(x, x.rank() - 2);
}

Results eyeLike(Node &n) {
  auto [x] = n.storedInputs<1>();
  n.need(n.expect().rank(x, 2));
  return {convert(equal(diagonalOf(x), n.integer("k", 0)), n.dtype("dtype", x.dtype()))};
}

Results triangle(Node &n) {
  auto [x, k] = n.storedInputs<2>();
  n.need(n.expect().rankAtLeast(x, 2).isInteger(k).isScalar(k));
  Tensor above = diagonalOf(x), edge = k ? scalarLike(k, above) : above.scalar(0);
  return {select(n.flag("upper", true) ? above >= edge : above <= edge, x, 0)};
}

int64_t blockSize(Node &n, const Input &x) {
  int64_t block = n.integer("blocksize");
  n.need(n.expect().rank(x, 4).within("blocksize", block, 1));
  return block;
}

Results depthToSpace(Node &n) {
  auto [x] = n.storedInputs<1>();
  int64_t block = blockSize(n, x);
  Extent channels = n.share(x.extent(1), block * block, "the number of channels");
  Tensor blocks = n.choice("mode") == "DCR"
                      ? permute(splitAxis(x, 1, {block, block, channels}), {0, 3, 4, 1, 5, 2})
                      : permute(splitAxis(x, 1, {channels, block, block}), {0, 1, 4, 2, 5, 3});
  return {mergeAxes(mergeAxes(blocks, 4, 2), 2, 2)};
}

Results spaceToDepth(Node &n) {
  auto [x] = n.storedInputs<1>();
  int64_t block = blockSize(n, x);
  Tensor blocks = reshape(x, {x.extent(0), x.extent(1), n.share(x.extent(2), block, "the height"),
                              block, n.share(x.extent(3), block, "the width"), block});
  Axes order = n.choice("mode") == "DCR" ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4};
  return {mergeAxes(permute(blocks, order), 1, 3)};
}

} // namespace

Mappings shapeMappings() {
  return {
      {"Reshape", 5, "data shape", "allowzero", reshaping},
      {"Flatten", 1, "input", "axis", flatten},
      {"Transpose", 1, "data", "perm", transposition},
      {"Squeeze", 1, "data axes?", "axes", squeeze},
      {"Unsqueeze", 1, "data axes?", "axes", unsqueeze},
      {"Concat", 4, "inputs...", "axis", concatenation},
      {"Split", 2, "input split?", "axis num_outputs split", splitting},
      {"Tile", 6, "input repeats", "", as("tile")},
      {"Expand", 8, "input shape", "", expand},
      {"Shape", 1, "data", "start end", shapeQuery},
      {"Size", 1, "data", "",
       [](Node &n) -> Results { return {n.index(n.storedInputs<1>()[0].size())}; }},
      {"Constant", 1, "", "value", constant},
      {"ConstantOfShape", 9, "input", "value", constantOfShape},
      {"Range", 11, "start limit delta", "~stash_type", range},
      {"EyeLike", 9, "input", "dtype:type k", eyeLike},
      {"Trilu", 14, "input k?", "upper", triangle},
      {"DepthToSpace", 1, "input", "blocksize mode=DCR|CRD", depthToSpace},
      {"SpaceToDepth", 1, "input", "blocksize mode=DCR|CRD", spaceToDepth},
  };
}

} // namespace sdfuse::sd::onnx
