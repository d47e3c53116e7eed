#include "lowering/gpu/schedule/Dimension.h"

#include "lowering/Heuristics.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

/// More than any step.
static constexpr int64_t largestAlignment = int64_t{1} << 20;

static int64_t alignmentOf(OpFoldResult value) {
  if (std::optional<int64_t> number = getConstantIntValue(value))
    return std::gcd(*number, largestAlignment);
  Operation *op = cast<Value>(value).getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return 1;
  int64_t lhs = alignmentOf(OpFoldResult(op->getOperand(0)));
  int64_t rhs = alignmentOf(OpFoldResult(op->getOperand(1)));
  return isa<arith::MulIOp>(op) ? std::min(lhs * rhs, largestAlignment) : std::min(lhs, rhs);
}

int64_t alignmentOf(Index index) {
  return index.isStatic() ? std::gcd(index.valueOr(0), largestAlignment)
                          : alignmentOf(OpFoldResult(index.dynamicValue()));
}

Dimension::Dimension(ArrayRef<unsigned> wanted, ArrayRef<Index> allExtents) {
  for (unsigned loop : wanted) {
    if (allExtents[loop] == 1)
      continue;
    loops.push_back(loop);
    extents.push_back(allExtents[loop]);
  }
  extent = product(extents);
}

LoopMask Dimension::mask() const {
  LoopMask mask;
  for (unsigned loop : loops)
    mask.set(loop);
  return mask;
}

int64_t Dimension::typical() const {
  // The cap keeps products of these in range.
  constexpr double longest = 1 << 30;
  double volume = 1;
  for (Index each : extents)
    volume *= static_cast<double>(each.valueOr(typicalExtent));
  return extent.valueOr(static_cast<int64_t>(std::min(volume, longest)));
}

bool Dimension::isRagged() const {
  return (extent.isStatic() ? extent.valueOr(0) : alignmentOf(extent)) % step() != 0;
}

int64_t Dimension::vectorsPerThread() const {
  return llvm::divideCeilSigned(typical(), vector * threads);
}

bool Dimension::isUniform(LoopMask given) const {
  int64_t inner = 1;
  for (auto [loop, each] : llvm::reverse(llvm::zip_equal(loops, extents))) {
    if (inner >= vector || given[loop])
      break;
    inner *= alignmentOf(each);
  }
  return inner >= vector || (mask() & given).none();
}

void Dimension::giveOneBlockAll() {
  span = extent;
  blocks = 1;
}

void Dimension::giveEachBlock(int64_t elements) {
  span = elements;
  blocks = ceilDiv(extent, elements);
}

void Dimension::divideAmong(Index wanted, int64_t fewestSteps) {
  wanted = max(wanted, 1);
  Index steps = ceilDiv(extent, step());
  Index stepsEach = max((steps + (wanted - 1)) / wanted, fewestSteps);
  span = stepsEach * step();
  blocks = (steps + (stepsEach - 1)) / stepsEach;
}

int64_t assignThreadBits(ArrayRef<Dimension *> fastestFirst, int64_t stride) {
  for (Dimension *dimension : fastestFirst) {
    dimension->threadStride = stride;
    stride *= dimension->threads;
  }
  return stride;
}

SmallVector<Index> digitsOf(Index number, ArrayRef<Index> radices) {
  SmallVector<Index> digits(radices.size());
  size_t first = llvm::find_if(radices, [](Index radix) { return radix != 1; }) - radices.begin();
  for (size_t place = radices.size(); place-- > first;) {
    digits[place] = place == first ? number : number % radices[place];
    if (place != first)
      number = number / radices[place];
  }
  return digits;
}

} // namespace sdfuse::sd::gpu
