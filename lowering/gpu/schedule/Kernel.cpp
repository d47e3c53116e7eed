#include "lowering/gpu/schedule/Kernel.h"

#include "lowering/backend/Arithmetic.h"
#include "lowering/gpu/Overwrites.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::gpu {

/// The sum of a few such indices, and of a step past the end, still fits in 32 signed bits.
static constexpr int64_t largestNarrowIndex = int64_t{1} << 29;

Kernel::Kernel(KernelOp op, Emitter &builder, const GpuTarget &target)
    : BufferKernel(op, builder), target(target), launchOptions{op.getOriginAttr().getInt(), true} {
  for (LinalgOp stage : op.getOps<LinalgOp>())
    if (!isa<linalg::FillOp>(stage) || llvm::is_contained(mainStages, stage))
      analyze(stage);
}

void Kernel::analyze(LinalgOp stage) {
  analyses[stage] = std::make_unique<Stage>(stage, *this, builder);
  auto countElements = [&](Value buffer) {
    auto type = cast<MemRefType>(rootBuffer(buffer).getType());
    countsUpTo(type.hasStaticShape() ? type.getNumElements() : INT64_MAX);
  };
  if (!isa<linalg::ContractOp>(stage))
    countsUpTo(product(analysisOf(stage).extents));
  stage->walk([&](Operation *op) {
    for (Value operand : op->getOperands()) {
      if (isBuffer(operand))
        countElements(operand);
      else if (operand.getType().isIndex() &&
               (operand.getParentBlock() != stage.getBlock() || getConstantIntValue(operand)))
        countsUpTo(Index(builder, operand));
    }
  });
}

void Kernel::countsUpTo(Index limit) {
  launchOptions.isNarrow &= std::abs(limit.valueOr(INT64_MAX)) <= largestNarrowIndex;
}

bool Kernel::overwritesAnInput(Value result) const {
  SmallVector<Value> arguments = overwrittenBy(result);
  return llvm::any_of(buffers.keys(), [&](Value buffer) {
    return llvm::is_contained(arguments, rootBuffer(buffer));
  });
}

void emitSumOfParts(Emitter &builder, Value parts, Value total, AffineMap axes) {
  unsigned kept = axes.getNumDims();
  AffineMap totalAxes = AffineMap::get(kept + 1, 0, axes.getResults(), builder.getContext());
  SmallVector iterators(kept, utils::IteratorType::parallel);
  iterators.push_back(utils::IteratorType::reduction);
  linalg::GenericOp::create(
      builder, parts, total,
      ArrayRef{totalAxes.insertResult(builder.getAffineDimExpr(kept), 0), totalAxes}, iterators,
      [&](OpBuilder &, Location, ValueRange arguments) {
        linalg::YieldOp::create(builder, emitAdd(builder, arguments[1], arguments[0]));
      });
}

} // namespace sdfuse::sd::gpu
