// Turns a product into a reduction where tiles in shared memory would save no load.
//
// Expects: bufferized kernels.
// Ensures: the product's prologues are part of the reduction's body.
// Skips:   products that use each element of both operands more than once.

#include "lowering/gpu/Passes.h"

#include "lowering/backend/BufferKernel.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_EXPANDTHINPRODUCTSPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

/// Whether one operand has every loop, so that none of its elements is used twice.
bool isThin(LinalgOp product) {
  return llvm::any_of(product.getDpsInputOperands(), [&](OpOperand *operand) {
    return loopsOf(*operand).size() == product.getNumLoops();
  });
}

void expand(KernelOp op, LinalgOp product) {
  Emitter builder(op.getLoc(), op);
  BufferKernel kernel(op, builder);
  auto body = std::make_unique<Block>();
  builder.setInsertionPointToEnd(body.get());
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  IRMapping mapping;
  auto addArgument = [&](OpOperand *operand, AffineMap map) {
    maps.push_back(map);
    mapping.map(cast<LinalgOp>(operand->getOwner()).getMatchingBlockArgument(operand),
                body->addArgument(getElementTypeOrSelf(operand->get()), op.getLoc()));
  };

  for (OpOperand *operand : product.getDpsInputOperands()) {
    // After a prologue the operand is unread, but it still gives its loops their extents.
    AffineMap axes = product.getMatchingIndexingMap(operand);
    inputs.push_back(operand->get());
    addArgument(operand, axes);
    LinalgOp prologue = kernel.prologueOf(operand->get());
    if (!prologue)
      continue;
    for (OpOperand *input : prologue.getDpsInputOperands()) {
      inputs.push_back(input->get());
      addArgument(input, prologue.getMatchingIndexingMap(input).compose(axes));
    }
    for (Operation &each : prologue.getBlock()->without_terminator())
      if (auto index = dyn_cast<linalg::IndexOp>(builder.clone(each, mapping)))
        index.setDim(axes.getDimPosition(index.getDim()));
    mapping.map(product.getMatchingBlockArgument(operand),
                mapping.lookupOrDefault(prologue.getBlock()->getTerminator()->getOperand(0)));
  }
  OpOperand *result = product.getDpsInitOperand(0);
  addArgument(result, product.getMatchingIndexingMap(result));
  for (Operation &each : *product.getBlock())
    builder.clone(each, mapping);

  builder.setInsertionPoint(product);
  linalg::GenericOp::create(builder, inputs, result->get(), maps, product.getIteratorTypesArray())
      .getRegion()
      .push_back(body.release());
  kernel.eraseWithPrologues(product);
}

struct ExpandThinProducts : impl::ExpandThinProductsPassBase<ExpandThinProducts> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      for (linalg::ContractOp product : llvm::to_vector(kernel.getOps<linalg::ContractOp>()))
        if (isThin(product))
          expand(kernel, product);
  }
};

} // namespace
} // namespace sdfuse::sd::gpu
