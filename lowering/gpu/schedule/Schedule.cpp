// Gives each kernel one of the schedules of Kernel.h, and then the kernels that this leaves.
//
// Expects: bufferized kernels.
// Ensures: no kernel is left, and the order of each sum follows from the shapes and the target.
// Skips:   kernels with no elements, which get no launch.

#include "lowering/gpu/Passes.h"

#include "lowering/DeadOps.h"
#include "lowering/backend/Positions.h"
#include "lowering/gpu/schedule/Kernel.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_SCHEDULEPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

Sequels chooseSchedule(Kernel &kernel) {
  LinalgOp first = kernel.stages().front();
  // An empty operand of a join.
  if (llvm::is_contained(ArrayRef(kernel.analysisOf(first).extents).take_front(kernel.numShared()),
                         Index(0)))
    return {};
  if (auto products = kernel.op().getOps<linalg::ContractOp>(); !products.empty())
    return scheduleProduct(kernel, *products.begin());
  if (AddToOp addition = additionOf(first))
    return runningSumOf(addition) ? scheduleScan(kernel, addition)
                                  : scheduleScatter(kernel, addition);
  return scheduleLoops(kernel);
}

void schedule(KernelOp op, const GpuTarget &target) {
  Emitter builder(op.getLoc(), op);
  Kernel kernel(op, builder, target);
  Sequels sequels = chooseSchedule(kernel);
  if (!llvm::is_contained(sequels, op))
    op.erase();
  for (KernelOp sequel : sequels)
    schedule(sequel, target);
}

struct Schedule : impl::SchedulePassBase<Schedule> {
  using SchedulePassBase::SchedulePassBase;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    for (KernelOp kernel : function.getOps<KernelOp>()) {
      if (kernel.getNumResults() > 0) {
        kernel.emitOpError("must be bufferized before it is scheduled");
        return signalPassFailure();
      }
    }
    function.walk([](AddToOp addition) {
      if (runningSumOf(addition))
        eraseClearing(addition);
    });
    for (KernelOp kernel : llvm::to_vector(function.getOps<KernelOp>()))
      schedule(kernel, {sm, multiprocessors, tf32, portable});
    // Ops on indices are made before it is known whether a kernel needs them.
    eraseDeadOps(function);
  }
};

} // namespace
} // namespace sdfuse::sd::gpu
