#include "lowering/Explain.h"

#include "dialect/Structure.h"
#include "lowering/fusion/Nest.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace sdfuse::sd {

bool isSummarized(Operation *op) { return isa<FusionOp, JoinOp>(op); }

StringRef sourceName(Operation *op) {
  auto name = op->getLoc()->findInstanceOf<NameLoc>();
  return name ? name.getName().getValue() : op->getName().getStringRef();
}

static std::string primitiveName(Operation *op) {
  if (auto map = dyn_cast<MapOp>(op))
    return stringifyFn(map.getFn()).str();
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return ("reduce " + stringifyCombiner(reduce.getCombiner())).str();
  return op->getName().stripDialect().str();
}

static StringRef kindOf(ArrayRef<Operation *> ops) {
  if (isa<JoinOp>(ops.front()))
    return "concatenation";
  if (isa<SpreadOp, ScanOp>(ops.front()))
    return isa<ScanOp>(ops.front()) ? "scan" : "scatter";
  Nest nest = std::get<Nest>(analyzeNest(ops));
  if (nest.contraction())
    return "product";
  if (nest.shared.count() < nest.extents.size())
    return "rows";
  return llvm::any_of(ops, llvm::IsaPred<ReduceOp>) ? "reduction" : "map";
}

std::vector<KernelSummary> summarizeKernels(Operation *function) {
  std::vector<KernelSummary> kernels;
  DenseMap<Operation *, size_t> positions;
  for (Operation &kernel : function->getRegion(0).front()) {
    if (!isSummarized(&kernel))
      continue;
    positions[&kernel] = kernels.size();
    KernelSummary &summary = kernels.emplace_back();

    SmallVector<Operation *> ops;
    kernel.walk([&](Operation *op) {
      if (isComputation(op) || isa<JoinOp>(op))
        ops.push_back(op);
    });
    summary.kind = kindOf(ops);
    for (Operation *op : ops) {
      summary.primitives.push_back(primitiveName(op));
      if (!llvm::is_contained(summary.sources, sourceName(op)))
        summary.sources.push_back(sourceName(op).str());
    }

    llvm::SetVector<Value> inputs(kernel.operand_begin(), kernel.operand_end());
    getUsedValuesDefinedAbove(kernel.getRegions(), inputs);
    for (Value input : inputs) {
      summary.reads.push_back(input.getType());
      auto producer = positions.find(reshapedTensor(input).getDefiningOp());
      if (producer != positions.end() && !llvm::is_contained(summary.producers, producer->second))
        summary.producers.push_back(producer->second);
    }
    llvm::append_range(summary.writes, kernel.getResultTypes());

    auto fusion = dyn_cast<FusionOp>(kernel);
    if (ArrayAttr refusals = fusion ? fusion.getRefusalsAttr() : ArrayAttr())
      for (auto refusal : refusals.getAsRange<ArrayAttr>())
        summary.refusals.push_back(
            {cast<StringAttr>(refusal[0]).str(), cast<StringAttr>(refusal[1]).str()});
  }
  return kernels;
}

} // namespace sdfuse::sd
