#include "ops/Tracer.h"
#include "ops/formulas/Formulas.h"

#define GET_OP_CLASSES
#include "ops/families/Reductions.h.inc"

using namespace mlir;

namespace sdfuse::sd {

namespace {

/// A reduction's checked operand and axes.
struct Reduction {
  template <typename Op>
  Reduction(Tracer &t, Op op) : checks(t.expect()), keep(KeepDims{op.getKeepDims()}) {
    Input axesInput;
    std::tie(x, axesInput) = std::tuple_cat(t.operands<2>());
    axes = op.getAxes().empty() ? x.axes() : Axes(op.getAxes());
    checks.known(axesInput, axes).axes(x, axes);
  }

  Tensor by(Combiner combiner, Tensor values) const { return reduce(combiner, values, axes, keep); }

  Checks checks;
  KeepDims keep;
  Input x;
  Axes axes;
};

} // namespace

template <typename Op>
static Results combine(Tracer &t, Op op, Combiner combiner) {
  Reduction reduction(t, op);
  if (!reduction.checks.isNumeric(reduction.x))
    return {};
  return {reduction.by(combiner, reduction.x)};
}

Results ReduceSumOp::decompose(Tracer &t) { return combine(t, *this, Combiner::sum); }
Results ReduceProdOp::decompose(Tracer &t) { return combine(t, *this, Combiner::prod); }
Results ReduceMaxOp::decompose(Tracer &t) { return combine(t, *this, Combiner::max); }
Results ReduceMinOp::decompose(Tracer &t) { return combine(t, *this, Combiner::min); }

template <typename Op>
static Results combineTruths(Tracer &t, Op op, Combiner combiner) {
  Reduction reduction(t, op);
  if (!reduction.checks)
    return {};
  return {reduction.by(combiner, asBool(reduction.x))};
}

Results AnyOp::decompose(Tracer &t) { return combineTruths(t, *this, Combiner::max); }
Results AllOp::decompose(Tracer &t) { return combineTruths(t, *this, Combiner::min); }

/// A reduction whose result is a float, even for integers.
template <typename Op>
static Results measure(Tracer &t, Op op, function_ref<Tensor(const Reduction &, Tensor)> formula) {
  Reduction reduction(t, op);
  if (!reduction.checks.isNumeric(reduction.x))
    return {};
  return {formula(reduction, asFloat(reduction.x))};
}

Results ReduceMeanOp::decompose(Tracer &t) {
  return measure(t, *this, [](const Reduction &r, Tensor x) { return mean(x, r.axes, r.keep); });
}

Results ReduceNorm1Op::decompose(Tracer &t) {
  return measure(t, *this,
                 [](const Reduction &r, Tensor x) { return r.by(Combiner::sum, abs(x)); });
}

static Tensor sumOfSquares(const Reduction &r, Tensor x) { return r.by(Combiner::sum, square(x)); }

Results ReduceSqNormOp::decompose(Tracer &t) { return measure(t, *this, sumOfSquares); }

Results ReduceNorm2Op::decompose(Tracer &t) {
  return measure(t, *this,
                 [](const Reduction &r, Tensor x) { return rootOfSquares(sumOfSquares(r, x)); });
}

Results ReduceNormMaxOp::decompose(Tracer &t) {
  return measure(t, *this, [](const Reduction &r, Tensor x) {
    return maximum(r.by(Combiner::max, abs(x)), 0);
  });
}

Results ReduceLogSumExpOp::decompose(Tracer &t) {
  return measure(t, *this, [](const Reduction &r, Tensor x) {
    Tensor largest = stopGradient(reduce(Combiner::max, x, r.axes, KeepDims::Yes));
    // An infinite maximum is the answer, and subtracting it would give NaN.
    Tensor shift = select(abs(largest) < HUGE_VAL, largest, 0);
    Tensor result = log(sum(exp(x - shift), r.axes, KeepDims::Yes)) + shift;
    return r.keep == KeepDims::Yes ? result : removeAxes(result, r.axes);
  });
}

static Tensor variance(const Reduction &r, Tensor x, bool biasCorrected) {
  Tensor divisor = x.scalarOf(countAlong(x, r.axes) - (biasCorrected ? 1 : 0));
  return sumOfSquares(r, deviations(x, r.axes)) / maximum(divisor, 0);
}

Results VarOp::decompose(Tracer &t) {
  return measure(t, *this,
                 [&](const Reduction &r, Tensor x) { return variance(r, x, getBiasCorrected()); });
}

Results StdOp::decompose(Tracer &t) {
  return measure(t, *this, [&](const Reduction &r, Tensor x) {
    return rootOfSquares(variance(r, x, getBiasCorrected()));
  });
}

template <typename Op>
static Results locate(Tracer &t, Op op, Combiner combiner) {
  Reduction r(t, op);
  if (!r.checks.isNumeric(r.x).isSupported(op.getDtype()))
    return {};
  Extent count = countAlong(r.x, r.axes);
  if (!r.checks.that(count != 0, "x has shape " + toString(r.x.shape()) +
                                     ", which leaves no element to choose"))
    return {};
  t.assumeNonNegative(count - 1);
  Tensor extreme = reduce(combiner, r.x, r.axes, KeepDims::Yes);
  return {convert(firstPositionOf(extreme, r.x, r.axes, r.keep), op.getDtype())};
}

Results ArgMaxOp::decompose(Tracer &t) { return locate(t, *this, Combiner::max); }
Results ArgMinOp::decompose(Tracer &t) { return locate(t, *this, Combiner::min); }

Results DotOp::decompose(Tracer &t) {
  auto [x, y] = t.operands<2>();
  Axes axes = getAxes().empty() ? x.axes() : Axes(getAxes());
  if (!t.expect().isNumeric(x).sameDType(y, x).sameShape(y, x).axes(x, axes))
    return {};
  return {sum(x * assumeShape(y, x.shape()), axes, KeepDims{getKeepDims()})};
}

Results CumSumOp::decompose(Tracer &t) {
  auto [x, axesInput] = t.operands<2>();
  Axes axes(getAxes());
  if (!t.expect().isNumeric(x).known(axesInput, axes).axes(x, axes))
    return {};
  if (axes.empty())
    axes = x.axes();
  llvm::sort(axes);

  auto accumulate = [&](Tensor terms, int64_t axis) {
    if (getReverse())
      terms = reverse(terms, axis);
    if (getExclusive())
      terms = sliceAlong(terms, axis, -1, terms.extent(axis));
    Tensor sums = terms.create<ScanOp>(terms.type(), terms.value(), axis);
    return getReverse() ? reverse(sums, axis) : sums;
  };
  if (axes.size() == 1)
    return {accumulate(x, axes.front())};

  // Any other number of axes is merged into one last axis.
  Axes order(otherAxes(x.rank(), axes));
  Shape merged = dropAxes(x.shape(), axes);
  merged.push_back(countAlong(x, axes));
  llvm::append_range(order, axes);
  Tensor moved = permute(x, order);
  Tensor sums = accumulate(reshape(moved, merged), std::ssize(merged) - 1);
  return {placeAxes(reshape(sums, moved.shape()), order, x.shape())};
}

} // namespace sdfuse::sd
