#include "lowering/backend/Dependence.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace sdfuse::sd {

void propagateDependence(Block &body, LoopMask loops, Dependence &dependence) {
  for (Operation &op : body) {
    LoopMask mask;
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      mask[index.getDim()] = loops[index.getDim()];
    for (Value operand : op.getOperands())
      mask |= dependence.lookup(operand);
    for (Value result : op.getResults())
      dependence[result] = mask;
  }
}

} // namespace sdfuse::sd
