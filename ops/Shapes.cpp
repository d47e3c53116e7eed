#include "ops/Tracer.h"

#define GET_OP_CLASSES
#include "ops/Shapes.h.inc"

using namespace mlir;

namespace sdfuse::sd {

static Tensor reverseAxes(Tensor x) { return permute(x, Axes(llvm::reverse(x.axes()))); }

Results ReshapeOp::decompose(Tracer &t) {
  constexpr int64_t rowMajorMark = -99, columnMajorMark = -102;
  auto [x, shapeInput] = t.storedOperands<2>();
  Axes target(getShape());
  bool isColumnMajor = !target.empty() && target.front() == columnMajorMark;
  if (isColumnMajor || (!target.empty() && target.front() == rowMajorMark))
    target.erase(target.begin());
  Checks checks = t.expect();
  checks.known(shapeInput, target);

  Shape shape(target.begin(), target.end());
  std::string cannot = "cannot reshape x from " + toString(x.shape()) + " to " + toString(shape);
  bool isValid = llvm::count(target, -1) <= 1 &&
                 llvm::all_of(target, [](int64_t extent) { return extent >= -1; });
  if (!checks.that(isValid, cannot + ": only one extent may be negative, and it must be -1"))
    return {};
  if (Extent *open = llvm::find(shape, Extent(-1)); open != shape.end()) {
    *open = 1;
    Extent others = product(shape);
    if (!checks.that(others != 0, cannot + ": beside an extent of 0, the -1 could be anything"))
      return {};
    *open = x.size().floorDiv(others);
  }
  if (!checks.that(mayBeEqual(product(shape), x.size()), cannot))
    return {};
  if (isColumnMajor)
    return {reverseAxes(reshape(reverseAxes(x), Shape(llvm::reverse(shape))))};
  return {reshape(x, shape)};
}

static Results permuteBy(Tracer &t, Axes order) {
  auto [x, orderInput] = t.storedOperands<2>();
  Checks checks = t.expect();
  if (checks.known(orderInput, order) && order.empty())
    return {reverseAxes(x)};
  checks.that(std::ssize(order) == x.rank(), "the order has " + Twine(order.size()) +
                                                 " axes but x has shape " + toString(x.shape()));
  if (!checks.axes(x, order))
    return {};
  return {permute(x, order)};
}

Results PermuteOp::decompose(Tracer &t) { return permuteBy(t, Axes(getOrder())); }
Results TransposeOp::decompose(Tracer &t) { return permuteBy(t, Axes(getOrder())); }

} // namespace sdfuse::sd
