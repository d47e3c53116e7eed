#include "ops/Tracer.h"
#include "ops/formulas/Formulas.h"

#define GET_OP_CLASSES
#include "ops/families/Statistics.h.inc"

using namespace mlir;

namespace sdfuse::sd {

Results SufficientStatisticsOp::decompose(Tracer &t) {
  auto [x, axesInput, shift] = t.operands<3>();
  Axes axes;
  if (!t.expect().isNumeric(x).isScalar(shift).known(axesInput, axes).axes(x, axes))
    return {};
  if (axes.empty())
    axes = x.axes();

  Tensor offset = shift ? scalarLike(shift, x) : Tensor();
  Tensor centred = shift ? x - offset : x;
  Results results = {x.scalarOf(countAlong(x, axes)), sum(centred, axes),
                     sum(square(centred), axes)};
  if (shift)
    results.push_back(offset);
  return results;
}

Results NormalizeMomentsOp::decompose(Tracer &t) {
  auto [count, sum, squares, shift] = t.operands<4>();
  if (!t.expect().isScalar(count).sameDType(squares, sum).sameShape(squares, sum).isScalar(shift))
    return {};
  Tensor total = asFloat(sum);
  Tensor divisor = scalarLike(count, total);
  Tensor mean = total / divisor;
  Tensor meanSquare = assumeShape(asFloat(squares), sum.shape()) / divisor;
  return {mean + scalarLike(shift, total), meanSquare - square(mean)};
}

Results MomentsOp::decompose(Tracer &t) {
  auto [x, axesInput] = t.operands<2>();
  Axes axes(getAxes());
  if (!t.expect().isNumeric(x).known(axes.empty() ? axesInput : Input(), axes).axes(x, axes))
    return {};
  if (axes.empty())
    axes = x.axes();
  KeepDims keep{getKeepDims() || getKeepDimsTarg()};
  Tensor values = asFloat(x);
  return {mean(values, axes, keep), mean(square(deviations(values, axes)), axes, keep)};
}

} // namespace sdfuse::sd
