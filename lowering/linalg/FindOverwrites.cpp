// Tells the caller which results may take the memory of which arguments, as updated variables do.
//
// Expects: bufferized kernels.
// Ensures: the function has `sd.may_overwrite`, and no op changes.
// Skips:   results that are written before the last check, since a failed call must change nothing.

#include "lowering/Passes.h"

#include "dialect/Structure.h"
#include "lowering/Abi.h"
#include "lowering/linalg/Buffers.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_FINDOVERWRITESPASS
#include "lowering/Passes.h.inc"

namespace {

KernelOp kernelOf(OpOperand *use) { return use->getOwner()->getParentOfType<KernelOp>(); }

/// The uses of a buffer in the first or the last kernel that has any.
SmallVector<OpOperand *> usesAtEnd(Value buffer, bool first) {
  SmallVector<OpOperand *> uses;
  forEachUse(buffer, [&](OpOperand &use) {
    KernelOp kernel = kernelOf(&use);
    if (!kernel)
      return;
    if (!uses.empty() && kernel != kernelOf(uses[0])) {
      if (kernel->isBeforeInBlock(kernelOf(uses[0])) != first)
        return;
      uses.clear();
    }
    uses.push_back(&use);
  });
  return uses;
}

bool feedsContraction(linalg::GenericOp stage) {
  return llvm::any_of(stage.getOutputs(), [](Value output) {
    return llvm::any_of(output.getUses(), [](OpOperand &use) {
      auto product = dyn_cast<linalg::ContractOp>(use.getOwner());
      return product && product.isDpsInput(&use);
    });
  });
}

/// For two uses in one kernel: whether each tile reads just the elements that it writes, and first.
bool readsBeforeWriting(OpOperand *read, OpOperand *write) {
  auto reader = dyn_cast<linalg::GenericOp>(read->getOwner());
  auto writer = dyn_cast<linalg::GenericOp>(write->getOwner());
  if (!reader || !writer || writer->isBeforeInBlock(reader) || feedsContraction(reader))
    return false;
  AffineMap map = reader.getMatchingIndexingMap(read);
  return map.isPermutation() && map == writer.getMatchingIndexingMap(write) &&
         read->get().getType() == write->get().getType();
}

/// Bounds a result's list, which would otherwise grow with the number of variables of its shape.
constexpr size_t maxEarlierArguments = 32;

struct Argument {
  int64_t position;
  SmallVector<OpOperand *> lastReads;
};

/// Whether the kernel of `lhs` runs before that of `rhs`. No use counts as the earliest.
bool isEarlier(ArrayRef<OpOperand *> lhs, ArrayRef<OpOperand *> rhs) {
  return !rhs.empty() && (lhs.empty() || kernelOf(lhs[0])->isBeforeInBlock(kernelOf(rhs[0])));
}

/// Those of `arguments`, which are in the order of their last reads, that a result may overwrite.
SmallVector<int64_t> overwritable(ArrayRef<Argument> arguments, ArrayRef<OpOperand *> firstUses) {
  size_t numEarlier =
      llvm::partition_point(arguments,
                            [&](const Argument &argument) {
                              return firstUses.empty() || isEarlier(argument.lastReads, firstUses);
                            }) -
      arguments.begin();
  SmallVector<int64_t> allowed;
  for (const Argument &argument : arguments.take_front(numEarlier).take_back(maxEarlierArguments))
    allowed.push_back(argument.position);
  for (const Argument &argument : arguments.drop_front(numEarlier)) {
    if (isEarlier(firstUses, argument.lastReads))
      break;
    if (llvm::all_of(argument.lastReads, [&](OpOperand *read) {
          return llvm::all_of(firstUses,
                              [&](OpOperand *use) { return readsBeforeWriting(read, use); });
        }))
      allowed.push_back(argument.position);
  }
  llvm::sort(allowed);
  return allowed;
}

struct FindOverwrites : impl::FindOverwritesPassBase<FindOverwrites> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    DenseMap<Type, SmallVector<Argument>> byType;
    for (BlockArgument argument : function.getArguments())
      byType[argument.getType()].push_back(
          {argument.getArgNumber(), usesAtEnd(argument, /*first=*/false)});
    for (SmallVector<Argument> &arguments : llvm::make_second_range(byType))
      std::ranges::sort(arguments, isEarlier, &Argument::lastReads);
    // A call that a check ends must leave its arguments as they were.
    Operation *lastCheck = nullptr;
    for (cf::AssertOp check : function.getOps<cf::AssertOp>())
      lastCheck = check;

    Builder builder(&getContext());
    SmallVector<Attribute> lists;
    for (Value result : function.front().getTerminator()->getOperands()) {
      SmallVector<OpOperand *> firstUses = usesAtEnd(rootBuffer(result), /*first=*/true);
      bool followsChecks =
          !lastCheck || firstUses.empty() || lastCheck->isBeforeInBlock(kernelOf(firstUses[0]));
      lists.push_back(builder.getDenseI64ArrayAttr(
          followsChecks ? overwritable(byType[result.getType()], firstUses)
                        : SmallVector<int64_t>()));
    }
    function->setAttr(abi::mayOverwriteAttrName, builder.getArrayAttr(lists));
  }
};

} // namespace
} // namespace sdfuse::sd
