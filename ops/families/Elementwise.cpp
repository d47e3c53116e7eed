#include "ops/families/Elementwise.h"

namespace sdfuse::sd {

static Checks expectTaken(Tracer &t, Takes takes, const Input &x) {
  Checks checks = t.expect();
  if (takes == Takes::Floats)
    checks.isFloat(x);
  else if (takes == Takes::Numbers)
    checks.isNumeric(x);
  return checks;
}

Results unary(Tracer &t, Takes takes, UnaryFormula formula) {
  auto [x] = t.operands<1>();
  if (!expectTaken(t, takes, x))
    return {};
  return {formula(x)};
}

Results binary(Tracer &t, Takes takes, BinaryFormula formula) {
  auto [x, y] = t.operands<2>();
  if (!expectTaken(t, takes, x).sameDType(y, x).broadcastable(x, y))
    return {};
  return {formula(x, y)};
}

Results withScalar(Tracer &t, Takes takes, BinaryFormula formula) {
  auto [x, value] = t.operands<2>();
  if (!expectTaken(t, takes, x).isScalar(value))
    return {};
  return {formula(x, scalarLike(value, x))};
}

} // namespace sdfuse::sd
