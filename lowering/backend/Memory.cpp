#include "lowering/backend/Memory.h"

#include "lowering/Abi.h"
#include "lowering/linalg/Buffers.h"

using namespace mlir;

namespace sdfuse::sd {

LogicalResult moveResultsToArguments(func::FuncOp function, Emitter &builder) {
  Block &body = function.front();
  DenseSet<Value> returned;
  for (Value root : llvm::map_range(body.getTerminator()->getOperands(), rootBuffer))
    if (!root.getDefiningOp<memref::AllocOp>() || !returned.insert(root).second)
      return function.emitOpError("must return buffers that it allocates, each once");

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
  return success();
}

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

Slot slotFor(memref::AllocOp alloc) {
  Slot slot{llvm::to_vector(alloc.getDynamicSizes()), bytesOf(alloc.getType().getElementType())};
  for (int64_t size : alloc.getType().getShape())
    if (ShapedType::isStatic(size))
      slot.bytesPerUnit *= size;
  slot.buffers.push_back(alloc);
  return slot;
}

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

bool assignSlot(SmallVectorImpl<Slot> &slots, memref::AllocOp alloc, Lifetime life) {
  Slot wanted = slotFor(alloc);
  wanted.busyUntil = life.last;
  Slot *best = nullptr;
  auto misfit = [&](const Slot &slot) { return std::abs(slot.bytesPerUnit - wanted.bytesPerUnit); };
  for (Slot &slot : slots)
    if (slot.factors == wanted.factors && slot.busyUntil->isBeforeInBlock(life.first) &&
        (!best || misfit(slot) < misfit(*best)))
      best = &slot;
  if (!best) {
    slots.push_back(wanted);
    return false;
  }
  best->bytesPerUnit = std::max(best->bytesPerUnit, wanted.bytesPerUnit);
  best->busyUntil = life.last;
  best->buffers.append(wanted.buffers);
  return true;
}

Layout::Layout(Emitter &builder, ArrayRef<Slot> slots) {
  for (const Slot &slot : slots) {
    for (memref::AllocOp alloc : slot.buffers)
      offsets.emplace_back(alloc, size);
    Index bytes = slot.bytesPerUnit;
    for (Value factor : slot.factors)
      bytes = bytes * Index(builder, factor);
    size = size + roundUp(bytes, abi::alignment);
  }
}

void Layout::placeIn(Emitter &builder, Value memory) const {
  OpBuilder::InsertionGuard guard(builder);
  for (auto [alloc, offset] : offsets) {
    builder.setInsertionPoint(alloc);
    Value view = memref::ViewOp::create(builder, alloc.getType(), memory, offset.value(builder),
                                        alloc.getDynamicSizes());
    alloc.replaceAllUsesWith(view);
    alloc.erase();
  }
}

} // namespace sdfuse::sd
