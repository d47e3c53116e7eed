#include "lowering/backend/Positions.h"

#include "lowering/linalg/Buffers.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace sdfuse::sd {

std::optional<LinearIndex> asLinearIndex(Emitter &builder, linalg::LinalgOp stage, Value index) {
  LinearIndex result{0, SmallVector<int64_t>(stage.getNumLoops())};
  if (index.getParentBlock() != stage.getBlock() || getConstantIntValue(index)) {
    result.offset = Index(builder, index);
    return result;
  }
  Operation *op = index.getDefiningOp();
  if (auto loop = dyn_cast_if_present<linalg::IndexOp>(op)) {
    result.steps[loop.getDim()] = 1;
    return result;
  }
  if (!isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;
  auto addMultiple = [&](Value term, int64_t factor) {
    std::optional<LinearIndex> part = asLinearIndex(builder, stage, term);
    if (!part)
      return false;
    result.offset = result.offset + part->offset * factor;
    for (auto [total, step] : llvm::zip_equal(result.steps, part->steps))
      total += step * factor;
    return true;
  };
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  std::optional<int64_t> factor = getConstantIntValue(rhs);
  bool isLinear = isa<arith::MulIOp>(op)
                      ? factor && addMultiple(lhs, *factor)
                      : addMultiple(lhs, 1) && addMultiple(rhs, isa<arith::AddIOp>(op) ? 1 : -1);
  return isLinear ? std::optional(result) : std::nullopt;
}

AddToOp additionOf(linalg::LinalgOp stage) {
  auto additions = stage.getBlock()->getOps<AddToOp>();
  return additions.empty() ? AddToOp() : *additions.begin();
}

Operation *runningSumOf(AddToOp addition) {
  for (ReadOp read : addition->getBlock()->getOps<ReadOp>())
    if (read.getBuffer() == addition.getBuffer())
      return *read->user_begin();
  return nullptr;
}

void eraseClearing(AddToOp addition) {
  Operation *clearing = nullptr;
  forEachUse(rootBuffer(addition.getBuffer()), [&](OpOperand &use) {
    if (isa<linalg::FillOp>(use.getOwner()))
      clearing = use.getOwner()->getParentOp();
  });
  if (clearing)
    clearing->erase();
}

} // namespace sdfuse::sd
