#include "lowering/fusion/Nest.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace sdfuse::sd {
namespace {

/// A longer row does not stay in a core's cache between stages.
constexpr int64_t longestFusedRow = 65536;
/// A product's tile spans this many columns at no loss of speed.
constexpr int64_t longestRowOfProduct = 128;
/// A product with a result this small and a sum this long has too few tiles unless the sum is
/// tiled.
constexpr double largestDeepResult = 8192, shortestDeepSum = 2048;
/// A sum over the rows of both operands is tiled sooner, since each core then reads the rows that
/// it wrote: from this many rows, and with up to this many elements of the result for each.
constexpr double fewestDeepRows = 256, resultsPerDeepRow = 64, largestResultOfRows = 1 << 17;
/// With fewer rows of unknown length, the cores would sit idle.
constexpr int64_t fewestDynamicRows = 8;

bool isDeepProduct(ContractOp product) {
  double result = typicalVolume(shapeOf(product.getType()));
  bool sumsRows = llvm::all_of(product->getOpOperands(), [&](OpOperand &operand) {
    LoopList loops = readAccess(operand).longLoops();
    return !loops.empty() && loops.front() >= product.getType().getRank();
  });
  double sum = typicalVolume(product.getLoopShape()) / result;
  if (sumsRows)
    return sum >= fewestDeepRows &&
           result <= std::min(resultsPerDeepRow * sum, largestResultOfRows);
  return result <= largestDeepResult && sum >= shortestDeepSum;
}

/// Partitions the members' own loops into the kernel's.
class LoopUnion {
public:
  explicit LoopUnion(ArrayRef<Member> members) {
    for (const Member &member : members)
      starts.push_back(starts.back() + member.loops.size());
    classes.grow(starts.back());
  }

  unsigned classOf(size_t member, int64_t loop) const {
    return classes.findLeader(starts[member] + loop);
  }

  /// Ties the loops with which two members visit one tensor. Does nothing, and fails, if that would
  /// tie two loops of any one member, as in `x + transpose(x)`.
  bool tie(size_t first, ArrayRef<int64_t> firstLoops, size_t second,
           ArrayRef<int64_t> secondLoops) {
    std::optional<llvm::IntEqClasses> before;
    for (auto [a, b] : llvm::zip_equal(firstLoops, secondLoops)) {
      if (a == noLoop || classOf(first, a) == classOf(second, b))
        continue;
      if (!before)
        before = classes;
      classes.join(starts[first] + a, starts[second] + b);
    }
    if (!before || keepsLoopsApart())
      return true;
    classes = *before;
    return false;
  }

private:
  bool keepsLoopsApart() const {
    for (auto [begin, end] : llvm::zip(starts, llvm::drop_begin(starts)))
      for (unsigned loop : llvm::seq(begin, end))
        for (unsigned other : llvm::seq(begin, loop))
          if (classes.findLeader(loop) == classes.findLeader(other))
            return false;
    return true;
  }

  SmallVector<unsigned> starts = {0};
  llvm::IntEqClasses classes;
};

class NestAnalysis {
public:
  explicit NestAnalysis(ArrayRef<Operation *> ops) {
    for (Operation *op : ops) {
      shapes.push_back(loopShape(op));
      nest.positions[op] = nest.members.size();
      nest.members.push_back({op, LoopList(shapes.back().size(), noLoop)});
    }
  }

  std::variant<Nest, Refusal> run() {
    for (auto step : {&NestAnalysis::checkKinds, &NestAnalysis::findLoops,
                      &NestAnalysis::findPrologue, &NestAnalysis::findSharedLoops})
      if (Refusal refusal = (this->*step)(); !refusal.empty())
        return refusal;
    return std::move(nest);
  }

private:
  Refusal checkKinds() {
    auto count = [&](auto isKind) {
      return llvm::count_if(nest.members, [&](const Member &member) { return isKind(member.op); });
    };
    if (count(llvm::IsaPred<ContractOp>) > 1)
      return "a kernel holds only one matrix product";
    if (count(llvm::IsaPred<SpreadOp, ScanOp>) > 0 && nest.members.size() > 1)
      return "one of them accumulates in memory";
    return {};
  }

  Refusal findLoops() {
    LoopUnion loops(nest.members);
    llvm::MapVector<Value, SmallVector<std::pair<size_t, LoopList>, 2>> readers;
    for (auto [index, member] : llvm::enumerate(nest.members)) {
      for (OpOperand &operand : member.op->getOpOperands()) {
        const Member *producer = nest.producerOf(viewedTensor(operand.get()));
        if (!isReadInStep(operand)) {
          if (producer)
            return "the consumer reads at positions that other tiles compute";
          continue;
        }
        Access access = readAccess(operand);
        if (!producer) {
          if (!isFree(access.tensor.getDefiningOp()))
            readers[access.tensor].emplace_back(index, access.loops);
        } else if (!loops.tie(nest.positions[producer->op], writeAccess(producer->op).loops, index,
                              access.loops)) {
          return "one value would be needed at two positions at once";
        }
      }
    }
    // Reading a common input in step is a gain where it works, and no harm where it does not.
    for (auto &[tensor, accesses] : readers)
      for (auto &[reader, accessLoops] : llvm::drop_begin(accesses))
        loops.tie(accesses[0].first, accesses[0].second, reader, accessLoops);
    return numberLoops(loops);
  }

  Refusal numberLoops(const LoopUnion &loops) {
    auto order = llvm::to_vector(llvm::seq(nest.members.size()));
    auto weight = [&](size_t index) {
      return std::pair(isa<ContractOp>(nest.members[index].op), typicalVolume(shapes[index]));
    };
    largest = *llvm::max_element(order, [&](size_t a, size_t b) { return weight(a) < weight(b); });
    std::swap(order[0], order[largest]);

    DenseMap<unsigned, int64_t> numbers;
    for (size_t index : order) {
      for (auto [loop, extent] : llvm::enumerate(shapes[index])) {
        if (extent == 1)
          continue;
        auto [entry, isNew] = numbers.try_emplace(loops.classOf(index, loop), numbers.size());
        if (isNew)
          nest.extents.push_back(extent);
        nest.members[index].loops[loop] = entry->second;
      }
    }
    if (nest.extents.size() > LoopSet().size())
      return "the kernel would have too many loops";
    for (Member &member : nest.members)
      member.reduced = member.loopSet() & ~parallelLoops(member);
    return {};
  }

  /// The loops whose iterations write different elements.
  static LoopSet parallelLoops(const Member &member) {
    if (auto spread = dyn_cast<SpreadOp>(member.op)) {
      LoopSet loops;
      for (AffineExpr expr : spread.getPosition().getResults())
        if (auto dim = dyn_cast<AffineDimExpr>(expr);
            dim && dim.getPosition() < member.loops.size())
          loops |= toSet(member.loops[dim.getPosition()]);
      return loops;
    }
    if (auto scan = dyn_cast<ScanOp>(member.op))
      return member.loopSet() & ~toSet(member.loops[scan.getAxis()]);
    return toSet(member.write().loops);
  }

  /// Marks all that the contraction depends on. Those members run again for each tile that packs
  /// their operand, so nothing else may need them.
  Refusal findPrologue() {
    for (Member &member : llvm::reverse(nest.members)) {
      bool isContraction = isa<ContractOp>(member.op);
      if (!isContraction && !member.isPrologue)
        continue;
      if (member.isPrologue &&
          (member.reduced.any() || !onlyFeedsContraction(member.op->getResult(0))))
        return "the product's operand is also needed whole";
      for (OpOperand &operand : member.op->getOpOperands()) {
        const Member *producer = nest.producerOf(viewedTensor(operand.get()));
        if (!producer)
          continue;
        if (member.isPrologue && producer->loopSet() != member.loopSet())
          return "a broadcast would repeat the producer's work";
        nest.members[nest.positions[producer->op]].isPrologue = true;
      }
    }
    return {};
  }

  bool onlyFeedsContraction(Value value) const {
    return llvm::all_of(readersOf(value), [&](Operation *user) {
      auto position = nest.positions.find(user);
      return position != nest.positions.end() &&
             (isa<ContractOp>(user) || nest.members[position->second].isPrologue);
    });
  }

  Refusal findSharedLoops() {
    const Member &main = nest.members[largest];
    bool hasContraction = isa<ContractOp>(main.op);
    // What may be tiled if every member has those loops.
    LoopSet allowed = main.loopSet();
    bool isDeep = hasContraction && isDeepProduct(cast<ContractOp>(main.op));
    if (isa<ContractOp, SpreadOp, ScanOp>(main.op) && !isDeep)
      allowed &= ~main.reduced;
    const LoopSet outputLoops = allowed;
    LoopSet common = allowed;
    bool consumesReduction = false;
    for (const Member &member : nest.members) {
      if (member.isPrologue)
        continue;
      common &= member.loopSet();
      if (isDeep && &member != &main)
        return "the product's long sum is finished only after the last tile";
      if (hasContraction && &member != &main && (member.loopSet() & ~outputLoops).any())
        return "the consumer has loops that the product's result lacks";
      for (Value operand : member.op->getOperands()) {
        const Member *producer = nest.producerOf(viewedTensor(operand));
        if (producer && isa<ReduceOp>(producer->op)) {
          allowed &= producer->loopSet() & ~producer->reduced;
          consumesReduction = true;
        }
      }
    }
    nest.shared = allowed;
    if ((allowed & ~common).any())
      return "a broadcast would repeat the producer's work";
    return consumesReduction ? checkRows(outputLoops & ~allowed, hasContraction) : Refusal();
  }

  static LoopSet batchLoops(const Member &product) {
    return toSet(product.read(product.op->getOpOperand(0)).loops) &
           toSet(product.read(product.op->getOpOperand(1)).loops);
  }

  /// A reduction's consumer joins it only where a tile holds whole rows and there are enough tiles.
  Refusal checkRows(LoopSet rowLoops, bool hasContraction) const {
    if (!nest.shared.test(0))
      return "the reduction is finished only after the last tile";
    Extent row = nest.volume(rowLoops);
    if (hasContraction && (row.sizeOr(longestRowOfProduct + 1) > longestRowOfProduct ||
                           (rowLoops & batchLoops(nest.members[largest])).any()))
      return "a tile of the product does not hold whole rows";
    if (row.sizeOr(0) > longestFusedRow)
      return "a row does not fit in the cache";
    if (!row.isStatic() && nest.volume(nest.shared).sizeOr(fewestDynamicRows) < fewestDynamicRows)
      return "there are too few rows to share among the cores";
    return {};
  }

  Nest nest;
  SmallVector<Shape> shapes;
  size_t largest = 0;
};

} // namespace

LoopSet toSet(ArrayRef<int64_t> loops) {
  LoopSet set;
  for (int64_t loop : loops)
    if (loop != noLoop)
      set.set(loop);
  return set;
}

LoopList toList(LoopSet loops) {
  return llvm::filter_to_vector<4>(llvm::seq(std::ssize(loops)),
                                   [&](int64_t loop) { return loops[loop]; });
}

Access Member::inKernel(Access access) const {
  for (int64_t &loop : access.loops)
    if (loop != noLoop)
      loop = loops[loop];
  return access;
}

const Member *Nest::producerOf(Value tensor) const {
  auto position = positions.find(tensor.getDefiningOp());
  return position == positions.end() ? nullptr : &members[position->second];
}

const Member *Nest::contraction() const {
  const auto *found = llvm::find_if(members, [](const Member &m) { return isa<ContractOp>(m.op); });
  return found == members.end() ? nullptr : found;
}

Extent Nest::volume(LoopSet loops) const {
  Extent volume = 1;
  for (auto [loop, extent] : llvm::enumerate(extents))
    if (loops.test(loop))
      volume = volume * extent;
  return volume;
}

std::variant<Nest, Refusal> analyzeNest(ArrayRef<Operation *> ops) {
  return NestAnalysis(ops).run();
}

} // namespace sdfuse::sd
