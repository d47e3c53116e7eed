// Places each buffer in the caller's memory or in the call's one arena.
//
// Expects: launches, and results that the function allocates.
// Ensures: results are arguments, and no `memref.alloc` is left.
// Skips:   sharing between buffers whose dynamic extents differ, since either may be the larger.

#include "lowering/gpu/Passes.h"

#include "lowering/DeadOps.h"
#include "lowering/backend/Memory.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_PLANMEMORYPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

struct PlanMemory : impl::PlanMemoryPassBase<PlanMemory> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    Emitter builder(function.getLoc(), &getContext());
    if (failed(moveResultsToArguments(function, builder)))
      return signalPassFailure();
    // The views that were returned.
    eraseDeadOps(function);
    builder.setInsertionPoint(hoistExtents(function.front()));

    SmallVector<Slot> slots;
    for (memref::AllocOp alloc : function.getOps<memref::AllocOp>())
      if (assignSlot(slots, alloc, lifetimeOf(alloc)))
        ++numReused;
    Layout layout(builder, slots);
    auto arena = mlir::gpu::AllocOp::create(
        builder, MemRefType::get(ShapedType::kDynamic, builder.getI8Type()), Type(), ValueRange(),
        layout.bytes().value(builder), ValueRange());
    layout.placeIn(builder, arena.getMemref());
  }
};

} // namespace
} // namespace sdfuse::sd::gpu
