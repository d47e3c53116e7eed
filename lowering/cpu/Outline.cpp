// Turns each function into an entry point and each launch into a kernel. Both take their values as
// an array of words, as Abi.h lays it out.
//
// Expects: planned memory, and no linalg op.
// Ensures: generated code calls only the runtime's table, and `once` launches have their own entry.
// Skips:   the ops inside a kernel, which MLIR's own conversions lower.

#include "lowering/cpu/Passes.h"

#include "lowering/DeadOps.h"
#include "lowering/backend/Entry.h"
#include "lowering/cpu/Abi.h"
#include "lowering/cpu/Ops.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

#define GEN_PASS_DEF_OUTLINEPASS
#include "lowering/cpu/Passes.h.inc"

namespace {

class CpuEntry : public EntryLowering {
public:
  CpuEntry(func::FuncOp function, Kernels &kernels, const LLVMTypeConverter &types)
      : EntryLowering(function, types), kernels(kernels) {}

private:
  Value bytes(Value pointer) { return b.unsizedBuffer(bytesType(b.getContext()), pointer); }

  bool lower(Operation *op) override {
    if (auto launch = dyn_cast<LaunchOp>(op)) {
      lower(launch);
    } else if (auto arena = dyn_cast<ArenaOp>(op)) {
      arena.replaceAllUsesWith(
          bytes(reserve(offsetof(abi::Runtime, reserve), arena.getOperands())));
    } else if (auto persistent = dyn_cast<PersistentOp>(op)) {
      persistent.replaceAllUsesWith(bytes(runtimeField(offsetof(abi::Runtime, persistent))));
    } else if (auto check = dyn_cast<cf::AssertOp>(op)) {
      checks.push_back(check.getMsgAttr());
      entry->setAttr(abi::checksAttrName, b.getArrayAttr(checks));
      returnUnless(check.getArg(), std::ssize(checks));
    } else {
      return false;
    }
    return true;
  }

  void lower(LaunchOp launch) {
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(launch.getRegion(), captured);
    SmallVector<Value> words;
    for (Value value : captured)
      if (!value.getDefiningOp<arith::ConstantOp>())
        b.pack(value, words);
    Value arguments = pass(words);

    LLVM::LLVMFuncOp outlined = kernels.insert(outline(launch, captured.getArrayRef()));
    Value kernel = LLVM::AddressOfOp::create(b, outlined);
    callRuntime(offsetof(abi::Runtime, launch), LLVM::LLVMVoidType::get(b.getContext()),
                {kernel, arguments, b.asWord(launch.getTiles()), b.asWord(launch.getCycles())});
    origins.push_back(launch.getOriginAttr().getInt());
  }

  /// Moves the launch's body into a function that is in no module yet.
  LLVM::LLVMFuncOp outline(LaunchOp launch, ArrayRef<Value> captured) {
    OpBuilder::InsertionGuard guard(b);
    b.clearInsertionPoint();
    auto type = LLVM::LLVMFunctionType::get(
        LLVM::LLVMVoidType::get(b.getContext()),
        {b.pointerType(), b.getI64Type(), b.getI64Type(), b.pointerType()});
    auto kernel = LLVM::LLVMFuncOp::create(b, "", type, LLVM::Linkage::Internal);
    kernel.setNoUnwind(true);
    Block *block = kernel.addEntryBlock(b);
    b.setInsertionPointToEnd(block);

    size_t position = 0;
    replaceCaptured(launch.getRegion(), captured, [&](Value value) -> Value {
      auto constant = value.getDefiningOp<arith::ConstantOp>();
      return constant ? b.clone(*constant)->getResult(0)
                      : b.unpack(value.getType(), block->getArgument(0), position);
    });
    launch.getTile().replaceAllUsesWith(b.cast(block->getArgument(1), b.getIndexType()));
    launch.getPreviousTile().replaceAllUsesWith(b.cast(block->getArgument(2), b.getIndexType()));
    for (ScratchOp scratch : llvm::make_early_inc_range(launch.getOps<ScratchOp>())) {
      scratch.replaceAllUsesWith(bytes(block->getArgument(3)));
      scratch.erase();
    }
    block->getOperations().splice(block->end(), launch.getBody()->getOperations());
    LLVM::ReturnOp::create(b, ValueRange());
    return kernel;
  }

  Kernels &kernels;
  SmallVector<Attribute> checks;
};

/// Moves the `once` launches to a function of their own, if there are any.
func::FuncOp splitPreparation(func::FuncOp function) {
  auto isOnce = [](Operation &op) { return isa<LaunchOp>(op) && cast<LaunchOp>(op).getOnce(); };
  if (llvm::none_of(function.front(), isOnce))
    return {};
  OpBuilder builder(function);
  auto prepare = func::FuncOp::create(builder, function.getLoc(),
                                      (function.getName() + abi::prepareSuffix).str(),
                                      function.getFunctionType());
  builder.setInsertionPointToEnd(prepare.addEntryBlock());
  IRMapping mapping;
  mapping.map(function.getArguments(), prepare.getArguments());
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (auto arena = dyn_cast<ArenaOp>(op)) {
      Value zero = arith::ConstantIndexOp::create(builder, op.getLoc(), 0);
      Value scratch =
          arith::ConstantIndexOp::create(builder, op.getLoc(), arena.getScratchOnceAttr().getInt());
      builder.clone(op, mapping)->setOperands({zero, scratch});
    } else if (isOnce(op) || !isa<LaunchOp, cf::AssertOp>(op)) {
      builder.clone(op, mapping);
    }
    if (isOnce(op))
      op.erase();
  }
  eraseDeadOps(prepare);
  return prepare;
}

struct Outline : impl::OutlinePassBase<Outline> {
  void runOnOperation() override {
    WalkResult stray = getOperation().walk([](Operation *op) -> WalkResult {
      if (isa<memref::AllocOp, memref::AllocaOp, memref::CopyOp>(op))
        return op->emitOpError("is left after memory was planned");
      return WalkResult::advance();
    });
    if (stray.wasInterrupted())
      return signalPassFailure();

    LLVMTypeConverter types(&getContext());
    Kernels kernels(getOperation());
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (func::FuncOp prepare = splitPreparation(function))
        CpuEntry(prepare, kernels, types).run();
      CpuEntry(function, kernels, types).run();
    }
    numShared += kernels.numShared;
  }
};

} // namespace
} // namespace sdfuse::sd::cpu
