// Moves the checks on the data to the device, so that the host need not wait for their conditions.
//
// Expects: launches.
// Ensures: the status word holds the first failure, after which no argument is overwritten.
// Skips:   launches that overwrite no argument, which run whatever the status is.

#include "lowering/gpu/Passes.h"

#include "lowering/backend/Arithmetic.h"
#include "lowering/gpu/Launch.h"
#include "lowering/gpu/Overwrites.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_LOWERCHECKSPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

/// Moves the load behind a condition, and the ops between the two, to where `builder` points.
Value recompute(Emitter &builder, OpOperand &use) {
  Operation *op = use.get().getDefiningOp();
  if (!op || isa<MemRefType>(use.get().getType()))
    return use.get();
  auto operands = llvm::map_to_vector(op->getOpOperands(),
                                      [&](OpOperand &each) { return recompute(builder, each); });
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  use.set(copy->getResult(0));
  if (op->use_empty())
    op->erase();
  return copy->getResult(0);
}

Value isOk(Emitter &builder, Value status) {
  Value current = memref::LoadOp::create(builder, status, ValueRange());
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, current,
                               emitInteger(builder, abi::ok, 64));
}

/// `failure` counts from 1. The first check sets the status, and the others keep a failure.
void lower(cf::AssertOp check, Value status, int64_t failure, int64_t origin) {
  Emitter builder(check.getLoc(), check);
  LaunchOp launch = createLaunch(builder, 1, warpSize, origin);
  launch->setAttr(narrowAttrName, builder.getUnitAttr());
  builder.setInsertionPointToStart(&launch.getBody().front());
  emitIf(builder, isEqual(builder, Index(builder, launch.getThreadIds().x), 0), [&] {
    emitIf(builder, failure == 1 ? Value() : isOk(builder, status), [&] {
      Value holds = recompute(builder, check.getArgMutable());
      Value ok = emitInteger(builder, abi::ok, 64);
      Value outcome = emitSelect(builder, holds, ok, emitInteger(builder, failure, 64));
      memref::StoreOp::create(builder, outcome, status, ValueRange());
    });
  });
  check.erase();
}

bool mayOverwriteAnArgument(LaunchOp launch) {
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(launch.getBody(), captured);
  return llvm::any_of(captured, [](Value value) {
    return isa<MemRefType>(value.getType()) && !overwrittenBy(value).empty();
  });
}

struct LowerChecks : impl::LowerChecksPassBase<LowerChecks> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.getOps<cf::AssertOp>().empty())
      return;
    auto builder = Emitter::atBlockBegin(function.getLoc(), &function.front());
    auto status = mlir::gpu::AllocOp::create(builder, MemRefType::get({}, builder.getI64Type()),
                                             Type(), ValueRange(), ValueRange(), ValueRange());
    status->setAttr(statusAttrName, builder.getUnitAttr());

    SmallVector<Attribute> messages;
    // A check counts as part of the kernel before it.
    int64_t origin = 0;
    for (Operation &op : llvm::make_early_inc_range(function.front())) {
      if (auto check = dyn_cast<cf::AssertOp>(op)) {
        messages.push_back(check.getMsgAttr());
        lower(check, status.getMemref(), std::ssize(messages), origin);
      } else if (auto launch = dyn_cast<LaunchOp>(op)) {
        origin = launch->getAttrOfType<IntegerAttr>(originAttrName).getInt();
        if (!messages.empty() && mayOverwriteAnArgument(launch))
          guardLaunch(launch, [&](Emitter &inside) { return isOk(inside, status.getMemref()); });
      }
    }
    function->setAttr(abi::checksAttrName, builder.getArrayAttr(messages));
  }
};

} // namespace
} // namespace sdfuse::sd::gpu
