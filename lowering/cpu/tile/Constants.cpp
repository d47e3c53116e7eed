#include "lowering/cpu/tile/Constants.h"

#include "lowering/backend/BufferKernel.h"
#include "lowering/linalg/Buffers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

static bool writes(OpOperand &use) {
  auto stage = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
  return stage ? stage.isDpsInit(&use) : isa<AddToOp>(use.getOwner());
}

static bool hasStaticLayout(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  auto [strides, offset] = type.getStridesAndOffset();
  return type.hasStaticShape() && ShapedType::isStaticShape(strides) &&
         ShapedType::isStatic(offset);
}

Constants::Constants(func::FuncOp function) {
  // All is taken to be constant, and then variation spreads from the arguments and the results.
  SmallVector<Value> worklist;
  auto vary = [&](Value buffer) {
    if (varying.insert(rootBuffer(buffer)).second)
      worklist.push_back(rootBuffer(buffer));
  };
  auto varyResults = [&](Operation *kernel) {
    if (kernels.erase(kernel))
      kernel->walk([&](Operation *op) {
        for (OpOperand &use : op->getOpOperands())
          if (isBuffer(use.get()) && writes(use))
            vary(use.get());
      });
  };
  for (BlockArgument argument : function.getArguments()) {
    auto type = cast<MemRefType>(argument.getType());
    if (type.hasStaticShape() &&
        function.getArgAttr(argument.getArgNumber(), SDDialect::constantAttrName))
      argumentBytes += type.getNumElements() * bytesOf(type.getElementType());
    else
      vary(argument);
  }
  llvm::for_each(function.front().getTerminator()->getOperands(), vary);
  for (KernelOp kernel : function.getOps<KernelOp>()) {
    kernels.insert(kernel);
    visitUsedValuesDefinedAbove(kernel->getRegions(), [&](OpOperand *use) {
      if (!contains(use->get()))
        varyResults(kernel);
    });
  }
  while (!worklist.empty())
    forEachUse(worklist.pop_back_val(), [&](OpOperand &use) {
      if (auto kernel = use.getOwner()->getParentOfType<KernelOp>())
        varyResults(kernel);
    });
}

bool Constants::contains(Value value) const {
  if (!isBuffer(value))
    return value.getDefiningOp<arith::ConstantOp>() != nullptr;
  Value root = rootBuffer(value);
  return !varying.contains(root) && hasStaticLayout(value) && hasStaticLayout(root);
}

} // namespace sdfuse::sd::cpu
