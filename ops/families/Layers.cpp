#include "ops/Tracer.h"
#include "ops/formulas/Formulas.h"

#define GET_OP_CLASSES
#include "ops/families/Layers.h.inc"

using namespace mlir;

namespace sdfuse::sd {

Results MatmulOp::decompose(Tracer &t) {
  auto [a, b] = t.operands<2>();
  int64_t innerOfA = a.rank() > 1 && getTransposeA() ? -2 : -1;
  int64_t innerOfB = b.rank() > 1 && !getTransposeB() ? -2 : -1;
  Checks checks = t.expect();
  checks.isNumeric(a).sameDType(b, a).rankAtLeast(a, 1).rankAtLeast(b, 1);
  if (!checks.sameExtent(a, innerOfA, b, innerOfB))
    return {};

  auto batchOf = [](Tensor x) {
    return Shape(ArrayRef<Extent>(x.shape()).drop_back(std::min<int64_t>(x.rank(), 2)));
  };
  std::optional<Shape> batch = broadcastShapes(batchOf(a), batchOf(b));
  checks.that(batch.has_value(), "the leading axes of a " + toString(a.shape()) + " and b " +
                                     toString(b.shape()) + " do not broadcast together");
  if (!batch)
    return {};

  // The loops are the batch, the rows of a matrix `a`, the columns of a matrix `b`, and the sum.
  int64_t batchRank = std::ssize(*batch);
  int64_t rows = batchRank, columns = rows + (a.rank() > 1 ? 1 : 0);
  int64_t inner = columns + (b.rank() > 1 ? 1 : 0);
  if (getTransposeResult() && inner == batchRank + 2)
    std::swap(rows, columns);
  auto prepare = [&](Tensor x, int64_t innerAxis, int64_t outer) {
    Shape shape = *batch;
    llvm::append_range(shape, ArrayRef<Extent>(x.shape()).take_back(2));
    Axes loops = axisRange(0, batchRank);
    if (x.rank() > 1)
      loops.push_back(innerAxis == -2 ? inner : outer);
    loops.push_back(innerAxis == -1 ? inner : outer);
    return std::pair(broadcastTo(x, shape), loops);
  };
  auto [lhs, lhsLoops] = prepare(a, innerOfA, rows);
  auto [rhs, rhsLoops] = prepare(b, innerOfB, columns);
  return {contract(lhs, lhsLoops, rhs, rhsLoops, inner) * getAlpha()};
}

Results TensorDotOp::decompose(Tracer &t) {
  auto [a, b] = t.operands<2>();
  ArrayRef<int64_t> list = getAxes();
  int64_t count = std::ssize(list) / 2 - 1;
  Checks checks = t.expect();
  if (!checks.that(count >= 0 && list.size() % 2 == 0 && list[0] == count &&
                       list[count + 1] == count,
                   "axes must be a count, that many axes of a, the count again and as many of b"))
    return {};
  Axes axesOfA(list.slice(1, count)), axesOfB(list.take_back(count));
  checks.isNumeric(a).sameDType(b, a).axes(a, axesOfA).axes(b, axesOfB);
  for (auto [axisOfA, axisOfB] : llvm::zip(axesOfA, axesOfB))
    checks.sameExtent(a, axisOfA, b, axisOfB);
  if (!checks)
    return {};

  int64_t rank = a.rank() + b.rank() - 2 * count, next = 0;
  auto loopsOf = [&](Tensor x, ArrayRef<int64_t> summed) {
    return Axes(llvm::map_range(x.axes(), [&](int64_t axis) {
      int64_t pair = positionIn(summed, axis);
      return pair < count ? rank + pair : next++;
    }));
  };
  Axes loopsOfA = loopsOf(a, axesOfA);
  return {contract(a, loopsOfA, b, loopsOf(b, axesOfB), rank)};
}

/// Null after an error.
static Tensor linear(Tracer &t, bool transposed) {
  auto [x, w, b] = t.operands<3>();
  Checks checks = t.expect();
  checks.isFloat(x).sameDType(w, x).sameDType(b, x).rank(x, 2).rank(w, 2).rank(b, 1);
  if (!checks.sameExtent(x, 1, w, transposed ? 1 : 0).sameExtent(b, 0, w, transposed ? 0 : 1))
    return {};
  Tensor product = contract(x, {0, 2}, w, transposed ? Axes{1, 2} : Axes{2, 1}, 2);
  return b ? product + assumeShape(b, product.extent(1)) : product;
}

Results XwPlusBOp::decompose(Tracer &t) {
  Tensor z = linear(t, getTransposed());
  return z ? Results{z} : Results();
}

Results ReluLayerOp::decompose(Tracer &t) {
  Tensor z = linear(t, /*transposed=*/false);
  return z ? Results{atLeast(z, getCutoff())} : Results();
}

Results BiasAddOp::decompose(Tracer &t) {
  auto [x, b] = t.operands<2>();
  int64_t channel = getNchw() ? 1 : -1;
  if (!t.expect().isFloat(x).isFloat(b).rank(b, 1).axis(x, channel).sameExtent(b, 0, x, channel))
    return {};
  return {x + alongAxis(b, channel, x)};
}

} // namespace sdfuse::sd
