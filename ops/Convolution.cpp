#include "ops/Formulas.h"
#include "ops/Tracer.h"

#define GET_OP_CLASSES
#include "ops/Convolution.h.inc"

using namespace mlir;

namespace sdfuse::sd {

namespace {

/// How a window moves along one axis of an image.
struct Slide {
  /// The image's axis.
  int64_t axis;
  int64_t kernel;
  int64_t stride;
  int64_t padding;
  int64_t dilation;
  /// Set by `fit`: the number of windows, and the padding before the first.
  Extent count;
  Extent before;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
};

using Slides = std::array<Slide, 2>;

/// The loops within a window. The image's four axes come first, and there count windows.
constexpr int64_t kernelH = 4, kernelW = 5;

/// The elements of every window of an image.
struct Windows {
  Windows(Tensor x, const Slides &slides, double outside);

  Tensor elements;
  /// The loop that each axis of `elements` follows.
  Axes loops;
  /// The two axes within a window.
  Axes within;
};

} // namespace

template <typename Op>
static Slides slidesOf(Op op) {
  int64_t height = op.getNhwc() ? 1 : 2;
  return {{{height, op.getKernelH(), op.getStrideH(), op.getPaddingH(), op.getDilationH()},
           {height + 1, op.getKernelW(), op.getStrideW(), op.getPaddingW(), op.getDilationW()}}};
}

static void padToSameSize(Slide &slide, Extent extent) {
  slide.count = extent.ceilDiv(slide.stride);
  Extent total = (slide.count - 1) * slide.stride + slide.span() - extent;
  // A window shorter than its stride may leave a total in (-stride, 0), which means none. Extents
  // have no maximum, but this quotient is 0 there and 1 elsewhere.
  if (slide.span() < slide.stride)
    total = total * (total + slide.stride).floorDiv(slide.stride);
  slide.before = total.floorDiv(2);
}

/// Checks the slides against `x`, and completes them.
static bool fit(Tracer &t, Checks &checks, const Input &x, Slides &slides, bool same) {
  for (auto [slide, suffix] : llvm::zip(slides, std::array{"_h", "_w"})) {
    checks.within(Twine("kernel") + suffix, slide.kernel, 1)
        .within(Twine("stride") + suffix, slide.stride, 1)
        .within(Twine("padding") + suffix, same ? 0 : slide.padding, 0)
        .within(Twine("dilation") + suffix, slide.dilation, 1);
    if (!checks)
      return false;
    if (same) {
      padToSameSize(slide, x.extent(slide.axis));
      continue;
    }
    Extent padded = x.extent(slide.axis) + 2 * slide.padding;
    if (!checks.that(padded.sizeOr(slide.span()) >= slide.span(),
                     "the window spans " + Twine(slide.span()) + " along axis " +
                         Twine(slide.axis) + " but x " + toString(x.shape()) + " has " +
                         padded.str() + " there, padding included"))
      return false;
    t.assumeNonNegative(padded - slide.span());
    slide.count = (padded - slide.span()).floorDiv(slide.stride) + 1;
    slide.before = slide.padding;
  }
  return true;
}

Windows::Windows(Tensor x, const Slides &slides, double outside) : loops(x.axes()) {
  // A gradient stores its windows in this order, so what is contiguous in `x` stays last.
  bool endsWithChannels = slides[1].axis == 2 && x.extent(3) != 1;
  int64_t first = endsWithChannels ? 3 : slides[0].axis;
  loops.insert(loops.begin() + first, {kernelH, kernelW});
  within = {first, first + 1};

  MLIRContext *context = x.builder().getContext();
  SmallVector<AffineExpr> position;
  for (int64_t axis : otherAxes(std::ssize(loops), within))
    position.push_back(getAffineDimExpr(axis, context));
  Shape shape = x.shape();
  for (auto [slide, axis] : llvm::zip(slides, within)) {
    position[slide.axis] = position[slide.axis] * slide.stride +
                           getAffineDimExpr(axis, context) * slide.dilation -
                           slide.before.expr(context);
    shape[slide.axis] = slide.count;
  }
  shape.insert(shape.begin() + first, {slides[0].kernel, slides[1].kernel});
  elements = load(x, position, shape, {}, outside);
}

Results Conv2dOp::decompose(Tracer &t) {
  auto [x, w, b] = t.operands<3>();
  Checks checks = t.expect();
  checks.isFloat(x).sameDType(w, x).sameDType(b, x).rank(x, 4).rank(w, 4);
  if (!checks.within("weights_layout", getWeightsLayout(), 0, 2))
    return {};

  int64_t channel = getNhwc() ? 3 : 1;
  constexpr int64_t input = kernelW + 1;
  Axes weightLoops =
      std::array{Axes{kernelH, kernelW, input, channel}, Axes{channel, input, kernelH, kernelW},
                 Axes{channel, kernelH, kernelW, input}}[getWeightsLayout()];
  auto axisOf = [&](int64_t loop) { return llvm::find(weightLoops, loop) - weightLoops.begin(); };

  Slides slides = slidesOf(*this);
  Shape weights = w.shape();
  for (auto [slide, loop] : llvm::zip(slides, std::array{kernelH, kernelW})) {
    Extent &extent = weights[axisOf(loop)];
    checks.that(slide.kernel > 0 || extent.isStatic(),
                "w has shape " + toString(w.shape()) + ", so the kernel's extents must be given");
    extent = slide.kernel = slide.kernel > 0 ? slide.kernel : extent.size();
  }
  Extent outputs = w.extent(axisOf(channel));
  checks.shape(w, weights).sameExtent(x, channel, w, axisOf(input));
  checks.shape(b, b && b.rank() == 2 ? Shape{1, outputs} : Shape{outputs});
  if (!fit(t, checks, x, slides, getSame()))
    return {};

  Windows windows(x, slides, 0);
  llvm::replace(windows.loops, channel, input);
  Tensor result = contract(windows.elements, windows.loops, w, weightLoops, 4);
  return {b ? result + alongAxis(broadcastTo(b, b.extent(-1)), channel, result) : result};
}

template <typename Op>
static Results pool(Tracer &t, Op op, function_ref<Tensor(Tensor, const Slides &)> combine) {
  auto [x] = t.operands<1>();
  Slides slides = slidesOf(op);
  if (!fit(t, t.expect().isFloat(x).rank(x, 4), x, slides, op.getSame()))
    return {};
  return {combine(x, slides)};
}

Results MaxPool2dOp::decompose(Tracer &t) {
  return pool(t, *this, [](Tensor x, const Slides &slides) {
    Windows windows(x, slides, -HUGE_VAL);
    return reduce(Combiner::max, windows.elements, windows.within);
  });
}

Results AvgPool2dOp::decompose(Tracer &t) {
  return pool(t, *this, [&](Tensor x, const Slides &slides) {
    Windows windows(x, slides, 0);
    bool isPadded = getSame() || getPaddingH() > 0 || getPaddingW() > 0;
    if (getCountPadding() || !isPadded)
      return mean(windows.elements, windows.within);
    Shape plane(4, 1);
    for (const Slide &slide : slides)
      plane[slide.axis] = x.extent(slide.axis);
    Windows ones(broadcastTo(x.scalar(1), plane), slides, 0);
    return sum(windows.elements, windows.within) / sum(ones.elements, ones.within);
  });
}

} // namespace sdfuse::sd
