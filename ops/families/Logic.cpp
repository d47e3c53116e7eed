#include "ops/families/Elementwise.h"
#include "ops/formulas/Formulas.h"

#define GET_OP_CLASSES
#include "ops/families/Logic.h.inc"

using namespace mlir;

namespace sdfuse::sd {

using enum Takes;

Results EqualsOp::decompose(Tracer &t) { return binary(t, Anything, formulaOf(Fn::eq)); }
Results NotEqualsOp::decompose(Tracer &t) { return binary(t, Anything, formulaOf(Fn::ne)); }
Results GreaterOp::decompose(Tracer &t) { return binary(t, Anything, swapped(Fn::lt)); }
Results GreaterEqualOp::decompose(Tracer &t) { return binary(t, Anything, swapped(Fn::le)); }
Results LessOp::decompose(Tracer &t) { return binary(t, Anything, formulaOf(Fn::lt)); }
Results LessEqualOp::decompose(Tracer &t) { return binary(t, Anything, formulaOf(Fn::le)); }

static Results compare(Tracer &t, BinaryFormula formula) {
  return withScalar(t, Anything, formula);
}

Results EqualsScalarOp::decompose(Tracer &t) { return compare(t, formulaOf(Fn::eq)); }
Results NotEqualsScalarOp::decompose(Tracer &t) { return compare(t, formulaOf(Fn::ne)); }
Results GreaterScalarOp::decompose(Tracer &t) { return compare(t, swapped(Fn::lt)); }
Results GreaterEqualScalarOp::decompose(Tracer &t) { return compare(t, swapped(Fn::le)); }
Results LessScalarOp::decompose(Tracer &t) { return compare(t, formulaOf(Fn::lt)); }
Results LessEqualScalarOp::decompose(Tracer &t) { return compare(t, formulaOf(Fn::le)); }

static Results connect(Tracer &t, Fn fn) {
  return binary(t, Anything, [&](Tensor x, Tensor y) { return map(fn, {asBool(x), asBool(y)}); });
}

Results AndOp::decompose(Tracer &t) { return connect(t, Fn::bit_and); }
Results OrOp::decompose(Tracer &t) { return connect(t, Fn::bit_or); }
Results XorOp::decompose(Tracer &t) { return connect(t, Fn::bit_xor); }

Results NotOp::decompose(Tracer &t) {
  return unary(t, Anything, [](Tensor x) { return equal(x, 0); });
}

Results IsNaNOp::decompose(Tracer &t) {
  return unary(t, Numbers, [](Tensor x) { return notEqual(x, x); });
}

static Results choose(Tracer &t, bool choosesRows) {
  auto [condition, x, y] = t.storedOperands<3>();
  while (choosesRows && condition.rank() < x.rank())
    condition = condition.with(insertAxis(condition, condition.rank()));
  Checks checks = t.expect();
  checks.isBool(condition).sameDType(y, x).broadcastable(x, y);
  if (!checks.broadcastable(condition, x).broadcastable(condition, y))
    return {};
  return {select(condition, x, y)};
}

Results SelectOp::decompose(Tracer &t) { return choose(t, false); }
Results WhereOp::decompose(Tracer &t) { return choose(t, getCondition().getType().getRank() == 1); }

} // namespace sdfuse::sd
