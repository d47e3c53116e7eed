#include "lowering/cpu/tile/Windows.h"

#include "lowering/Heuristics.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

/// How much of an axis `position` touches.
static Index reach(const LinearIndex &position, ArrayRef<Index> sizes) {
  Index last = 0;
  for (auto [step, size] : llvm::zip_equal(position.steps, sizes))
    if (step != 0)
      last = last + (size - 1) * step;
  return last + 1;
}

/// The part of an axis that `position` touches in these ranges.
static Range touchedBy(const LinearIndex &position, ArrayRef<Range> loops) {
  Index start = position.offset;
  for (auto [step, range] : llvm::zip_equal(position.steps, loops))
    start = start + range.offset * step;
  return {start, reach(position, llvm::map_to_vector(loops, [](Range each) { return each.size; }))};
}

std::optional<Windows> Windows::of(const TiledKernel &kernel, OpOperand &operand,
                                   Emitter &builder) {
  linalg::LinalgOp prologue = kernel.prologueOf(operand.get());
  if (!prologue)
    return std::nullopt;
  Windows windows;
  windows.read = prologue.getBlock()->getTerminator()->getOperand(0).getDefiningOp<ReadOp>();
  if (!windows.read)
    return std::nullopt;
  for (Value index : windows.read.getIndices()) {
    std::optional<LinearIndex> position = asLinearIndex(builder, prologue, index);
    if (!position || llvm::any_of(position->steps, [](int64_t step) { return step < 0; }))
      return std::nullopt;
    SmallVector<int64_t> steps(cast<linalg::LinalgOp>(operand.getOwner()).getNumLoops());
    for (auto [loop, step] : llvm::zip_equal(loopsOf(operand), position->steps))
      steps[loop] = step;
    windows.positions.push_back({position->offset, steps});
  }
  windows.source = Strided::of(builder, windows.read.getBuffer());
  return windows;
}

int64_t Windows::patchSize(ArrayRef<int64_t> spans) const {
  int64_t size = read.getChecked().empty() ? 0 : 1;
  for (const LinearIndex &position : positions)
    size *= reach(position, SmallVector<Index>(spans)).valueOr(0);
  return size;
}

std::optional<int64_t> Windows::paddedAxisOf(unsigned loop, unsigned along) const {
  if (matchPattern(read.getOutside(), m_AnyZeroFloat()))
    for (int64_t axis : read.getChecked())
      if (positions[axis].steps[loop] != 0 && positions[axis].steps[along] == 0)
        return axis;
  return std::nullopt;
}

double Windows::shareInPadding(unsigned loop, unsigned along, ArrayRef<Index> extents) const {
  std::optional<int64_t> axis = paddedAxisOf(loop, along);
  if (!axis)
    return 0;
  const LinearIndex &position = positions[*axis];
  auto typical = llvm::map_to_vector(
      extents, [](Index extent) -> Index { return extent.valueOr(typicalExtent); });
  int64_t steps = std::exchange(typical[loop], 1).valueOr(0);
  int64_t length = reach(position, typical).valueOr(0), outside = 0;
  for (int64_t step : llvm::seq(steps)) {
    int64_t start = position.offset.valueOr(0) + step * position.steps[loop];
    int64_t overshoot = start + length - source.sizes[*axis].valueOr(length);
    outside += std::min(std::max<int64_t>(-start, 0) + std::max<int64_t>(overshoot, 0), length);
  }
  return static_cast<double>(outside) / static_cast<double>(steps * length);
}

Range Windows::rangeInImage(unsigned loop, unsigned along, ArrayRef<Range> loops) const {
  int64_t axis = *paddedAxisOf(loop, along), step = positions[axis].steps[loop];
  SmallVector<Range> firstStep(loops);
  firstStep[loop].size = 1;
  Range touched = touchedBy(positions[axis], firstStep);
  auto stepsToCover = [&](Index distance) {
    return min(ceilDiv(max(distance, 0), step), loops[loop].size);
  };
  Index begin = stepsToCover(1 - touched.offset - touched.size);
  Index end = stepsToCover(source.sizes[axis] - touched.offset);
  return {loops[loop].offset + begin, max(end - begin, 0)};
}

Strided Windows::emitPatch(ArrayRef<Range> part, ArrayRef<int64_t> spans, Emitter &builder) const {
  auto capacities = llvm::map_to_vector(positions, [&](const LinearIndex &position) {
    return reach(position, SmallVector<Index>(spans));
  });
  Strided patch = Strided::allocate(builder, capacities, source.elementType());
  for (auto [size, range] : llvm::zip_equal(patch.sizes, part))
    size = range.size;

  Value destination = patch.asMemRef(builder);
  auto starts = llvm::map_to_vector(part, [&](Range range) { return range.offset.value(builder); });
  Value outside = builder.clone(*read.getOutside().getDefiningOp())->getResult(0);
  linalg::GenericOp::create(
      builder, ValueRange(), destination, builder.getMultiDimIdentityMap(part.size()),
      SmallVector(part.size(), utils::IteratorType::parallel),
      [&](OpBuilder &body, Location location, ValueRange) {
        SmallVector<Value> indices;
        for (auto [axis, start] : llvm::enumerate(starts))
          indices.push_back(body.createOrFold<arith::AddIOp>(
              location, linalg::IndexOp::create(body, location, axis), start));
        Value element = ReadOp::create(body, location, read.getType(), read.getBuffer(), indices,
                                       read.getChecked(), outside);
        linalg::YieldOp::create(body, location, element);
      });
  return patch;
}

Strided Windows::emitView(ArrayRef<Range> loops, ArrayRef<int64_t> spans, Emitter &builder) const {
  auto sizes = llvm::map_to_vector<4>(loops, [](Range range) { return range.size; });
  auto part = llvm::map_to_vector(
      positions, [&](const LinearIndex &position) { return touchedBy(position, loops); });
  Strided touched =
      read.getChecked().empty() ? source.slice(part) : emitPatch(part, spans, builder);

  Strided view{touched.flat, touched.offset, sizes, SmallVector<Index, 4>(loops.size())};
  for (auto [position, stride] : llvm::zip_equal(positions, touched.strides))
    for (auto [total, step] : llvm::zip_equal(view.strides, position.steps))
      total = total + stride * step;
  return view;
}

} // namespace sdfuse::sd::cpu
