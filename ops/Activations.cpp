#include "ops/Tracer.h"

#define GET_OP_CLASSES
#include "ops/Activations.h.inc"

using namespace mlir;

namespace sdfuse::sd {

Results ReluOp::decompose(Tracer &t) {
  auto [x] = t.operands<1>();
  if (!t.expect().isNumeric(x))
    return {};
  return {atLeast(x, getCutoff())};
}

} // namespace sdfuse::sd
