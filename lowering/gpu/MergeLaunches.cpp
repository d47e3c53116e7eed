// Joins neighbouring launches of one block each, with a barrier between them.
//
// Expects: launches, and no check on the host.
// Ensures: the work runs in the same order, and its arguments fit in one launch.
// Skips:   launches of several blocks, since no barrier orders those.

#include "lowering/gpu/Passes.h"

#include "lowering/gpu/Abi.h"
#include "lowering/gpu/Launch.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_MERGELAUNCHESPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

/// Longer kernels are slow to compile, and seldom equal another.
constexpr int64_t mostLaunchesInOne = 8;
/// In a larger block a thread has fewer registers than a kernel may count on.
constexpr int64_t mostThreads = 256;

bool isCandidate(LaunchOp launch) {
  return isOneInteger(launch.getGridSizeX()) && threadsOf(launch) <= mostThreads;
}

bool hasBarrier(LaunchOp launch) {
  return launch.walk([](mlir::gpu::BarrierOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

/// A barrier needs every thread of the block, so only a launch without one can be given more.
bool canShareABlock(LaunchOp first, LaunchOp second) {
  return threadsOf(first) == threadsOf(second) ||
         !hasBarrier(threadsOf(first) < threadsOf(second) ? first : second);
}

/// The warps that it gains do nothing.
void widen(LaunchOp launch, int64_t threads) {
  if (threadsOf(launch) == threads)
    return;
  guardLaunch(launch, [&](Emitter &builder) {
    return isLess(builder, Index(builder, launch.getThreadIds().x), threadsOf(launch));
  });
  setThreads(launch, threads);
}

/// Moves the work of `first` to the start of `second`.
void merge(LaunchOp first, LaunchOp second) {
  Block &from = first.getBody().front(), &to = second.getBody().front();
  auto builder = OpBuilder::atBlockBegin(&to);
  mlir::gpu::BarrierOp::create(builder, second.getLoc());
  for (auto [old, replacement] : llvm::zip_equal(from.getArguments(), to.getArguments()))
    old.replaceAllUsesWith(replacement);
  to.getOperations().splice(to.begin(), from.getOperations(), from.begin(), std::prev(from.end()));
  setSharedBytes(second, std::max(sharedBytesOf(first), sharedBytesOf(second)));
  if (!first->hasAttr(narrowAttrName))
    second->removeAttr(narrowAttrName);
  second->removeAttr(residentAttrName);
  second->setAttr(originAttrName, first->getAttr(originAttrName));
  first.erase();
}

struct MergeLaunches : impl::MergeLaunchesPassBase<MergeLaunches> {
  void runOnOperation() override {
    SmallVector<SmallVector<LaunchOp>> runs;
    for (LaunchOp launch : getOperation().getOps<LaunchOp>()) {
      if (runs.empty() || !continues(runs.back(), launch))
        runs.emplace_back();
      runs.back().push_back(launch);
    }
    for (ArrayRef<LaunchOp> run : runs) {
      int64_t threads = 0;
      for (LaunchOp launch : run)
        threads = std::max(threads, threadsOf(launch));
      for (LaunchOp launch : run)
        widen(launch, threads);
      for (auto [first, second] : llvm::zip(run, run.drop_front()))
        merge(first, second);
      numMerged += run.size() - 1;
    }
  }

  static bool continues(ArrayRef<LaunchOp> run, LaunchOp next) {
    if (std::ssize(run) == mostLaunchesInOne || !isCandidate(run.front()) || !isCandidate(next))
      return false;
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(next.getBody(), captured);
    for (LaunchOp launch : run)
      getUsedValuesDefinedAbove(launch.getBody(), captured);
    return std::ssize(captured) <= abi::gpu::maxArguments &&
           llvm::all_of(run, [&](LaunchOp earlier) { return canShareABlock(earlier, next); });
  }
};

} // namespace
} // namespace sdfuse::sd::gpu
