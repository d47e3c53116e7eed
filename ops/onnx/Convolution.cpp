// Convolution and pooling, over the axes that follow the batch and the channels.

#include "ops/formulas/Windows.h"
#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

constexpr int64_t firstSpatial = 2;

/// The attribute `name`, with `count` entries that are at least `least`, which is their default.
Axes perAxis(Node &n, StringRef name, size_t count, int64_t least) {
  Axes list = n.integers(name);
  if (list.empty())
    list.assign(count, least);
  n.need(list.size() == count,
         name + " has " + Twine(list.size()) + " entries, expected " + Twine(count));
  for (int64_t entry : list)
    n.need(n.expect().within("an entry of " + name, entry, least));
  return list;
}

/// The windows that a node's attributes describe. Their `count` is still open.
struct Geometry {
  Geometry(Node &n, ArrayRef<int64_t> kernel) : padding(n.choice("auto_pad")) {
    size_t rank = kernel.size();
    Axes strides = perAxis(n, "strides", rank, 1), dilations = perAxis(n, "dilations", rank, 1);
    Axes pads = perAxis(n, "pads", 2 * rank, 0);
    n.need(padding == "NOTSET" || llvm::count(pads, 0) == std::ssize(pads),
           "has both pads and auto_pad");
    for (int64_t i : axisRange(0, std::ssize(kernel))) {
      slides.push_back({firstSpatial + i, kernel[i], strides[i], dilations[i], pads[i]});
      after.push_back(pads[rank + i]);
    }
  }

  bool keepsSize() const { return padding.starts_with("SAME"); }

  /// Puts half of `total` on each side of slide `i`.
  void sharePadding(size_t i, Extent total) {
    slides[i].before = padding == "SAME_UPPER" ? total.floorDiv(2) : total.ceilDiv(2);
    after[i] = total - slides[i].before;
  }

  /// Sets the number of windows that fit in `x`.
  void fit(Node &n, const Input &x, bool roundsUp = false) {
    for (auto [i, slide] : llvm::enumerate(slides)) {
      Extent extent = x.extent(slide.axis);
      if (keepsSize()) {
        sharePadding(i, padToSameSize(slide, extent));
        continue;
      }
      // A last window may overhang the padding, as long as it starts before it.
      int64_t reach = after[i].size() - slide.span();
      if (roundsUp && padding == "NOTSET")
        reach = std::min<int64_t>(reach + slide.stride - 1, -1);
      Extent lastStart = slide.before + extent + reach;
      n.needNonNegative(lastStart, "the window spans " + Twine(slide.span()) + " along axis " +
                                       Twine(slide.axis) + ", more than X " + toString(x.shape()) +
                                       " and its padding");
      slide.count = lastStart.floorDiv(slide.stride) + 1;
    }
  }

  StringRef padding;
  Slides slides;
  Shape after;
};

Axes kernelOfWeights(Node &n, const Input &x, const Input &w, const Input &bias) {
  Checks checks = n.expect();
  n.need(checks.isFloat(x).sameDType(w, x).sameDType(bias, x).rankAtLeast(x, 3).rank(w, x.rank()));
  Axes kernel;
  for (int64_t axis : axisRange(firstSpatial, w.rank())) {
    kernel.push_back(w.extent(axis).size());
    n.need(checks.isStatic(w.extent(axis), "the kernel")
               .within("a kernel's extent", kernel.back(), 1));
  }
  n.need(n.integers("kernel_shape", kernel) == kernel,
         "kernel_shape does not match W " + toString(w.shape()));
  return kernel;
}

Tensor addBias(Node &n, Tensor y, const Input &bias) {
  n.need(n.expect().shape(bias, y.extent(1)));
  return bias ? y + alongAxis(bias, 1, y) : y;
}

/// `x` is `[batch, channels, ...]` and `w` is `[outputs, channels / groups, ...]`.
Tensor convolve(Node &n, Tensor x, const Input &w, Slides slides, Extent groups) {
  Extent inputs = n.share(x.extent(1), groups, "the number of input channels");
  Extent outputs = n.share(w.extent(0), groups, "the number of output channels");
  Shape weights = w.shape();
  weights[1] = inputs;
  n.need(n.expect().shape(w, weights));
  Tensor filters = assumeShape(w, weights);
  int64_t channel = 1;
  if (groups != 1) {
    x = splitAxis(x, 1, {groups, inputs});
    filters = splitAxis(filters, 0, {groups, outputs});
    ++channel;
    for (Slide &slide : slides)
      ++slide.axis;
  }
  int64_t summed = x.rank() + std::ssize(slides);
  Windows windows(x, slides, 0);
  llvm::replace(windows.loops, channel, summed);
  Axes loops = axisRange(1, channel + 1);
  loops.push_back(summed);
  llvm::append_range(loops, axisRange(x.rank(), summed));
  return mergeAxes(contract(windows.elements, windows.loops, filters, loops, x.rank()), 1, channel);
}

Results convolution(Node &n) {
  auto [x, w, bias] = n.inputs<3>();
  Geometry geometry(n, kernelOfWeights(n, x, w, bias));
  geometry.fit(n, x);
  return {addBias(n, convolve(n, x, w, geometry.slides, n.integer("group", 1)), bias)};
}

Results causalConvolution(Node &n) {
  auto [x, w, bias, past] = n.inputs<4>();
  n.need(n.expect().rank(x, 3).sameDType(past, x));
  Slide slide = {firstSpatial, kernelOfWeights(n, x, w, bias)[0], 1, n.integer("dilation", 1), 0,
                 x.extent(2)};
  n.need(n.expect().within("dilation", slide.dilation, 1).sameExtent(w, 0, x, 1));
  Shape state = {x.extent(0), x.extent(1), slide.span() - 1};
  n.need(n.expect().shape(past, state));
  Tensor all = join({past ? assumeShape(past, state) : broadcastTo(x.scalar(0), state), x}, 2);
  Tensor y = addBias(n, convolve(n, all, w, {slide}, x.extent(1)), bias);
  return {n.choice("activation") == "none" ? y : y * sigmoid(y),
          sliceAlong(all, 2, x.extent(2), state[2])};
}

/// Adds each element of `windows`, which is `[batch, channels, kernel..., window...]`, to its place
/// in an image: the transpose of `Windows`.
Tensor overlay(Tensor windows, ArrayRef<Slide> slides, ArrayRef<Extent> image) {
  Builder &b = windows.builder();
  SmallVector<AffineExpr> position = {b.getAffineDimExpr(0), b.getAffineDimExpr(1)};
  for (const Slide &slide : slides)
    position.push_back(b.getAffineDimExpr(slide.axis) * slide.dilation +
                       b.getAffineDimExpr(slide.axis + slides.size()) * slide.stride -
                       slide.before.expr(b.getContext()));
  Shape shape = {windows.extent(0), windows.extent(1)};
  llvm::append_range(shape, image);
  return spread(windows, position, shape);
}

Results transposedConvolution(Node &n) {
  auto [x, w, bias] = n.inputs<3>();
  Geometry geometry(n, kernelOfWeights(n, x, w, bias));
  int64_t rank = std::ssize(geometry.slides), groups = n.integer("group", 1);
  Axes extra = perAxis(n, "output_padding", rank, 0), wanted = perAxis(n, "output_shape", rank, 1);
  Shape image;
  for (auto [i, slide] : llvm::enumerate(geometry.slides)) {
    Extent extent = x.extent(slide.axis);
    Extent full = (extent - 1) * slide.stride + slide.span() + extra[i];
    if (n.has("output_shape")) {
      // A larger output only grows at its end.
      n.need(n.expect().isStatic(full, "the image, beside output_shape,"));
      geometry.sharePadding(i, std::max<int64_t>(full.size() - wanted[i], 0));
      image.push_back(wanted[i]);
      continue;
    }
    if (geometry.keepsSize())
      geometry.sharePadding(i, full - extent * slide.stride);
    image.push_back(full - slide.before - geometry.after[i]);
    n.needNonNegative(image.back(), "the pads are larger than the output");
  }

  n.need(n.expect().sameExtent(x, 1, w, 0));
  Shape channels = {groups, n.share(x.extent(1), groups, "the number of input channels")};
  // The loops are the batch, the group, the output channel, the kernel, the image, and the sum.
  int64_t summed = 3 + 2 * rank;
  Axes imageLoops = {0, 1, summed}, weightLoops = {1, summed};
  llvm::append_range(imageLoops, axisRange(3 + rank, summed));
  llvm::append_range(weightLoops, axisRange(2, 3 + rank));
  Tensor windows = contract(splitAxis(x, 1, channels), imageLoops, splitAxis(w, 0, channels),
                            weightLoops, summed);
  return {addBias(n, overlay(mergeAxes(windows, 1, 2), geometry.slides, image), bias)};
}

Geometry poolingGeometry(Node &n, const Input &x) {
  n.need(n.expect().isNumeric(x).rankAtLeast(x, 3).that(n.has("kernel_shape"),
                                                        "needs the attribute kernel_shape"));
  Geometry geometry(n, perAxis(n, "kernel_shape", x.rank() - firstSpatial, 1));
  geometry.fit(n, x, n.flag("ceil_mode"));
  return geometry;
}

/// The position in all of `x` of the first maximum of each window.
Tensor positionsOfMaxima(Node &n, Tensor x, const Slides &slides, const Windows &windows,
                         Tensor maxima) {
  Tensor everywhere = convert(positionsWithin(x, x.axes()), n.builder().getI64Type());
  Tensor isMaximum =
      notEqual(windows.elements, windows.elements) |
      equal(windows.elements, placeAxes(maxima, otherAxes(windows.elements.rank(), windows.within),
                                        windows.elements.shape()));
  Tensor candidates = select(isMaximum, Windows(everywhere, slides, HUGE_VAL).elements, HUGE_VAL);
  Tensor first = reduce(Combiner::min, candidates, windows.within);
  if (!n.flag("storage_order"))
    return first;
  Axes order = x.axes();
  std::reverse(order.begin() + firstSpatial, order.end());
  Tensor byColumns = permute(positionsWithin(permute(x, order), x.axes()), order);
  return convert(take(reshape(byColumns, x.size()), 0, first), first.dtype());
}

Results maxPool(Node &n) {
  auto [x] = n.inputs<1>();
  Geometry geometry = poolingGeometry(n, x);
  Windows windows(x, geometry.slides, -HUGE_VAL);
  Tensor maxima = reduce(Combiner::max, windows.elements, windows.within);
  return {maxima, positionsOfMaxima(n, x, geometry.slides, windows, maxima)};
}

Results averagePool(Node &n) {
  auto [x] = n.inputs<1>();
  n.need(n.expect().isFloat(x));
  Geometry geometry = poolingGeometry(n, x);
  bool countsPadding = n.flag("count_include_pad"), isAlwaysFull = !n.flag("ceil_mode");
  for (auto [slide, after] : llvm::zip_equal(geometry.slides, geometry.after)) {
    isAlwaysFull &= slide.before == 0 && after == 0;
    // ONNX's reference counts what overhangs the padding; ONNX Runtime and PyTorch do not.
    if (countsPadding && n.flag("ceil_mode"))
      n.needNonNegative(slide.before + x.extent(slide.axis) + after -
                            (slide.count - 1) * slide.stride - slide.span(),
                        "sdfuse lacks count_include_pad for windows that overhang the padding");
  }
  if (!countsPadding && !isAlwaysFull)
    return {meanWithoutPadding(x, geometry.slides)};
  Windows windows(x, geometry.slides, 0);
  return {mean(windows.elements, windows.within)};
}

Tensor lpNormOver(Node &n, Tensor x, ArrayRef<int64_t> axes, KeepDims keep) {
  int64_t p = n.integer("p", 2);
  n.need(n.expect().within("p", p, 1));
  Tensor total = sum(pow(abs(x), p), axes, keep);
  return p == 2 ? rootOfSquares(total) : pow(total, 1.0 / p);
}

Results lpPool(Node &n) {
  auto [x] = n.inputs<1>();
  n.need(n.expect().isFloat(x));
  Windows windows(x, poolingGeometry(n, x).slides, 0);
  return {lpNormOver(n, windows.elements, windows.within, KeepDims::No)};
}

Definition global(Tensor (*formula)(Node &, Tensor, ArrayRef<int64_t>, KeepDims)) {
  return [formula](Node &n) -> Results {
    auto [x] = n.inputs<1>();
    n.need(n.expect().isFloat(x).rankAtLeast(x, firstSpatial));
    return {formula(n, x, axisRange(firstSpatial, x.rank()), KeepDims::Yes)};
  };
}

} // namespace

Mappings convolutionMappings() {
#define WINDOWS "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides "
  return {
      {"Conv", 1, "X W B?", WINDOWS "group", convolution},
      {"ConvTranspose", 11, "X W B?", WINDOWS "group output_padding output_shape",
       transposedConvolution},
      {"CausalConvWithState", 27, "input weight bias? past_state?",
       "activation=none|silu|swish dilation", causalConvolution},
      {"MaxPool", 1, "X", WINDOWS "ceil_mode storage_order", maxPool},
      {"AveragePool", 1, "X", WINDOWS "ceil_mode count_include_pad", averagePool},
      {"LpPool", 2, "X", WINDOWS "ceil_mode p", lpPool},
      {"GlobalAveragePool", 1, "X", "",
       global([](Node &, Tensor x, ArrayRef<int64_t> axes, KeepDims keep) {
         return mean(x, axes, keep);
       })},
      {"GlobalMaxPool", 1, "X", "",
       global([](Node &, Tensor x, ArrayRef<int64_t> axes, KeepDims keep) {
         return reduce(Combiner::max, x, axes, keep);
       })},
      {"GlobalLpPool", 2, "X", "p", global(lpNormOver)},
  };
#undef WINDOWS
}

} // namespace sdfuse::sd::onnx
