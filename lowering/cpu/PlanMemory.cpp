#include "lowering/cpu/Passes.h"

#include "lowering/cpu/Abi.h"
#include "lowering/cpu/Ops.h"
#include "lowering/cpu/Strided.h"
#include "lowering/linalg/Buffers.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

#define GEN_PASS_DEF_PLANMEMORYPASS
#include "lowering/cpu/Passes.h.inc"

namespace {

/// Moves the arithmetic on extents to the start, where the arena's size needs it, merging repeats
/// so that equal sizes are one value. Returns the first op after it.
Operation *hoistExtents(Block &body) {
  using Key = std::tuple<OperationName, Attribute, Value, Value>;
  DenseMap<Key, Value> known;
  DenseSet<Value> hoisted(body.args_begin(), body.args_end());
  SmallVector<Operation *> prelude;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (op.getNumResults() != 1 || !op.getResult(0).getType().isIntOrIndex() ||
        !isMemoryEffectFree(&op) ||
        !llvm::all_of(op.getOperands(), [&](Value value) { return hoisted.contains(value); }))
      continue;
    if (op.getNumOperands() <= 2) {
      auto operand = [&](unsigned index) {
        return index < op.getNumOperands() ? op.getOperand(index) : Value();
      };
      Key key(op.getName(), op.getAttrDictionary(), operand(0), operand(1));
      if (auto [entry, isNew] = known.try_emplace(key, op.getResult(0)); !isNew) {
        op.getResult(0).replaceAllUsesWith(entry->second);
        op.erase();
        continue;
      }
    }
    hoisted.insert(op.getResult(0));
    prelude.push_back(&op);
  }
  for (Operation *op : llvm::reverse(prelude))
    op->moveBefore(&body.front());
  return prelude.empty() ? &body.front() : prelude.back()->getNextNode();
}

void moveResultsToArguments(func::FuncOp function, Emitter &builder) {
  Block &body = function.front();
  for (Value result : body.getTerminator()->getOperands()) {
    Value argument = body.addArgument(result.getType(), result.getLoc());
    auto alloc = rootBuffer(result).getDefiningOp<memref::AllocOp>();
    builder.setInsertionPoint(alloc);
    SmallVector<Index, 4> sizes = sizesOf(builder, alloc);
    auto mixed = [&](ArrayRef<Index> indices) {
      return llvm::map_to_vector(indices, [&](Index index) { return index.mixed(builder); });
    };
    if (argument.getType() != alloc.getType())
      argument = memref::ReinterpretCastOp::create(builder, alloc.getType(), argument,
                                                   builder.getIndexAttr(0), mixed(sizes),
                                                   mixed(rowMajorStrides(sizes)));
    alloc.replaceAllUsesWith(argument);
    alloc.erase();
  }
  body.getTerminator()->setOperands({});
  SmallVector<DictionaryAttr> attributes;
  function.getAllArgAttrs(attributes);
  attributes.resize(body.getNumArguments());
  function.removeResAttrsAttr();
  function.setFunctionType(builder.getFunctionType(body.getArgumentTypes(), {}));
  function.setAllArgAttrs(attributes);
}

/// Space for buffers whose sizes have the same dynamic factors.
struct Slot {
  SmallVector<Value> factors;
  int64_t bytesPerUnit = 0;
  /// The last op that uses its latest buffer.
  Operation *busyUntil = nullptr;
  SmallVector<memref::AllocOp> buffers;
};

Slot slotFor(memref::AllocOp alloc) {
  Slot slot{llvm::to_vector(alloc.getDynamicSizes()), bytesOf(alloc.getType().getElementType())};
  for (int64_t size : alloc.getType().getShape())
    if (ShapedType::isStatic(size))
      slot.bytesPerUnit *= size;
  slot.buffers.push_back(alloc);
  return slot;
}

/// Slots laid end to end.
class Layout {
public:
  /// The arithmetic goes where `builder` points.
  Layout(Emitter &builder, ArrayRef<Slot> slots) {
    for (const Slot &slot : slots) {
      for (memref::AllocOp alloc : slot.buffers)
        offsets.emplace_back(alloc, size);
      Index bytes = slot.bytesPerUnit;
      for (Value factor : slot.factors)
        bytes = bytes * Index(builder, factor);
      size = size + roundUp(bytes, abi::alignment);
    }
  }

  Index bytes() const { return size; }

  void placeIn(Emitter &builder, Value memory) const {
    OpBuilder::InsertionGuard guard(builder);
    for (auto [alloc, offset] : offsets) {
      builder.setInsertionPoint(alloc);
      alloc.replaceAllUsesWith(memref::ViewOp::create(builder, alloc.getType(), memory,
                                                      offset.value(builder),
                                                      alloc.getDynamicSizes())
                                   .getResult());
      alloc.erase();
    }
  }

private:
  SmallVector<std::pair<memref::AllocOp, Index>> offsets;
  Index size = 0;
};

struct Lifetime {
  Operation *first = nullptr;
  Operation *last = nullptr;
};

Lifetime lifetimeOf(memref::AllocOp alloc) {
  Lifetime life;
  forEachUse(alloc, [&](OpOperand &use) {
    Operation *user = alloc->getBlock()->findAncestorOpInBlock(*use.getOwner());
    if (!life.first || user->isBeforeInBlock(life.first))
      life.first = user;
    if (!life.last || life.last->isBeforeInBlock(user))
      life.last = user;
  });
  return life.first ? life : Lifetime{alloc, alloc};
}

/// Takes the free slot that is closest in size, if any. Returns whether it did.
bool reuseSlot(SmallVectorImpl<Slot> &slots, const Slot &wanted, Lifetime life) {
  Slot *best = nullptr;
  auto misfit = [&](const Slot &slot) { return std::abs(slot.bytesPerUnit - wanted.bytesPerUnit); };
  for (Slot &slot : slots)
    if (slot.factors == wanted.factors && slot.busyUntil->isBeforeInBlock(life.first) &&
        (!best || misfit(slot) < misfit(*best)))
      best = &slot;
  if (!best)
    return false;
  best->bytesPerUnit = std::max(best->bytesPerUnit, wanted.bytesPerUnit);
  best->busyUntil = life.last;
  best->buffers.append(wanted.buffers);
  return true;
}

struct PlanMemory : impl::PlanMemoryPassBase<PlanMemory> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    Block &body = function.front();
    DenseSet<Value> returned;
    for (Value result : body.getTerminator()->getOperands()) {
      Value root = rootBuffer(result);
      if (!root.getDefiningOp<memref::AllocOp>() || !returned.insert(root).second) {
        function.emitOpError("must return buffers that it allocates, each once");
        return signalPassFailure();
      }
    }
    Emitter builder(function.getLoc(), &getContext());
    moveResultsToArguments(function, builder);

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
      Slot slot = slotFor(alloc);
      slot.busyUntil = life.last;
      if (auto writer = dyn_cast<LaunchOp>(life.first); writer && writer.getOnce())
        persistent.push_back(slot);
      else if (reuseSlot(arena, slot, life))
        ++numReused;
      else
        arena.push_back(slot);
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
