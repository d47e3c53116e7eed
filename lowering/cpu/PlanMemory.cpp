// Places each buffer in the caller's memory, the call's arena, a worker's scratch, or the memory
// that keeps what `once` launches write.
//
// Expects: launches, and results that the function allocates.
// Ensures: results are arguments, and no allocation is left.
// Skips:   sharing between buffers whose dynamic extents differ, since either may be the larger.

#include "lowering/cpu/Passes.h"

#include "lowering/backend/Memory.h"
#include "lowering/cpu/Abi.h"
#include "lowering/cpu/Ops.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

#define GEN_PASS_DEF_PLANMEMORYPASS
#include "lowering/cpu/Passes.h.inc"

namespace {

struct PlanMemory : impl::PlanMemoryPassBase<PlanMemory> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    Block &body = function.front();
    Emitter builder(function.getLoc(), &getContext());
    if (failed(moveResultsToArguments(function, builder)))
      return signalPassFailure();

    Operation *start = hoistExtents(body);
    builder.setInsertionPoint(start);
    auto persistentMemory = PersistentOp::create(builder, bytesType(&getContext()));
    builder.setInsertionPoint(persistentMemory);

    SmallVector<Slot> arenaSlots, persistentSlots;
    assignSlots(body, arenaSlots, persistentSlots);
    Index scratchBytes = 0, scratchOnce = 0;
    for (LaunchOp launch : body.getOps<LaunchOp>()) {
      Index &most = launch.getOnce() ? scratchOnce : scratchBytes;
      most = max(most, planScratch(launch, builder));
    }
    Layout arena(builder, arenaSlots), persistent(builder, persistentSlots);
    Value arenaBytes = arena.bytes().value(builder);
    arena.placeIn(builder, ArenaOp::create(builder, bytesType(&getContext()), arenaBytes,
                                           scratchBytes.value(builder), scratchOnce.valueOr(0)));
    persistent.placeIn(builder, persistentMemory);
    if (persistentSlots.empty())
      persistentMemory.erase();
    else
      function->setAttr(abi::persistentBytesAttrName,
                        builder.getI64IntegerAttr(persistent.bytes().valueOr(0)));
  }

  void assignSlots(Block &body, SmallVectorImpl<Slot> &arena, SmallVectorImpl<Slot> &persistent) {
    for (memref::AllocOp alloc : body.getOps<memref::AllocOp>()) {
      Lifetime life = lifetimeOf(alloc);
      if (auto writer = dyn_cast<LaunchOp>(life.first); writer && writer.getOnce())
        persistent.push_back(slotFor(alloc));
      else if (assignSlot(arena, alloc, life))
        ++numReused;
    }
  }

  static Index planScratch(LaunchOp launch, Emitter &builder) {
    SmallVector<Slot> slots(llvm::map_range(launch.getOps<memref::AllocOp>(), slotFor));
    if (slots.empty())
      return 0;
    Layout layout(builder, slots);
    auto inside = Emitter::atBlockBegin(launch.getLoc(), launch.getBody());
    layout.placeIn(builder, ScratchOp::create(inside, bytesType(launch.getContext())));
    return layout.bytes();
  }
};

} // namespace
} // namespace sdfuse::sd::cpu
