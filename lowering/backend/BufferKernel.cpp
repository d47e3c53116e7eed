#include "lowering/backend/BufferKernel.h"

#include "lowering/backend/Arithmetic.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd {

SmallVector<unsigned> loopsOf(OpOperand &operand) {
  AffineMap map = cast<LinalgOp>(operand.getOwner()).getMatchingIndexingMap(&operand);
  return llvm::map_to_vector(llvm::seq(map.getNumResults()),
                             [&](unsigned axis) { return map.getDimPosition(axis); });
}

Operation *combinerOf(OpOperand &result) {
  auto stage = cast<LinalgOp>(result.getOwner());
  if (stage.getMatchingBlockArgument(&result).use_empty())
    return nullptr;
  return stage.getMatchingYieldValue(&result)->get().getDefiningOp();
}

Value contributionTo(OpOperand &result) {
  Operation *combiner = combinerOf(result);
  if (!combiner)
    return cast<LinalgOp>(result.getOwner()).getMatchingYieldValue(&result)->get();
  Value term = combiner->getOperand(1);
  // A conversion that the graph itself asks for lacks this licence.
  auto widening = term.getDefiningOp<arith::ExtFOp>();
  return widening && widening.getFastmath() == arith::FastMathFlags::reassoc ? widening.getIn()
                                                                             : term;
}

KernelOp createKernel(Emitter &builder, int64_t origin, function_ref<void()> emitStages) {
  auto kernel = KernelOp::create(builder, TypeRange(), 1, origin);
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&kernel.getRegion());
  emitStages();
  YieldOp::create(builder, ValueRange());
  return kernel;
}

BufferKernel::BufferKernel(KernelOp kernel, Emitter &builder)
    : kernel(kernel), builder(builder), shared(kernel.getShared()) {
  builder.setLoc(kernel.getLoc());
  builder.setInsertionPoint(kernel);
  for (Operation &op : llvm::make_early_inc_range(kernel.getBody()->without_terminator())) {
    auto stage = dyn_cast<LinalgOp>(op);
    if (!stage) {
      if (!isa<memref::AllocOp>(op))
        op.moveBefore(kernel);
      continue;
    }
    for (Value buffer : llvm::make_filter_range(op.getOperands(), isBuffer))
      if (!buffers.contains(buffer))
        buffers[buffer] = isTemporary(buffer) ? Strided{{}, 0, sizesOf(builder, buffer)}
                                              : Strided::of(builder, buffer);
    mainStages.push_back(stage);
  }

  for (LinalgOp stage : llvm::to_vector(mainStages)) {
    for (OpOperand &operand : stage->getOpOperands()) {
      LinalgOp *writer = llvm::find_if(mainStages, [&](LinalgOp earlier) {
        return llvm::is_contained(earlier.getDpsInits(), operand.get());
      });
      if (writer == mainStages.end() || *writer == stage)
        continue;
      if (stage.isDpsInit(&operand))
        identities[operand.get()] = cast<linalg::FillOp>(*writer).getInputs()[0];
      else if (isa<linalg::ContractOp>(stage))
        prologues[operand.get()] = *writer;
      else
        continue;
      mainStages.erase(writer);
    }
  }
}

bool BufferKernel::isTemporary(Value buffer) const {
  return buffer.getParentRegion()->getParentOp() == kernel;
}

SmallVector<Index> BufferKernel::extentsOf(LinalgOp stage) const {
  SmallVector<Index> extents(stage.getNumLoops());
  for (OpOperand &operand : stage->getOpOperands())
    for (auto [axis, loop] : llvm::enumerate(loopsOf(operand)))
      extents[loop] = whole(operand.get()).sizes[axis];
  return extents;
}

SmallVector<Index> BufferKernel::ownExtentsOf(LinalgOp stage) const {
  return llvm::to_vector(ArrayRef<Index>(extentsOf(stage)).drop_front(shared));
}

void BufferKernel::eraseWithPrologues(LinalgOp stage) {
  for (Value operand : stage.getDpsInputs())
    if (LinalgOp prologue = prologueOf(operand))
      prologue.erase();
  stage.erase();
}

KernelOp BufferKernel::combinePartials(ArrayRef<Partials> reductions) {
  SmallVector<Value> ins, outs;
  SmallVector<Operation *> combiners;
  for (const auto &[result, values] : reductions) {
    // The result is dense, so its axes can be one loop.
    const Strided &total = whole(result);
    Index size = product(total.sizes);
    outs.push_back(Strided{total.flat, total.offset, {size}, {1}}.asMemRef(builder));
    ins.push_back(Strided{values.flat, 0, {values.sizes[0], size}, {size, 1}}.asMemRef(builder));
    for (LinalgOp stage : mainStages)
      for (OpOperand &operand : stage.getDpsInitsMutable())
        if (operand.get() == result)
          combiners.push_back(combinerOf(operand));
  }

  MLIRContext *context = builder.getContext();
  SmallVector<AffineMap> maps(ins.size(), AffineMap::getMultiDimMapWithTargets(2, {1, 0}, context));
  maps.append(outs.size(), AffineMap::getMultiDimMapWithTargets(2, {0}, context));
  auto emitBody = [&](OpBuilder &, Location, ValueRange arguments) {
    SmallVector<Value> totals;
    for (auto [combiner, part, total] :
         llvm::zip(combiners, arguments, arguments.drop_front(ins.size())))
      totals.push_back(emitCombination(builder, combiner, total, part));
    linalg::YieldOp::create(builder, totals);
  };
  return createKernel(builder, kernel.getOriginAttr().getInt(), [&] {
    for (auto [reduction, out] : llvm::zip_equal(reductions, outs))
      linalg::FillOp::create(builder, identities[reduction.result], out);
    linalg::GenericOp::create(
        builder, ins, outs, maps,
        ArrayRef{utils::IteratorType::parallel, utils::IteratorType::reduction}, emitBody);
  });
}

} // namespace sdfuse::sd
