// Reductions, running sums and searches along an axis.

#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

/// Gives a result without the reduced axes.
using Formula = std::function<Tensor(Node &, const Input &x, ArrayRef<int64_t> axes)>;

Mapping reduction(StringRef opType, Formula formula) {
  auto define = [formula = std::move(formula)](Node &n) -> Results {
    auto [x, axesInput] = n.inputs<2>();
    Axes axes = n.numbersIn(axesInput, "axes");
    if (!n.flag("noop_with_empty_axes") && axes.empty())
      axes = x.axes();
    n.need(n.expect().axes(x, axes));
    Tensor result = convert(formula(n, x, axes), x.dtype());
    return {n.flag("keepdims", true) ? insertAxes(result, axes) : result};
  };
  return {opType, 1, "data axes?", "axes keepdims noop_with_empty_axes", define};
}

Formula combining(Combiner combiner, Tensor (*term)(Tensor) = nullptr) {
  return [=](Node &n, const Input &x, ArrayRef<int64_t> axes) {
    if (combiner == Combiner::sum || combiner == Combiner::prod)
      n.need(n.expect().isNumeric(x));
    return reduce(combiner, term ? term(x) : Tensor(x), axes);
  };
}

Formula measuring(StringRef op) {
  return [op](Node &n, const Input &x, ArrayRef<int64_t> axes) {
    n.need(n.expect().isNumeric(x));
    return n.call(op, {asPreciseFloat(x), n.list(Shape(axes.begin(), axes.end()))});
  };
}

Tensor logOfSum(Node &n, const Input &x, ArrayRef<int64_t> axes) {
  n.need(n.expect().isNumeric(x));
  return log(sum(asPreciseFloat(x), axes));
}

Mapping position(StringRef opType, StringRef op) {
  auto define = [op](Node &n) -> Results {
    auto [x] = n.storedInputs<1>();
    int64_t axis = n.axisOf(x, n.integer("axis", 0));
    bool wantsLast = n.flag("select_last_index");
    Builder &b = n.builder();
    Tensor found = n.call(op, wantsLast ? reverse(x, axis) : x,
                          {{"axes", b.getDenseI64ArrayAttr(axis)},
                           {"keep_dims", b.getBoolAttr(n.flag("keepdims", true))},
                           {"dtype", TypeAttr::get(b.getI64Type())}});
    return {wantsLast ? n.index(x.extent(axis) - 1) - found : found};
  };
  return {opType, 1, "data", "axis keepdims select_last_index", define};
}

Results runningSum(Node &n) {
  auto [x, axis] = n.storedInputs<2>();
  n.need(n.expect().isScalar(axis));
  Builder &b = n.builder();
  return {n.call("cumsum", {x, axis},
                 {{"exclusive", b.getBoolAttr(n.flag("exclusive"))},
                  {"reverse", b.getBoolAttr(n.flag("reverse"))}})};
}

/// Combines each element with all before it, over distances that double.
Tensor scanWith(Node &n, Tensor x, int64_t axis, function_ref<Tensor(Tensor, Tensor)> combine) {
  n.need(n.expect().isStatic(x.extent(axis), "the length of the axis"));
  for (int64_t distance = 1; distance < x.extent(axis).size(); distance *= 2)
    x = select(positionsAlong(x, axis) < distance, x,
               combine(sliceAlong(x, axis, -distance, x.extent(axis)), x));
  return x;
}

Results runningProduct(Node &n) {
  auto [x, axisInput] = n.inputs<2>();
  int64_t axis = 0;
  n.need(n.expect().isNumeric(x).known(axisInput, axis).axis(x, axis));
  Tensor factors = n.flag("reverse") ? reverse(x, axis) : x;
  if (n.flag("exclusive"))
    factors = select(positionsAlong(x, axis) < 1, 1, sliceAlong(factors, axis, -1, x.extent(axis)));
  Tensor products = scanWith(n, factors, axis, [](Tensor a, Tensor b) { return a * b; });
  return {n.flag("reverse") ? reverse(products, axis) : products};
}

Tensor logOfSumOfExps(Tensor a, Tensor b) {
  Tensor larger = maximum(a, b), isFinite = abs(larger) < HUGE_VAL;
  return larger + map(Fn::log1p, {exp(select(isFinite, minimum(a, b) - larger, -HUGE_VAL))});
}

Results runningLogSumExp(Node &n) {
  auto [x] = n.inputs<1>();
  n.need(n.expect().isFloat(x));
  return {scanWith(n, x, n.axisOf(x, n.integer("axis", 0)), logOfSumOfExps)};
}

// The two ways to find the positions of the `count` largest keys along the last axis. Of equal keys
// the first comes first.

/// Takes time in `count` times the length, but a kernel for each round.
Tensor largestByRounds(Node &n, Tensor keys, int64_t count) {
  int64_t axis = keys.rank() - 1;
  Tensor positions = positionsAlong(keys, axis), isLeft = asBool(keys.filled(1));
  SmallVector<Tensor> found;
  while (std::ssize(found) < count) {
    Tensor best = reduce(Combiner::max, select(isLeft, keys, -HUGE_VAL), axis, KeepDims::Yes);
    Tensor candidates = select(isLeft & equal(keys, best), positions, n.index(keys.extent(axis)));
    found.push_back(reduce(Combiner::min, candidates, axis, KeepDims::Yes));
    isLeft = isLeft & notEqual(positions, found.back());
  }
  return join(found, axis);
}

/// Counts the keys that come before each one, in time that is the square of the length.
Tensor largestByRanks(Node &n, Tensor keys, Extent count) {
  int64_t axis = keys.rank() - 1;
  Tensor own = insertAxis(keys, axis + 1), other = insertAxis(keys, axis);
  Tensor isEarlier = positionsAlong(other, axis + 1) < positionsAlong(own, axis);
  Tensor precedes = (other > own) | (equal(other, own) & isEarlier);
  Tensor ranks = sum(convert(precedes, n.builder().getI64Type()), axis + 1);
  Shape shape = keys.shape();
  shape[axis] = count;
  return spread(broadcastTo(positionsAlong(keys, axis), keys.shape()),
                positionWithIndex(keys, axis), shape, ranks);
}

Results topK(Node &n) {
  constexpr int64_t mostRounds = 16;
  auto [x, k] = n.inputs<2>();
  n.need(n.expect().isNumeric(x).isScalar(k));
  int64_t axis = n.axisOf(x, n.integer("axis", -1)), last = x.rank() - 1;
  Extent count = n.shapeIn(k).front();
  n.needNonNegative(x.extent(axis) - count, "K is " + count.str() + " but X " +
                                                toString(x.shape()) + " has fewer along axis " +
                                                Twine(axis));
  Axes order = x.axes();
  std::swap(order[axis], order[last]);
  Tensor rows = permute(x, order), keys = stopGradient(rows);
  if (keys.isFloat())
    keys = select(equal(keys, keys), keys, HUGE_VAL);
  if (!n.flag("largest", true))
    keys = keys.isFloat() ? -keys : -keys - 1;
  bool isFew = count.sizeOr(0) > 0 && count.size() <= mostRounds;
  Tensor found = isFew ? largestByRounds(n, keys, count.size()) : largestByRanks(n, keys, count);
  Tensor values = load(rows, positionWithIndex(rows, last), found.shape(), found);
  return {permute(values, order), permute(found, order)};
}

} // namespace

Mappings reductionMappings() {
  return {
      reduction("ReduceSum", combining(Combiner::sum)),
      reduction("ReduceProd", combining(Combiner::prod)),
      reduction("ReduceMax", combining(Combiner::max)),
      reduction("ReduceMin", combining(Combiner::min)),
      reduction("ReduceL1", combining(Combiner::sum, abs)),
      reduction("ReduceSumSquare", combining(Combiner::sum, square)),
      reduction("ReduceMean", measuring("reduce_mean")),
      reduction("ReduceL2", measuring("reduce_norm2")),
      reduction("ReduceLogSumExp", measuring("reduce_logsumexp")),
      reduction("ReduceLogSum", logOfSum),
      position("ArgMax", "argmax"),
      position("ArgMin", "argmin"),
      {"CumSum", 11, "x axis", "exclusive reverse", runningSum},
      {"CumProd", 26, "x axis", "exclusive reverse", runningProduct},
      {"LogCumSumExp", 29, "X", "axis", runningLogSumExp},
      {"TopK", 10, "X K", "axis largest ~sorted", topK},
  };
}

} // namespace sdfuse::sd::onnx
