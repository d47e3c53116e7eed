// Merges groups of primitives greedily, the merges that save the most memory traffic first. Nest.h
// has the rule that says which groups can run as one kernel.
//
// Expects: simplified and widened primitives.
// Ensures: every computation is in one fusion, and each result has a buffer of its own.
// Skips:   reshapes, concatenations and checks, which stay between the fusions.

#include "lowering/Passes.h"

#include "dialect/Elements.h"
#include "dialect/Structure.h"
#include "lowering/DeadOps.h"
#include "lowering/Explain.h"
#include "lowering/fusion/GroupGraph.h"
#include "lowering/fusion/Nest.h"
#include "lowering/fusion/Prepare.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

#include <map>

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_FUSEPASS
#include "lowering/Passes.h.inc"

namespace {

/// Bounds the cost of analysing a merge, and of compiling a kernel.
constexpr size_t maxOpsPerFusion = 128;
/// Bounds the merges that are tried among the readers of one tensor.
constexpr size_t maxSiblingsTried = 8;

bool hasContraction(const Group &group) {
  return llvm::any_of(group.ops, llvm::IsaPred<ContractOp>);
}

/// Such a conversion stays with its product, which then reads half the bytes and, on a GPU, can use
/// tensor cores.
bool widensForContraction(Operation *op) {
  auto map = dyn_cast<MapOp>(op);
  return map && map.getFn() == Fn::convert &&
         is16BitFloat(getElementTypeOrSelf(map.getInputs()[0])) &&
         llvm::all_of(readersOf(map), llvm::IsaPred<ContractOp>);
}

bool belongsToContraction(Operation *op) { return isa<ContractOp>(op) || widensForContraction(op); }

class Merger {
public:
  Merger(Block &block, GroupGraph &graph) : graph(graph) {
    for (Operation &op : block)
      if (isComputation(&op))
        computations.push_back(&op);
  }

  void run() {
    mergeSoleConsumers();
    Candidates candidates;
    addEdges(candidates, /*intoContractions=*/false);
    addSiblings(candidates);
    tryEach(candidates);
    // A row kernel's late stage may fit only now that its early one has joined.
    tryEach(candidates);
    // Last, since a prologue runs more than once where an epilogue would have run once.
    candidates.clear();
    addEdges(candidates, /*intoContractions=*/true);
    tryEach(candidates);
  }

  /// Empty if the groups may merge.
  static Refusal whyNotMerge(Group &first, Group &second) {
    if (!isComputation(first.ops.front()) || !isComputation(second.ops.front()))
      return "a reshape or a concatenation needs its operand in memory";
    if (GroupGraph::haveGroupBetween(first, second))
      return "another kernel must run between them";
    if (first.ops.size() + second.ops.size() > maxOpsPerFusion)
      return "the kernel would be too long";
    auto analysis = analyzeNest(GroupGraph::opsOf(first, second));
    const Refusal *refusal = std::get_if<Refusal>(&analysis);
    return refusal ? *refusal : Refusal();
  }

private:
  struct Candidate {
    Operation *first, *second;
    bool areSiblings;
  };

  /// By the elements whose trip through memory they save, so that a merge of scalars cannot put a
  /// kernel between two that are large.
  using Candidates = std::multimap<double, Candidate, std::greater<>>;

  void tryEach(const Candidates &candidates) {
    for (auto [first, second, areSiblings] : llvm::make_second_range(candidates))
      if (!areSiblings ||
          !(hasContraction(*graph.groupOf(first)) || hasContraction(*graph.groupOf(second))))
        tryMerge(first, second);
  }

  void tryMerge(Operation *a, Operation *b) {
    Group *first = graph.groupOf(a), *second = graph.groupOf(b);
    if (first && second && first != second && whyNotMerge(*first, *second).empty())
      graph.merge(*first, *second);
  }

  /// A map that only one group reads is never stored. Going backwards keeps, say, a relu's mask
  /// with the gradient that needs it and not with the activation that it comes from.
  void mergeSoleConsumers() {
    for (Operation *op : llvm::reverse(computations)) {
      SmallVector<Operation *> readers = readersOf(op->getResult(0));
      auto groups = llvm::map_range(readers, [&](Operation *each) { return graph.groupOf(each); });
      if (isa<MapOp, LoadOp>(op) && !readers.empty() && llvm::all_equal(groups) &&
          (widensForContraction(op) || llvm::none_of(readers, belongsToContraction)))
        tryMerge(op, readers.front());
    }
  }

  void addEdges(Candidates &candidates, bool intoContractions) const {
    for (Operation *op : computations)
      if (belongsToContraction(op) == intoContractions)
        for (Value tensor : llvm::map_range(op->getOperands(), viewedTensor))
          if (isComputation(tensor.getDefiningOp()))
            candidates.insert(
                {typicalVolume(shapeOf(tensor)), {tensor.getDefiningOp(), op, false}});
  }

  /// Ops that each sweep the whole of one tensor can share the sweep.
  void addSiblings(Candidates &candidates) const {
    DenseMap<Value, SmallVector<Operation *>> sweepers;
    for (Operation *op : computations) {
      for (OpOperand &operand : op->getOpOperands()) {
        Value tensor = viewedTensor(operand.get());
        if (!isReadInStep(operand) || isFree(tensor.getDefiningOp()) ||
            product(shapeOf(tensor)) != product(loopShape(op)))
          continue;
        for (Operation *earlier : ArrayRef(sweepers[tensor]).take_back(maxSiblingsTried))
          candidates.insert({typicalVolume(shapeOf(tensor)), {earlier, op, true}});
        sweepers[tensor].push_back(op);
      }
    }
  }

  GroupGraph &graph;
  SmallVector<Operation *> computations;
};

ArrayAttr explainRefusals(Group &group) {
  Builder builder(group.ops.front()->getContext());
  SmallVector<Attribute> refusals;
  for (Group *producer : group.producers) {
    Refusal refusal = Merger::whyNotMerge(*producer, group);
    refusals.push_back(builder.getStrArrayAttr(
        {sourceName(producer->ops.back()), refusal.empty() ? "fusion is turned off" : refusal}));
  }
  return builder.getArrayAttr(refusals);
}

/// Rebuilds a block at its end, group by group.
class Outliner {
public:
  Outliner(Block &block, const GroupGraph &graph)
      : builder(OpBuilder::atBlockTerminator(&block)), graph(graph) {}

  void move(Operation *op) { builder.clone(*op, outside); }

  FusionOp outline(const Group &group) {
    SmallVector<Value> results;
    llvm::SetVector<Location> locations;
    for (Operation *op : group.ops) {
      locations.insert(op->getLoc());
      auto isOutside = [&](Operation *reader) { return graph.groupOf(reader) != &group; };
      if (llvm::any_of(readersOf(op->getResult(0)), isOutside))
        results.push_back(op->getResult(0));
    }
    auto fusion = FusionOp::create(builder, builder.getFusedLoc(locations.getArrayRef()),
                                   ValueRange(results).getTypes(), ArrayAttr());
    OpBuilder::InsertionGuard guard(builder);
    builder.createBlock(&fusion.getRegion());
    IRMapping inside;
    for (Operation *op : group.ops)
      cloneWithFreeOperands(op, inside);
    YieldOp::create(builder, fusion.getLoc(), llvm::map_to_vector(results, [&](Value value) {
                      return inside.lookup(value);
                    }));
    outside.map(results, fusion.getResults());
    return fusion;
  }

  Value replacementOf(Value value) const { return outside.lookupOrDefault(value); }

private:
  void cloneWithFreeOperands(Operation *op, IRMapping &inside) {
    for (Value operand : op->getOperands()) {
      if (inside.contains(operand))
        continue;
      if (isFree(operand.getDefiningOp()))
        cloneWithFreeOperands(operand.getDefiningOp(), inside);
      else
        inside.map(operand, replacementOf(operand));
    }
    builder.clone(*op, inside);
  }

  OpBuilder builder;
  const GroupGraph &graph;
  IRMapping outside;
};

struct Fuse : impl::FusePassBase<Fuse> {
  using FusePassBase::FusePassBase;

  void runOnOperation() override {
    Block &block = getOperation().front();
    if (merge)
      repeatCheapProducers(block);
    insertCopies(block);
    eraseDeadOps(getOperation());

    GroupGraph graph(block);
    if (merge)
      Merger(block, graph).run();
    SmallVector<Group *> schedule = graph.schedule();
    DenseMap<Group *, ArrayAttr> refusals;
    if (explain)
      for (Group *group : schedule)
        refusals[group] = explainRefusals(*group);

    auto originals = llvm::to_vector(llvm::make_pointer_range(block.without_terminator()));
    Outliner outliner(block, graph);
    for (Group *group : schedule) {
      if (!isComputation(group->ops.front())) {
        outliner.move(group->ops.front());
        continue;
      }
      outliner.outline(*group).setRefusalsAttr(refusals.lookup(group));
      ++numFusions;
    }
    for (OpOperand &result : block.getTerminator()->getOpOperands())
      result.set(outliner.replacementOf(result.get()));
    for (Operation *op : llvm::reverse(originals))
      op->erase();
  }
};

} // namespace
} // namespace sdfuse::sd
