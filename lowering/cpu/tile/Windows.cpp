#include "lowering/cpu/tile/Windows.h"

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
  SmallVector<Range> part;
  for (const LinearIndex &position : positions) {
    Index start = position.offset;
    for (auto [step, range] : llvm::zip_equal(position.steps, loops))
      start = start + range.offset * step;
    part.push_back({start, reach(position, sizes)});
  }
  Strided touched =
      read.getChecked().empty() ? source.slice(part) : emitPatch(part, spans, builder);

  Strided view{touched.flat, touched.offset, sizes, SmallVector<Index, 4>(loops.size())};
  for (auto [position, stride] : llvm::zip_equal(positions, touched.strides))
    for (auto [total, step] : llvm::zip_equal(view.strides, position.steps))
      total = total + stride * step;
  return view;
}

} // namespace sdfuse::sd::cpu
