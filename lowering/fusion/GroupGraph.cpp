#include "lowering/fusion/GroupGraph.h"

#include "lowering/primitives/Loops.h"

#include <queue>

using namespace mlir;

namespace sdfuse::sd {

using Neighbours = llvm::SmallSetVector<Group *, 4> Group::*;

/// The groups ranked between `from` and `to` that `from` reaches. No other can be on a path between
/// the two, which keeps the search local (Pearce and Kelly's dynamic topological order).
static SmallVector<Group *> reachedBetween(Group &from, Group &to, Neighbours neighbours) {
  auto [low, high] = std::minmax(from.rank, to.rank);
  llvm::SetVector<Group *> reached;
  reached.insert(&from);
  for (size_t next = 0; next < reached.size(); ++next)
    for (Group *neighbour : reached[next]->*neighbours)
      if (neighbour->rank > low && neighbour->rank < high)
        reached.insert(neighbour);
  return llvm::to_vector(llvm::drop_begin(reached));
}

static std::pair<Group *, Group *> inOrder(Group &first, Group &second) {
  return first.rank < second.rank ? std::pair(&first, &second) : std::pair(&second, &first);
}

GroupGraph::GroupGraph(Block &block) {
  for (Operation &op : block.without_terminator()) {
    if (isFree(&op))
      continue;
    Group &group = groups.emplace_back(Group{{&op}, {}, {}, static_cast<unsigned>(groups.size())});
    groupsByOp[&op] = &group;
    for (Value operand : op.getOperands()) {
      if (Group *producer = groupOf(viewedTensor(operand).getDefiningOp())) {
        group.producers.insert(producer);
        producer->consumers.insert(&group);
      }
    }
  }
}

bool GroupGraph::haveGroupBetween(Group &first, Group &second) {
  auto [early, late] = inOrder(first, second);
  return llvm::any_of(reachedBetween(*early, *late, &Group::consumers),
                      [&](Group *group) { return group->consumers.contains(late); });
}

SmallVector<Operation *> GroupGraph::opsOf(const Group &first, const Group &second) {
  SmallVector<Operation *> ops;
  std::ranges::merge(first.ops, second.ops, std::back_inserter(ops), &Operation::isBeforeInBlock);
  return ops;
}

void GroupGraph::merge(Group &first, Group &second) {
  auto [early, late] = inOrder(first, second);

  // The groups involved trade ranks: what `late` needs goes first, and what needs `early` last.
  SmallVector<Group *> before = reachedBetween(*late, *early, &Group::producers);
  SmallVector<Group *> after = reachedBetween(*early, *late, &Group::consumers);
  std::ranges::sort(before, {}, &Group::rank);
  std::ranges::sort(after, {}, &Group::rank);
  before.append({early, late});
  before.append(after);
  auto ranks = llvm::map_to_vector(before, [](Group *group) { return group->rank; });
  llvm::sort(ranks);
  for (auto [group, rank] : llvm::zip_equal(before, ranks))
    group->rank = rank;

  late->ops = opsOf(*early, *late);
  for (Operation *op : early->ops)
    groupsByOp[op] = late;
  auto redirect = [&](Neighbours outward, Neighbours back) {
    for (Group *neighbour : early->*outward) {
      (neighbour->*back).remove(early);
      if (neighbour != late) {
        (neighbour->*back).insert(late);
        (late->*outward).insert(neighbour);
      }
    }
  };
  redirect(&Group::producers, &Group::consumers);
  redirect(&Group::consumers, &Group::producers);
  *early = Group();
}

SmallVector<Group *> GroupGraph::schedule() {
  auto endsLater = [](Group *a, Group *b) { return b->ops.back()->isBeforeInBlock(a->ops.back()); };
  std::priority_queue<Group *, std::vector<Group *>, decltype(endsLater)> ready(endsLater);
  DenseMap<Group *, size_t> finishedProducers;
  for (Group &group : groups)
    if (!group.ops.empty() && group.producers.empty())
      ready.push(&group);
  SmallVector<Group *> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (Group *consumer : order.back()->consumers)
      if (++finishedProducers[consumer] == consumer->producers.size())
        ready.push(consumer);
  }
  return order;
}

} // namespace sdfuse::sd
