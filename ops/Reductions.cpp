#include "ops/Tracer.h"

#define GET_OP_CLASSES
#include "ops/Reductions.h.inc"

using namespace mlir;

namespace sdfuse::sd {

using Reducer = function_ref<Tensor(Tensor, ArrayRef<int64_t>, KeepDims)>;

template <typename Op>
static Results reduceWith(Tracer &t, Op op, Reducer reducer) {
  auto [x, axesInput] = t.operands<2>();
  Axes axes = op.getAxes().empty() ? x.axes() : Axes(op.getAxes());
  if (!t.expect().isNumeric(x).known(axesInput, axes).axes(x, axes))
    return {};
  return {reducer(x, axes, KeepDims{op.getKeepDims()})};
}

template <typename Op>
static Results reduceWith(Tracer &t, Op op, Combiner combiner) {
  return reduceWith(t, op, std::bind_front(reduce, combiner));
}

Results ReduceSumOp::decompose(Tracer &t) { return reduceWith(t, *this, Combiner::sum); }
Results ReduceMaxOp::decompose(Tracer &t) { return reduceWith(t, *this, Combiner::max); }
Results ReduceMinOp::decompose(Tracer &t) { return reduceWith(t, *this, Combiner::min); }

Results ReduceMeanOp::decompose(Tracer &t) {
  return reduceWith(t, *this, [](Tensor x, ArrayRef<int64_t> axes, KeepDims keep) {
    return mean(asFloat(x), axes, keep);
  });
}

} // namespace sdfuse::sd
