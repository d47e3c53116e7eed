#include "lowering/primitives/SlideWindows.h"

#include "lowering/primitives/Loops.h"

using namespace mlir;

namespace sdfuse::sd {
namespace {

/// With fewer channels the stored windows make the better product.
constexpr double fewestChannels = 16;
/// An image is larger than the count of its windows, and the new product works on all of it.
constexpr double mostExtraWork = 1.25;

/// An axis of the result at `position + dilation * offset + start`, in the product's loops.
struct Slide {
  int64_t axis, position, offset, dilation;
  Extent start;
};

struct Factor {
  Tensor tensor;
  Axes loops;

  bool has(int64_t loop) const { return llvm::is_contained(loops, loop); }
  int64_t axisOf(int64_t loop) const { return positionIn(loops, loop); }
};

/// Lists the loop that each axis of the result follows in `order`. Fails unless it follows just
/// one, or slides.
LogicalResult findSlides(SpreadOp op, const Factor &image, const Factor &weights, Axes &order,
                         SmallVectorImpl<Slide> &slides) {
  Shape from = shapeOf(op.getUpdates()), to = shapeOf(op.getType());
  for (int64_t axis : axisRange(0, std::ssize(to))) {
    LinearForm form = *asLinearForm(op.getPosition().getResult(axis), from.size());
    auto loops = llvm::filter_to_vector(axisRange(0, std::ssize(from)),
                                        [&](int64_t loop) { return form.coefficients[loop] != 0; });
    if (loops.size() == 2 && image.has(loops[1]))
      std::swap(loops[0], loops[1]);
    if (loops.empty() || loops.size() > 2 || form.coefficients[loops[0]] != 1)
      return failure();
    order.push_back(loops[0]);
    if (loops.size() == 1 && (form.offset != 0 || from[loops[0]] != to[axis]))
      return failure();
    if (loops.size() == 1)
      continue;
    if (weights.has(loops[0]) || image.has(loops[1]) || !from[loops[1]].isStatic() ||
        form.coefficients[loops[1]] < 0)
      return failure();
    slides.push_back({axis, loops[0], loops[1], form.coefficients[loops[1]], form.offset});
  }
  for (const Slide &slide : slides)
    order.push_back(slide.offset);
  return success(!slides.empty() && order.size() == from.size() &&
                 otherAxes(std::ssize(from), order).empty());
}

/// The windows of `image` that reach each position of `result`, the last offset first.
Factor windowsOf(const Factor &image, ArrayRef<Slide> slides, ArrayRef<Extent> loopShape,
                 Tensor result) {
  Axes loops = image.loops;
  Shape shape = image.tensor.shape();
  int64_t next = 0;
  for (const Slide &slide : slides) {
    shape[image.axisOf(slide.position)] = result.extent(slide.axis);
    next = std::max(next, image.axisOf(slide.position) + 1);
  }
  for (const Slide &slide : llvm::reverse(slides)) {
    loops.insert(loops.begin() + next, slide.offset);
    shape.insert(shape.begin() + next, loopShape[slide.offset]);
  }
  MLIRContext *context = result.builder().getContext();
  auto along = [&](int64_t loop) { return getAffineDimExpr(positionIn(loops, loop), context); };
  auto position = llvm::map_to_vector(image.loops, along);
  for (const Slide &slide : slides) {
    Extent first = slide.start + (loopShape[slide.offset] - 1) * slide.dilation;
    position[image.axisOf(slide.position)] =
        along(slide.position) + along(slide.offset) * slide.dilation - first.expr(context);
  }
  return {load(image.tensor, position, shape), loops};
}

} // namespace

Tensor convolveInPlaceOfSpread(SpreadOp op, Tensor result) {
  auto product = op.getUpdates().getDefiningOp<ContractOp>();
  if (!product || !product->hasOneUse() || !op.getIndices().empty())
    return {};
  // The gradient of a product's left operand has the incoming gradient on the left.
  Factor image{{result.builder(), product.getLhs()}, Axes(product.getLhsLoops())};
  Factor weights{{result.builder(), product.getRhs()}, Axes(product.getRhsLoops())};
  Axes order;
  SmallVector<Slide> slides;
  if (failed(findSlides(op, image, weights, order, slides)))
    return {};

  Shape shape = product.getLoopShape();
  double summed = typicalVolume(ArrayRef(shape).drop_front(order.size()));
  double channels = typicalVolume(weights.tensor.shape()) / summed, growth = 1;
  for (const Slide &slide : slides) {
    channels /= typicalVolume(shape[slide.offset]);
    growth *= typicalVolume(result.extent(slide.axis)) / typicalVolume(shape[slide.position]);
  }
  if (std::min(summed, channels) < fewestChannels || growth > mostExtraWork)
    return {};

  Factor windows = windowsOf(image, slides, shape, result);
  Axes offsets(
      llvm::map_range(slides, [&](const Slide &slide) { return weights.axisOf(slide.offset); }));
  return contractInOrder(windows.tensor, windows.loops, reverse(weights.tensor, offsets),
                         weights.loops, order, result.rank());
}

} // namespace sdfuse::sd
