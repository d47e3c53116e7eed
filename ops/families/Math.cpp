#include "ops/families/Elementwise.h"

#define GET_OP_CLASSES
#include "ops/families/Math.h.inc"

using namespace mlir;

namespace sdfuse::sd {

using enum Takes;

Results IdentityOp::decompose(Tracer &t) { return {t.storedOperands<1>()[0]}; }
Results StopGradientOp::decompose(Tracer &t) { return {stopGradient(t.storedOperands<1>()[0])}; }

Results IdentityNOp::decompose(Tracer &t) {
  SmallVector<Input> inputs = t.allStoredOperands();
  t.expect().that(!inputs.empty(), "needs a tensor");
  return {inputs.begin(), inputs.end()};
}

Results NegOp::decompose(Tracer &t) { return unary(t, Numbers, formulaOf(Fn::neg)); }
Results AbsOp::decompose(Tracer &t) { return unary(t, Numbers, formulaOf(Fn::abs)); }
Results SquareOp::decompose(Tracer &t) { return unary(t, Numbers, square); }

Results SignOp::decompose(Tracer &t) {
  return unary(t, Numbers,
               [](Tensor x) { return select(x > 0, 1, select(x < 0, -1, stopGradient(x))); });
}

Results CubeOp::decompose(Tracer &t) {
  return unary(t, Numbers, [](Tensor x) { return square(x) * x; });
}

Results ReciprocalOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) { return 1 / x; });
}

/// Integers are whole already.
static Results makeWhole(Tracer &t, UnaryFormula rounding) {
  return unary(t, Numbers, [&](Tensor x) { return x.isFloat() ? rounding(x) : x; });
}

Results FloorOp::decompose(Tracer &t) { return makeWhole(t, formulaOf(Fn::floor)); }
Results CeilOp::decompose(Tracer &t) { return makeWhole(t, formulaOf(Fn::ceil)); }
Results RintOp::decompose(Tracer &t) { return makeWhole(t, formulaOf(Fn::round)); }

Results RoundOp::decompose(Tracer &t) {
  return makeWhole(t, [](Tensor x) {
    Tensor nearest = map(Fn::round, {x});
    Tensor outward = select(x < 0, map(Fn::floor, {x}), map(Fn::ceil, {x}));
    return select(equal(abs(x - nearest), 0.5), outward, nearest);
  });
}

Results RsqrtOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) { return 1 / sqrt(x); });
}

Results AtanOp::decompose(Tracer &t) {
  return unary(t, Floats, [](Tensor x) { return map(Fn::atan2, {x, 1}); });
}

Results SqrtOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::sqrt)); }
Results ExpOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::exp)); }
Results Expm1Op::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::expm1)); }
Results LogOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::log)); }
Results Log1pOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::log1p)); }
Results SinOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::sin)); }
Results CosOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::cos)); }
Results TanOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::tan)); }
Results AsinOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::asin)); }
Results AcosOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::acos)); }
Results SinhOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::sinh)); }
Results CoshOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::cosh)); }
Results AsinhOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::asinh)); }
Results AcoshOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::acosh)); }
Results AtanhOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::atanh)); }
Results TanhOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::tanh)); }
Results ErfOp::decompose(Tracer &t) { return unary(t, Floats, formulaOf(Fn::erf)); }

} // namespace sdfuse::sd
