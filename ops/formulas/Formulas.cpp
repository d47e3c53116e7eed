#include "ops/formulas/Formulas.h"

using namespace mlir;

namespace sdfuse::sd {

Tensor asBool(Tensor x) { return convert(x, x.builder().getI1Type()); }

Tensor clip(Tensor x, Operand low, Operand high) {
  Tensor raised = atLeast(x, low);
  return select(raised >= high, high, raised);
}

Tensor rootOfSquares(Tensor squares) { return sqrt(gateGradient(squares, notEqual(squares, 0))); }

/// `exp(-|x|)`. Unlike `abs`, the select puts 0 on one side, where every derivative is right.
static Tensor decay(Tensor x) { return exp(select(x >= 0, -x, x)); }

Tensor sigmoid(Tensor x) {
  Tensor small = decay(x);
  return select(x >= 0, 1, small) / (1 + small);
}

Tensor softplusMinus(Tensor x, Operand linear) {
  return (select(x >= 0, x, 0) - linear) + map(Fn::log1p, {decay(x)});
}

Tensor belowMaximum(Tensor x, ArrayRef<int64_t> axes) {
  return x - stopGradient(reduce(Combiner::max, x, axes, KeepDims::Yes));
}

Tensor softmax(Tensor x, int64_t axis) {
  Tensor weights = exp(belowMaximum(x, axis));
  return weights * (1 / sum(weights, axis, KeepDims::Yes));
}

Tensor logSoftmax(Tensor x, int64_t axis) {
  Tensor shifted = belowMaximum(x, axis);
  return shifted - log(sum(exp(shifted), axis, KeepDims::Yes));
}

Tensor deviations(Tensor x, ArrayRef<int64_t> axes) { return x - mean(x, axes, KeepDims::Yes); }

Tensor alongAxis(Tensor vector, int64_t axis, Tensor model) {
  Shape shape(model.rank(), 1);
  shape[axis] = model.extent(axis);
  return placeAxes(assumeShape(convert(vector, model.dtype()), shape[axis]), axis, shape);
}

Tensor isWithin(Tensor indices, Extent extent) {
  Tensor wide = convert(indices, indices.builder().getI64Type());
  return (wide >= 0) & (wide < wide.scalarOf(extent));
}

Tensor oneHotMask(Tensor indices, int64_t axis, Extent depth) {
  Shape shape = indices.shape();
  shape.insert(shape.begin() + axis, depth);
  Tensor positions = positionsWithin(broadcastTo(indices.scalar(0), shape), axis);
  Tensor wanted = select(isWithin(indices, depth), convert(indices, positions.dtype()), -1);
  return equal(positions, insertAxis(wanted, axis));
}

} // namespace sdfuse::sd
