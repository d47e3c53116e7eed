#include "ops/Tracer.h"

#define GET_OP_CLASSES
#include "ops/Updaters.h.inc"

using namespace mlir;

namespace sdfuse::sd {

/// The gradient, `numStates` states shaped like it, and then scalars in its dtype.
template <size_t N>
static std::optional<std::array<Tensor, N>> updaterOperands(Tracer &t, size_t numStates) {
  std::array<Input, N> inputs = t.operands<N>();
  const Input &gradient = inputs[0];
  Checks checks = t.expect();
  checks.isFloat(gradient);
  std::array<Tensor, N> operands;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    bool isScalar = index > numStates;
    if (!(isScalar ? checks.isScalar(input)
                   : checks.sameDType(input, gradient).sameShape(input, gradient)))
      return std::nullopt;
    operands[index] = isScalar ? scalarLike(input, gradient) : assumeShape(input, gradient.shape());
  }
  return operands;
}

Results SgdUpdaterOp::decompose(Tracer &t) {
  auto operands = updaterOperands<2>(t, 0);
  if (!operands)
    return {};
  auto [g, rate] = *operands;
  return {rate * g};
}

Results NesterovsUpdaterOp::decompose(Tracer &t) {
  auto operands = updaterOperands<4>(t, 1);
  if (!operands)
    return {};
  auto [g, v, rate, momentum] = *operands;
  Tensor next = momentum * v - rate * g;
  return {rate * g - momentum * next, next};
}

} // namespace sdfuse::sd
