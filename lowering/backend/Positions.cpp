#include "lowering/backend/Positions.h"

#include "lowering/linalg/Buffers.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace sdfuse::sd {

static void addTerms(IndexTerm term, Block &body, SmallVectorImpl<IndexTerm> &terms) {
  Operation *op = term.value.getParentBlock() == &body ? term.value.getDefiningOp() : nullptr;
  if (isa_and_present<arith::AddIOp, arith::SubIOp>(op)) {
    addTerms({op->getOperand(0), term.factor}, body, terms);
    addTerms({op->getOperand(1), isa<arith::AddIOp>(op) ? term.factor : -term.factor}, body, terms);
    return;
  }
  if (auto product = dyn_cast_if_present<arith::MulIOp>(op))
    if (std::optional<int64_t> factor = getConstantIntValue(product.getRhs()))
      return addTerms({product.getLhs(), term.factor * *factor}, body, terms);
  terms.push_back(term);
}

SmallVector<IndexTerm> indexTermsOf(Value index, Block &body) {
  SmallVector<IndexTerm> terms;
  addTerms({index, 1}, body, terms);
  return terms;
}

std::optional<LinearIndex> asLinearIndex(Emitter &builder, linalg::LinalgOp stage, Value index) {
  LinearIndex result{0, SmallVector<int64_t>(stage.getNumLoops())};
  for (auto [value, factor] : indexTermsOf(index, *stage.getBlock())) {
    if (value.getParentBlock() != stage.getBlock() || getConstantIntValue(value))
      result.offset = result.offset + Index(builder, value) * factor;
    else if (auto loop = value.getDefiningOp<linalg::IndexOp>())
      result.steps[loop.getDim()] += factor;
    else
      return std::nullopt;
  }
  return result;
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
