#include "lowering/linalg/Stages.h"

#include <map>

using namespace mlir;

namespace sdfuse::sd {

/// The loops whose index is a value in some member, and not only a position in a tensor.
static LoopSet countedLoops(const Nest &nest) {
  LoopSet counted;
  for (const Member &member : nest.members) {
    if (isa<LoadOp, SpreadOp, ScanOp>(member.op))
      counted |= member.loopSet();
    for (OpOperand &operand : member.op->getOpOperands())
      if (viewedTensor(operand.get()).getDefiningOp<IotaOp>())
        counted |= toSet(member.read(operand).loops);
  }
  return counted;
}

void collapseLoops(Nest &nest, ArrayRef<Value> results) {
  LoopSet counted = countedLoops(nest);
  SmallVector<LoopList> layouts;
  SmallVector<LoopSet> sets = {nest.shared};
  for (const Member &member : nest.members) {
    sets.append({member.loopSet(), member.reduced});
    for (OpOperand &operand : member.op->getOpOperands())
      if (isReadInStep(operand) && !nest.producerOf(viewedTensor(operand.get())))
        layouts.push_back(member.read(operand).longLoops());
    if (llvm::is_contained(results, member.op->getResult(0)) && !isa<SpreadOp>(member.op))
      layouts.push_back(member.write().longLoops());
  }

  auto mayMerge = [&](int64_t outer, int64_t inner) {
    auto areNeighbours = [&](ArrayRef<int64_t> layout) {
      const int64_t *first = llvm::find(layout, outer), *second = llvm::find(layout, inner);
      return first == layout.end() ? second == first
                                   : second == first + 1 && second != layout.end();
    };
    return !counted[outer] && !counted[inner] && llvm::all_of(layouts, areNeighbours) &&
           llvm::all_of(sets, [&](LoopSet set) { return set[outer] == set[inner]; });
  };
  for (LoopList &candidates : layouts) {
    for (size_t axis = candidates.size(); axis-- > 1;) {
      int64_t outer = candidates[axis - 1], inner = candidates[axis];
      if (!mayMerge(outer, inner))
        continue;
      nest.extents[outer] = nest.extents[outer] * nest.extents[inner];
      nest.shared.reset(inner);
      for (LoopList &layout : layouts)
        llvm::erase(layout, inner);
      for (Member &member : nest.members) {
        llvm::replace(member.loops, inner, noLoop);
        member.reduced.reset(inner);
      }
    }
  }
}

/// Whether computing `member` again costs no more than storing and loading it: it is at most
/// `budget` plain instructions on one tensor that is in memory anyway.
static bool isWorthRecomputing(const Nest &nest, const Member &member, int budget = 2) {
  auto map = dyn_cast<MapOp>(member.op);
  if (!map || budget == 0 || isSlow(map.getFn()))
    return false;
  int fullOperands = 0;
  for (OpOperand &operand : map->getOpOperands()) {
    Access access = member.read(operand);
    if (toSet(access.loops) != member.loopSet())
      continue;
    const Member *producer = nest.producerOf(access.tensor);
    if (++fullOperands > 1 || (producer && !isWorthRecomputing(nest, *producer, budget - 1)))
      return false;
  }
  // A member on rows alone is computed for many rows at once, but only in its own stage.
  return member.loopSet() != nest.shared;
}

SmallVector<KernelStage> planStages(const Nest &nest, ArrayRef<Value> results) {
  auto gap = [](const Member &producer, const Member &consumer) {
    bool finishesLate = isa<ReduceOp, ContractOp>(producer.op);
    return finishesLate || producer.loopSet() != consumer.loopSet() ? 1 : 0;
  };
  DenseMap<const Member *, int> depth;
  DenseMap<const Member *, SmallVector<const Member *, 2>> consumers;
  for (const Member &member : nest.members) {
    int earliest = 0;
    for (Value operand : member.op->getOperands()) {
      const Member *producer = nest.producerOf(viewedTensor(operand));
      if (!producer || producer->isPrologue)
        continue;
      consumers[producer].push_back(&member);
      earliest = std::max(earliest, depth[producer] + gap(*producer, member));
    }
    depth[&member] = earliest;
  }
  // A map waits for its first consumer, so that its value stays in a register.
  for (const Member &member : llvm::reverse(nest.members)) {
    if (isa<ReduceOp, ContractOp>(member.op) || consumers[&member].empty())
      continue;
    int latest = std::numeric_limits<int>::max();
    for (const Member *consumer : consumers[&member])
      latest = std::min(latest, depth[consumer] - gap(member, *consumer));
    depth[&member] = latest;
  }

  auto stageOf = [&](const Member *member) {
    return std::pair(depth[member], member->loopSet().to_ullong());
  };
  std::map<std::pair<int, uint64_t>, KernelStage> stages;
  for (const Member &member : nest.members) {
    bool isResult = llvm::is_contained(results, member.op->getResult(0));
    bool leavesStage = llvm::any_of(consumers[&member], [&](const Member *consumer) {
      return stageOf(consumer) != stageOf(&member);
    });
    if (!isResult && (!leavesStage || isWorthRecomputing(nest, member)))
      continue;
    KernelStage &stage = stages[stageOf(&member)];
    stage.loops = member.loopSet();
    stage.outputs.push_back(&member);
  }
  return llvm::to_vector(llvm::make_second_range(stages));
}

} // namespace sdfuse::sd
