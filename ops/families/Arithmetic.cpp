#include "ops/families/Elementwise.h"
#include "ops/formulas/Formulas.h"

#define GET_OP_CLASSES
#include "ops/families/Arithmetic.h.inc"

using namespace mlir;

namespace sdfuse::sd {

using enum Takes;

/// Whether the truncated quotient, which left `remainder`, is one above the floor.
static Tensor overshoots(Tensor remainder, Tensor divisor) {
  return notEqual(remainder, 0) & ((remainder < 0) ^ (divisor < 0));
}

static Tensor flooredQuotient(Tensor x, Tensor y) {
  Tensor quotient = x / y;
  if (x.isFloat())
    return map(Fn::floor, {quotient});
  return select(overshoots(map(Fn::rem, {x, y}), y), quotient - 1, quotient);
}

static Tensor flooredRemainder(Tensor x, Tensor y) {
  Tensor remainder = map(Fn::rem, {x, y});
  return select(overshoots(remainder, y), remainder + y, remainder);
}

Results AddOp::decompose(Tracer &t) { return binary(t, Numbers, formulaOf(Fn::add)); }
Results SubtractOp::decompose(Tracer &t) { return binary(t, Numbers, formulaOf(Fn::sub)); }
Results MultiplyOp::decompose(Tracer &t) { return binary(t, Numbers, formulaOf(Fn::mul)); }
Results DivideOp::decompose(Tracer &t) { return binary(t, Numbers, formulaOf(Fn::div)); }
Results ReverseSubtractOp::decompose(Tracer &t) { return binary(t, Numbers, swapped(Fn::sub)); }
Results ReverseDivideOp::decompose(Tracer &t) { return binary(t, Numbers, swapped(Fn::div)); }
Results MaximumOp::decompose(Tracer &t) { return binary(t, Numbers, formulaOf(Fn::max)); }
Results MinimumOp::decompose(Tracer &t) { return binary(t, Numbers, formulaOf(Fn::min)); }
Results PowOp::decompose(Tracer &t) { return binary(t, Floats, formulaOf(Fn::pow)); }
Results FloorDivOp::decompose(Tracer &t) { return binary(t, Numbers, flooredQuotient); }
Results FloorModOp::decompose(Tracer &t) { return binary(t, Numbers, flooredRemainder); }
Results Atan2Op::decompose(Tracer &t) { return binary(t, Floats, formulaOf(Fn::atan2)); }

Results SquaredSubtractOp::decompose(Tracer &t) {
  return binary(t, Numbers, [](Tensor x, Tensor y) { return square(x - y); });
}

Results ModOp::decompose(Tracer &t) {
  return binary(t, Numbers, [](Tensor x, Tensor y) {
    return x.isFloat() ? flooredRemainder(x, y) : map(Fn::rem, {x, y});
  });
}

Results AssignOp::decompose(Tracer &t) {
  return binary(t, Anything, [](Tensor x, Tensor y) {
    return broadcastTo(y, broadcastShapes(x.shape(), y.shape()).value_or(y.shape()));
  });
}

Results AddScalarOp::decompose(Tracer &t) { return withScalar(t, Numbers, formulaOf(Fn::add)); }
Results SubScalarOp::decompose(Tracer &t) { return withScalar(t, Numbers, formulaOf(Fn::sub)); }
Results MulScalarOp::decompose(Tracer &t) { return withScalar(t, Numbers, formulaOf(Fn::mul)); }
Results DivScalarOp::decompose(Tracer &t) { return withScalar(t, Numbers, formulaOf(Fn::div)); }
Results RsubScalarOp::decompose(Tracer &t) { return withScalar(t, Numbers, swapped(Fn::sub)); }
Results RdivScalarOp::decompose(Tracer &t) { return withScalar(t, Numbers, swapped(Fn::div)); }
Results MaxScalarOp::decompose(Tracer &t) { return withScalar(t, Numbers, swapped(Fn::max)); }
Results MinScalarOp::decompose(Tracer &t) { return withScalar(t, Numbers, swapped(Fn::min)); }
Results PowScalarOp::decompose(Tracer &t) { return withScalar(t, Floats, formulaOf(Fn::pow)); }

Results ClipByValueOp::decompose(Tracer &t) {
  auto [x, low, high] = t.operands<3>();
  if (!t.expect().isNumeric(x).isScalar(low).isScalar(high))
    return {};
  // The bounds may be computed, so a NaN in either must reach the result. `atLeast` would drop it.
  Tensor bottom = scalarLike(low, x);
  Tensor top = select(equal(bottom, bottom), scalarLike(high, x), bottom);
  return {minimum(top, atLeast(x, bottom))};
}

Results CastOp::decompose(Tracer &t) {
  auto [x] = t.storedOperands<1>();
  if (!t.expect().isSupported(getDtype()))
    return {};
  return {convert(x, getDtype())};
}

OpFoldResult CastOp::fold(FoldAdaptor) { return getX().getType() == getType() ? getX() : Value(); }

} // namespace sdfuse::sd
