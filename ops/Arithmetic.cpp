#include "ops/Tracer.h"

#define GET_OP_CLASSES
#include "ops/Arithmetic.h.inc"

using namespace mlir;

namespace sdfuse::sd {

template <typename Formula>
static Results ofNumber(Tracer &t, Formula formula) {
  auto [x] = t.operands<1>();
  if (!t.expect().isNumeric(x))
    return {};
  return {formula(x)};
}

static Results ofFloat(Tracer &t, Fn fn) {
  auto [x] = t.operands<1>();
  if (!t.expect().isFloat(x))
    return {};
  return {map(fn, {x})};
}

enum class Order : bool { AsGiven, Swapped };

static Results binary(Tracer &t, Fn fn, Order order = Order::AsGiven) {
  auto [x, y] = t.operands<2>();
  Checks checks = t.expect();
  if (!isComparison(fn))
    checks.isNumeric(x);
  if (!checks.sameDType(y, x).broadcastable(x, y))
    return {};
  return {order == Order::AsGiven ? map(fn, {x, y}) : map(fn, {y, x})};
}

Results AddOp::decompose(Tracer &t) { return binary(t, Fn::add); }
Results SubtractOp::decompose(Tracer &t) { return binary(t, Fn::sub); }
Results MultiplyOp::decompose(Tracer &t) { return binary(t, Fn::mul); }
Results DivideOp::decompose(Tracer &t) { return binary(t, Fn::div); }
Results ReverseSubtractOp::decompose(Tracer &t) { return binary(t, Fn::sub, Order::Swapped); }
Results ReverseDivideOp::decompose(Tracer &t) { return binary(t, Fn::div, Order::Swapped); }
Results MaximumOp::decompose(Tracer &t) { return binary(t, Fn::max); }
Results MinimumOp::decompose(Tracer &t) { return binary(t, Fn::min); }

Results EqualsOp::decompose(Tracer &t) { return binary(t, Fn::eq); }
Results NotEqualsOp::decompose(Tracer &t) { return binary(t, Fn::ne); }
Results GreaterOp::decompose(Tracer &t) { return binary(t, Fn::lt, Order::Swapped); }
Results GreaterEqualOp::decompose(Tracer &t) { return binary(t, Fn::le, Order::Swapped); }
Results LessOp::decompose(Tracer &t) { return binary(t, Fn::lt); }
Results LessEqualOp::decompose(Tracer &t) { return binary(t, Fn::le); }

Results NegOp::decompose(Tracer &t) {
  return ofNumber(t, [](Tensor x) { return -x; });
}
Results SquareOp::decompose(Tracer &t) { return ofNumber(t, square); }
Results SqrtOp::decompose(Tracer &t) { return ofFloat(t, Fn::sqrt); }
Results ExpOp::decompose(Tracer &t) { return ofFloat(t, Fn::exp); }
Results LogOp::decompose(Tracer &t) { return ofFloat(t, Fn::log); }

Results CastOp::decompose(Tracer &t) {
  auto [x] = t.storedOperands<1>();
  if (!t.expect().that(isSupportedTensor(tensorType({}, getDtype())), "dtype is not supported"))
    return {};
  return {convert(x, getDtype())};
}

OpFoldResult CastOp::fold(FoldAdaptor) { return getX().getType() == getType() ? getX() : Value(); }

} // namespace sdfuse::sd
