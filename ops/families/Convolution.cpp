#include "ops/Tracer.h"
#include "ops/formulas/Formulas.h"
#include "ops/formulas/Windows.h"

#define GET_OP_CLASSES
#include "ops/families/Convolution.h.inc"

using namespace mlir;

namespace sdfuse::sd {
namespace {

/// The arguments that the 2-D and the 3-D ops share.
struct Geometry {
  template <typename Op>
  explicit Geometry(Op op) : same(op.getSame()) {
    if constexpr (requires { op.getKernelD(); }) {
      channelsLast = op.getNdhwc();
      add(op.getKernelD(), op.getStrideD(), op.getDilationD(), op.getPaddingD());
    } else {
      channelsLast = op.getNhwc();
    }
    add(op.getKernelH(), op.getStrideH(), op.getDilationH(), op.getPaddingH());
    add(op.getKernelW(), op.getStrideW(), op.getDilationW(), op.getPaddingW());
  }

  int64_t rank() const { return std::ssize(slides) + 2; }
  int64_t channelAxis() const { return channelsLast ? rank() - 1 : 1; }
  bool isPadded() const {
    return same || llvm::any_of(slides, [](const Slide &slide) { return slide.before != 0; });
  }

  /// Checks the slides against `x`, and counts their windows.
  bool fit(Checks &checks, const Input &x);

  bool same;
  bool channelsLast = false;
  Slides slides;

private:
  void add(int64_t kernel, int64_t stride, int64_t dilation, int64_t padding) {
    int64_t axis = std::ssize(slides) + (channelsLast ? 1 : 2);
    slides.push_back({axis, kernel, stride, dilation, same ? 0 : padding});
  }
};

} // namespace

bool Geometry::fit(Checks &checks, const Input &x) {
  static constexpr StringLiteral suffixes[] = {"_d", "_h", "_w"};
  for (auto [slide, suffix] : llvm::zip(slides, ArrayRef(suffixes).take_back(slides.size()))) {
    checks.within("kernel" + suffix, slide.kernel, 1)
        .within("stride" + suffix, slide.stride, 1)
        .within("padding" + suffix, slide.before.size(), 0)
        .within("dilation" + suffix, slide.dilation, 1);
    if (!checks)
      return false;
    if (same) {
      padToSameSize(slide, x.extent(slide.axis));
      continue;
    }
    Extent padded = x.extent(slide.axis) + slide.before * 2;
    if (!checks.nonNegative(padded - slide.span(), "the window spans " + Twine(slide.span()) +
                                                       " along axis " + Twine(slide.axis) +
                                                       " but x " + toString(x.shape()) + " has " +
                                                       padded.str() + " there, padding included"))
      return false;
    slide.count = (padded - slide.span()).floorDiv(slide.stride) + 1;
  }
  return true;
}

static Results convolve(Tracer &t, Geometry geometry, int64_t weightsLayout) {
  auto [x, w, b] = t.operands<3>();
  int64_t rank = geometry.rank(), channel = geometry.channelAxis();
  Checks checks = t.expect();
  checks.isFloat(x).sameDType(w, x).sameDType(b, x).rank(x, rank).rank(w, rank);
  if (!checks.within("weights_layout", weightsLayout, 0, 2))
    return {};

  int64_t input = rank + std::ssize(geometry.slides);
  const Axes kernelLoops = axisRange(rank, input);
  Axes weightLoops = kernelLoops;
  weightLoops.insert(weightsLayout == 1 ? weightLoops.begin() : weightLoops.end(), input);
  weightLoops.insert(weightsLayout == 0 ? weightLoops.end() : weightLoops.begin(), channel);
  auto axisOf = [&](int64_t loop) { return positionIn(weightLoops, loop); };

  Shape weights = w.shape();
  for (auto [slide, loop] : llvm::zip(geometry.slides, kernelLoops)) {
    Extent &extent = weights[axisOf(loop)];
    checks.that(slide.kernel > 0 || extent.isStatic(),
                "w has shape " + toString(w.shape()) + ", so the kernel's extents must be given");
    extent = slide.kernel = slide.kernel > 0 ? slide.kernel : extent.size();
  }
  Extent outputs = w.extent(axisOf(channel));
  checks.shape(w, weights).sameExtent(x, channel, w, axisOf(input));
  checks.shape(b, b && b.rank() == 2 ? Shape{1, outputs} : Shape{outputs});
  if (!geometry.fit(checks, x))
    return {};

  Windows windows(x, geometry.slides, 0);
  llvm::replace(windows.loops, channel, input);
  Tensor result = contract(windows.elements, windows.loops, w, weightLoops, rank);
  return {b ? result + alongAxis(broadcastTo(b, b.extent(-1)), channel, result) : result};
}

Results Conv2dOp::decompose(Tracer &t) { return convolve(t, Geometry(*this), getWeightsLayout()); }
Results Conv3dOp::decompose(Tracer &t) { return convolve(t, Geometry(*this), getWeightsLayout()); }

static Results poolMaxima(Tracer &t, Geometry geometry) {
  auto [x] = t.operands<1>();
  if (!geometry.fit(t.expect().isFloat(x).rank(x, geometry.rank()), x))
    return {};
  Windows windows(x, geometry.slides, -HUGE_VAL);
  return {reduce(Combiner::max, windows.elements, windows.within)};
}

Results MaxPool2dOp::decompose(Tracer &t) { return poolMaxima(t, Geometry(*this)); }
Results MaxPool3dOp::decompose(Tracer &t) { return poolMaxima(t, Geometry(*this)); }

static Results poolMeans(Tracer &t, Geometry geometry, bool countsPadding) {
  auto [x] = t.operands<1>();
  if (!geometry.fit(t.expect().isFloat(x).rank(x, geometry.rank()), x))
    return {};
  if (!countsPadding && geometry.isPadded())
    return {meanWithoutPadding(x, geometry.slides)};
  Windows windows(x, geometry.slides, 0);
  return {mean(windows.elements, windows.within)};
}

Results AvgPool2dOp::decompose(Tracer &t) {
  return poolMeans(t, Geometry(*this), getCountPadding());
}

Results AvgPool3dOp::decompose(Tracer &t) {
  return poolMeans(t, Geometry(*this), getCountPadding());
}

} // namespace sdfuse::sd
