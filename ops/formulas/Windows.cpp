#include "ops/formulas/Windows.h"

using namespace mlir;

namespace sdfuse::sd {

Extent padToSameSize(Slide &slide, Extent extent) {
  slide.count = extent.ceilDiv(slide.stride);
  Extent total = (slide.count - 1) * slide.stride + slide.span() - extent;
  // A window shorter than its stride may leave a total in (-stride, 0), which means none. Extents
  // have no maximum, but this quotient is 0 there and 1 elsewhere.
  if (slide.span() < slide.stride)
    total = total * (total + slide.stride).floorDiv(slide.stride);
  slide.before = total.floorDiv(2);
  return total;
}

Windows::Windows(Tensor x, ArrayRef<Slide> slides, double outside) : loops(x.axes()) {
  // A gradient stores its windows in this order, so what is contiguous in `x` stays last.
  int64_t last = x.rank() - 1, count = std::ssize(slides);
  bool endsWithChannels = slides.back().axis != last && x.extent(last) != 1;
  int64_t first = endsWithChannels ? last : slides.front().axis;
  Axes kernelLoops = axisRange(x.rank(), x.rank() + count);
  loops.insert(loops.begin() + first, kernelLoops.begin(), kernelLoops.end());
  within = axisRange(first, first + count);

  MLIRContext *context = x.builder().getContext();
  SmallVector<AffineExpr> position;
  for (int64_t axis : otherAxes(std::ssize(loops), within))
    position.push_back(getAffineDimExpr(axis, context));
  Shape shape = x.shape(), kernel;
  for (auto [slide, axis] : llvm::zip(slides, within)) {
    position[slide.axis] = position[slide.axis] * slide.stride +
                           getAffineDimExpr(axis, context) * slide.dilation -
                           slide.before.expr(context);
    shape[slide.axis] = slide.count;
    kernel.push_back(slide.kernel);
  }
  shape.insert(shape.begin() + first, kernel.begin(), kernel.end());
  elements = load(x, position, shape, {}, outside);
}

Tensor meanWithoutPadding(Tensor x, ArrayRef<Slide> slides) {
  Windows windows(x, slides, 0);
  Shape plane(x.rank(), 1);
  for (const Slide &slide : slides)
    plane[slide.axis] = x.extent(slide.axis);
  Windows ones(broadcastTo(x.scalar(1), plane), slides, 0);
  return sum(windows.elements, windows.within) / sum(ones.elements, ones.within);
}

} // namespace sdfuse::sd
