// Replaces the linalg ops of each launch with loops over the target's vectors. Schedule.h chooses
// the loops of a map or a reduction, and Sweep.cpp emits them.
//
// Expects: every linalg op is in a launch, and each contraction fits in registers.
// Ensures: no linalg op is left, and no lane reads or writes outside its buffer.
// Skips:   the fill before a register block, which starts from zeros anyway.

#include "lowering/cpu/Passes.h"

#include "lowering/DeadOps.h"
#include "lowering/cpu/Ops.h"
#include "lowering/cpu/vector/Emitters.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

#define GEN_PASS_DEF_VECTORIZEPASS
#include "lowering/cpu/Passes.h.inc"

namespace {

/// Whether `op` clears the result of the register block that follows it.
bool clearsRegisterBlock(Operation *op) {
  auto fill = dyn_cast_if_present<linalg::FillOp>(op);
  auto block = fill ? dyn_cast_if_present<linalg::ContractOp>(op->getNextNode()) : nullptr;
  return block && block.getOutputs()[0] == fill.getOutputs()[0];
}

struct Vectorize : impl::VectorizePassBase<Vectorize> {
  using VectorizePassBase::VectorizePassBase;

  void runOnOperation() override {
    CpuTarget target{vectorBits, vectorRegisters, l1Bytes, l2Bytes, l3Bytes, cores};
    SmallVector<linalg::LinalgOp> ops;
    getOperation().walk([&](linalg::LinalgOp op) { ops.push_back(op); });
    for (linalg::LinalgOp op : ops) {
      if (!op->getParentOfType<LaunchOp>()) {
        op.emitOpError("must be tiled before it is vectorized");
        return signalPassFailure();
      }
    }
    auto clears = llvm::map_to_vector(ops, clearsRegisterBlock);
    for (auto [index, op] : llvm::enumerate(ops)) {
      Emitter builder(op.getLoc(), op);
      if (auto block = dyn_cast<linalg::ContractOp>(*op))
        emitRegisterBlock(block, index > 0 && clears[index - 1], builder, target);
      else if (!clears[index])
        emitSweep(op, builder, target);
      op.erase();
    }
    // The views that only linalg ops read are of no more use.
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace sdfuse::sd::cpu
