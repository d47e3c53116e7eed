// How many blocks a reduction is spread over.

#include "lowering/gpu/schedule/LoopPlan.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

/// A step through whole rows takes several trips to memory.
static constexpr int64_t rowStepsPerLaunch = 2;
/// Partial results of whole rows are a small part of the traffic if each stands for this many.
static constexpr int64_t termsPerPartial = 8;
/// Where partial results are cheap, there are blocks to fill the device this many times, so that
/// little of it idles while the last ones run.
static constexpr int64_t waves = 4;

/// Whether a block leaves more than one element of a result that reduces `serial`.
static bool hasWidePartials(const LoopPlan &plan, const Kernel &kernel, const Dimension &serial) {
  LoopMask wide = ~kernel.sharedLoops();
  for (const Dimension &dimension : plan.shared)
    wide |= dimension.step() > 1 ? dimension.mask() : 0;
  return llvm::any_of(plan.reductions, [&](const Output *each) {
    return reduces(*each, serial) && (each->place.loops & wide).any();
  });
}

void divideAmongBlocks(LoopPlan &plan, const Kernel &kernel) {
  Dimension *serial = nullptr;
  auto merit = [&](const Dimension &dimension) {
    return std::pair(plan.numReducing(dimension), dimension.typical() / dimension.step());
  };
  for (Dimension &dimension : plan.shared) {
    dimension.giveEachBlock(dimension.step());
    if (plan.numReducing(dimension) > 0 && dimension.blocks != 1 &&
        (!serial || merit(dimension) > merit(*serial)))
      serial = &dimension;
  }
  if (!serial)
    return;
  Index steps = std::exchange(serial->blocks, 1), others = product(plan.blocks());
  bool hasRows = llvm::any_of(plan.sweeps, [](const Sweep &sweep) { return !sweep.own.empty(); });
  if (steps.valueOr(INT64_MAX) <= (hasRows ? rowStepsPerLaunch : stepsPerLaunch) ||
      (!hasRows && others.valueOr(0) >= kernel.enoughBlocks() / 2))
    return serial->giveOneBlockAll();
  if (hasWidePartials(plan, kernel, *serial))
    serial->divideAmong(Index(kernel.enoughBlocks()) / max(others, 1),
                        llvm::divideCeilSigned(termsPerPartial, serial->step()));
  else
    serial->divideAmong(Index(waves * kernel.enoughBlocks()) / max(others, 1), 1);
}

} // namespace sdfuse::sd::gpu
