// Turns a spread into a reduction, which needs no order among threads. Each axis of the result is
// an equation in the spread's loops. It is solved for one of them, and the new kernel sums over the
// loops that no equation decides.
//
// Expects: bufferized kernels.
// Ensures: the kernel that cleared the result is gone.
// Skips:   scans, and spreads whose positions come from data.

#include "lowering/gpu/Passes.h"

#include "lowering/backend/Arithmetic.h"
#include "lowering/backend/BufferKernel.h"
#include "lowering/backend/Positions.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_INVERTSPREADSPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

class Inverter {
public:
  Inverter(Emitter &builder, LinalgOp spread, ArrayRef<Index> extents, ArrayRef<Index> sizes)
      : b(builder), spread(spread), extents(extents), sizes(sizes), solutions(extents.size()),
        mayBeOutside(extents.size()) {}

  /// What one iteration of the new kernel adds.
  Value emitTerm(ArrayRef<LinearIndex> position) {
    for (auto [axis, index] : llvm::enumerate(position))
      solve(axis, index);
    for (unsigned loop : llvm::seq(extents.size()))
      if (!solutions[loop])
        solutions[loop] = addSum(extents[loop]);

    IRMapping mapping;
    for (OpOperand *input : spread.getDpsInputOperands())
      if (Value argument = spread.getMatchingBlockArgument(input); !argument.use_empty())
        mapping.map(argument, read(*input));
    for (Operation &op : spread.getBlock()->without_terminator()) {
      if (auto index = dyn_cast<linalg::IndexOp>(op))
        mapping.map(index.getResult(), solutions[index.getDim()]->value(b));
      else if (!isa<AddToOp>(op))
        b.clone(op, mapping);
    }
    return selectOrZero(b, isTerm, mapping.lookupOrDefault(additionOf(spread).getValue()));
  }

  /// The extents of the new kernel's loops after those of the result.
  SmallVector<Index> sums;

private:
  Index counter(size_t loop) { return {b, linalg::IndexOp::create(b, loop).getResult()}; }

  Index addSum(Index extent) {
    sums.push_back(extent);
    return counter(sizes.size() + sums.size() - 1);
  }

  void require(Value condition) { isTerm = emitAnd(b, isTerm, condition); }

  void decide(unsigned loop, Index solution) {
    solutions[loop] = solution;
    mayBeOutside[loop] = true;
    require(isWithin(b, solution.value(b), extents[loop].value(b)));
  }

  void solve(size_t axis, const LinearIndex &index) {
    Index position = counter(axis), rest = position - index.offset;
    SmallVector<unsigned> open;
    for (auto [loop, step] : llvm::enumerate(index.steps)) {
      if (step != 0 && solutions[loop])
        rest = rest - *solutions[loop] * step;
      else if (step != 0)
        open.push_back(loop);
    }
    if (open.empty())
      return require(isEqual(b, rest, 0));
    auto stepOf = [&](unsigned loop) { return index.steps[loop]; };
    if (open.size() == 1 && stepOf(open[0]) == 1 && rest == position &&
        extents[open[0]] == sizes[axis]) {
      solutions[open[0]] = position;
      return;
    }

    if (stepOf(open.front()) > stepOf(open.back()))
      std::swap(open.front(), open.back());
    if (open.size() == 2 && stepOf(open[0]) == 1 && stepOf(open[1]) > 1 &&
        extents[open[0]].isStatic())
      return solveWindows(rest, open[1], stepOf(open[1]), open[0]);
    unsigned longest = *llvm::max_element(open, [&](unsigned x, unsigned y) {
      return extents[x].valueOr(INT64_MAX) < extents[y].valueOr(INT64_MAX);
    });
    for (unsigned loop : open) {
      if (loop == longest)
        continue;
      solutions[loop] = addSum(extents[loop]);
      rest = rest - *solutions[loop] * stepOf(loop);
    }
    int64_t step = std::abs(stepOf(longest));
    if (stepOf(longest) < 0)
      rest = Index(0) - rest;
    if (step > 1) {
      require(isLess(b, -1, rest));
      require(isEqual(b, rest % step, 0));
    }
    decide(longest, rest / step);
  }

  /// `position = window * stride + within`. Only one in `stride` values of `within` can fit.
  void solveWindows(Index position, unsigned window, int64_t stride, unsigned within) {
    Index overlaps = ceilDiv(extents[within], stride);
    Index earlier = overlaps == 1 ? 0 : addSum(overlaps);
    require(isLess(b, -1, position));
    decide(window, position / stride - earlier);
    decide(within, position % stride + earlier * stride);
  }

  Value read(OpOperand &input) {
    SmallVector<Value> indices;
    SmallVector<int64_t> checked;
    for (auto [axis, loop] : llvm::enumerate(loopsOf(input))) {
      indices.push_back(solutions[loop]->value(b));
      if (mayBeOutside[loop])
        checked.push_back(static_cast<int64_t>(axis));
    }
    Type element = getElementTypeOrSelf(input.get());
    return ReadOp::create(b, element, input.get(), indices, checked, emitZero(b, element));
  }

  Emitter &b;
  LinalgOp spread;
  ArrayRef<Index> extents, sizes;
  SmallVector<std::optional<Index>> solutions;
  SmallVector<bool> mayBeOutside;
  Value isTerm;
};

void invert(KernelOp op, LinalgOp spread) {
  AddToOp addition = additionOf(spread);
  Emitter builder(op.getLoc(), op);
  BufferKernel kernel(op, builder);
  SmallVector<LinearIndex> position;
  for (Value index : addition.getIndices()) {
    std::optional<LinearIndex> linear = asLinearIndex(builder, spread, index);
    if (!linear)
      return;
    position.push_back(*linear);
  }
  eraseClearing(addition);
  Value result = addition.getBuffer();
  Type element = getElementTypeOrSelf(result);
  SmallVector<Index> extents = kernel.extentsOf(spread);
  SmallVector<Index, 4> sizes = sizesOf(builder, result);

  auto body = std::make_unique<Block>();
  builder.setInsertionPointToEnd(body.get());
  Inverter inverter(builder, spread, extents, sizes);
  Value term = inverter.emitTerm(position);
  for (size_t sum = 0; sum < inverter.sums.size(); ++sum)
    body->addArgument(builder.getI8Type(), op.getLoc());
  linalg::YieldOp::create(builder, emitAdd(builder, body->addArgument(element, op.getLoc()), term));

  // Linalg takes each loop's extent from an operand, so each sum has an unread one.
  builder.setInsertionPoint(spread);
  AffineMap loops = builder.getMultiDimIdentityMap(sizes.size() + inverter.sums.size());
  SmallVector<Value> counters;
  SmallVector<AffineMap> maps;
  for (Index extent : inverter.sums) {
    maps.push_back(loops.getSliceMap(sizes.size() + counters.size(), 1));
    counters.push_back(Strided::allocate(builder, extent, builder.getI8Type()).flat);
  }
  maps.push_back(loops.getSliceMap(0, sizes.size()));
  SmallVector iterators(sizes.size(), utils::IteratorType::parallel);
  iterators.append(counters.size(), utils::IteratorType::reduction);
  linalg::FillOp::create(builder, emitZero(builder, element), result);
  linalg::GenericOp::create(builder, counters, result, maps, iterators)
      .getRegion()
      .push_back(body.release());
  op.setShared(sizes.size());
  spread.erase();
}

struct InvertSpreads : impl::InvertSpreadsPassBase<InvertSpreads> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      for (LinalgOp stage : llvm::to_vector(kernel.getOps<LinalgOp>()))
        if (AddToOp addition = additionOf(stage); addition && !runningSumOf(addition))
          invert(kernel, stage);
  }
};

} // namespace
} // namespace sdfuse::sd::gpu
