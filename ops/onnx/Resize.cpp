// Resampling, one axis at a time. Coordinates and weights are float64, and few.

#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

/// How one axis changes.
struct Stretch {
  int64_t axis;
  Extent from, to;
  /// Absent where it is `to / from` of a dynamic extent.
  std::optional<double> scale;
  /// The part of the axis to read, as fractions of it.
  double start = 0, end = 1;
};

struct Resampler {
  explicit Resampler(Node &n)
      : n(n), mode(n.choice("mode")), rounding(n.choice("nearest_mode")),
        transform(n.choice("coordinate_transformation_mode")),
        cubic(n.real("cubic_coeff_a", -0.75)), outside(n.real("extrapolation_value", 0)),
        excludesOutside(n.flag("exclude_outside")), antialiases(n.flag("antialias")) {}

  bool crops() const { return transform == "tf_crop_and_resize"; }
  Tensor real(Tensor x) const { return convert(x, n.builder().getF64Type()); }

  /// Where each element of the result lies on the input's axis.
  Tensor coordinates(const Stretch &s) const {
    Tensor i = real(n.iota(s.to)), from = real(n.index(s.from)), to = real(n.index(s.to));
    Tensor scale = s.scale ? i.scalar(*s.scale) : to / from, centred = (i + 0.5) / scale - 0.5;
    if (transform == "half_pixel")
      return centred;
    if (transform == "half_pixel_symmetric")
      return from / 2 * (1 - to / (scale * from)) + centred;
    if (transform == "pytorch_half_pixel")
      return select(to > 1, centred, 0);
    if (transform == "asymmetric")
      return i / scale;
    if (transform == "align_corners")
      return select(to > 1, i * (from - 1) / (to - 1), 0);
    double span = s.end - s.start;
    return select(to > 1, i * span * (from - 1) / (to - 1), span * (from - 1) / 2) +
           s.start * (from - 1);
  }

  Tensor clamped(Tensor positions, Extent extent) const {
    Tensor last = n.index(extent - 1);
    return minimum(maximum(convert(positions, last.dtype()), 0), last);
  }

  Tensor nearest(Tensor at) const {
    if (rounding == "floor" || rounding == "ceil")
      return map(rounding == "floor" ? Fn::floor : Fn::ceil, {at});
    return rounding == "round_prefer_ceil" ? map(Fn::floor, {at + 0.5}) : map(Fn::ceil, {at - 0.5});
  }

  Tensor weightAt(Tensor distance) const {
    Tensor d = abs(distance);
    if (mode == "linear")
      return maximum(1 - d, 0);
    Tensor inner = ((cubic + 2) * d - (cubic + 3)) * d * d + 1;
    return select(d <= 1, inner, select(d < 2, cubic * (((d - 5) * d + 8) * d - 4), 0));
  }

  Tensor interpolate(Tensor x, const Stretch &s, Tensor at) const {
    if (antialiases)
      n.need(
          n.expect().isStatic(s.from, "an antialiased axis").isStatic(s.to, "an antialiased axis"));
    double squeeze = antialiases ? std::min(s.scale.value_or(1), 1.0) : 1;
    double reach = std::ceil((mode == "linear" ? 1 : 2) / squeeze);
    n.need(reach <= largestExtent, "the scale is too small to antialias");
    // These are `[taps, outputs]`.
    Tensor offsets = insertAxis(real(n.iota(2 * static_cast<int64_t>(reach))) - (reach - 1), 1);
    Tensor taps = map(Fn::floor, {at}) + offsets, weights = weightAt((taps - at) * squeeze);
    if (excludesOutside)
      weights = select(isWithin(taps, s.from), weights, 0);
    if (excludesOutside || antialiases)
      weights = weights / sum(weights, 0, KeepDims::Yes);
    Tensor samples = take(x, s.axis, clamped(taps, s.from));
    return sum(samples *
                   placeAxes(convert(weights, x.dtype()), {s.axis, s.axis + 1}, samples.shape()),
               s.axis);
  }

  Tensor resample(Tensor x, const Stretch &s) const {
    if (s.from == s.to && s.scale.value_or(1) == 1 && s.start == 0 && s.end == 1)
      return x;
    if (s.to != 0)
      n.needNonNegative(s.from - 1, "cannot resize axis " + Twine(s.axis) + ", which is empty");
    Tensor at = coordinates(s);
    Tensor y =
        mode == "nearest" ? take(x, s.axis, clamped(nearest(at), s.from)) : interpolate(x, s, at);
    if (!crops())
      return y;
    return select(placeAxes((at < 0) | (at > at.scalarOf(s.from - 1)), s.axis, y.shape()), outside,
                  y);
  }

  Node &n;
  StringRef mode, rounding, transform;
  double cubic, outside;
  bool excludesOutside, antialiases;
};

/// `floor(extent * scale + bias)`, which stays dynamic for whole scales and their reciprocals.
Extent scaled(Node &n, Extent extent, double scale, double bias = 0) {
  n.need(scale > 0 && scale * std::max<int64_t>(extent.sizeOr(1), 1) <= largestExtent,
         "a scale is out of range");
  if (scale == std::trunc(scale))
    return extent * static_cast<int64_t>(scale);
  if (int exponent = 0; bias == 0 && std::frexp(scale, &exponent) == 0.5 && exponent > -32)
    return extent.floorDiv(int64_t{2} << -exponent);
  n.need(n.expect().isStatic(extent, "an axis with a fractional scale"));
  return static_cast<int64_t>(extent.size() * scale + bias);
}

void fitSizes(Node &n, MutableArrayRef<Stretch> stretches, ArrayRef<Extent> sizes,
              StringRef policy) {
  for (auto [s, size] : llvm::zip_equal(stretches, sizes)) {
    s.to = size;
    if (policy != "stretch")
      n.need(n.expect().isStatic(s.from, "the aspect ratio").isStatic(s.to, "the aspect ratio"));
    if (s.from.isStatic() && s.to.isStatic())
      s.scale = s.to == 0 ? 1 : static_cast<double>(s.to.size()) / s.from.size();
  }
  if (policy == "stretch")
    return;
  auto [least, most] = std::ranges::minmax(stretches, {}, &Stretch::scale);
  for (Stretch &s : stretches) {
    s.scale = (policy == "not_larger" ? least : most).scale;
    s.to = scaled(n, s.from, *s.scale, 0.5);
  }
}

Results resize(Node &n) {
  auto [x, roiInput, scalesInput, sizesInput] = n.inputs<4>();
  Resampler resampler(n);
  StringRef policy = n.choice("keep_aspect_ratio_policy");
  Axes axes = n.integers("axes", x.axes());
  SmallVector<double> scales, roi;
  n.need(n.expect().rankAtLeast(x, 1).axes(x, axes).known(scalesInput, scales));
  Shape sizes = sizesInput ? n.shapeIn(sizesInput) : Shape();
  n.need(scales.empty() != sizes.empty() && scales.size() + sizes.size() == axes.size(),
         "needs either scales or sizes, with " + Twine(axes.size()) + " entries");
  if (resampler.crops())
    n.need(n.expect()
               .known(roiInput, roi)
               .that(roi.size() == 2 * axes.size(), "roi needs two entries for each axis"));

  SmallVector<Stretch> stretches;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    Stretch &s = stretches.emplace_back(axis, x.extent(axis));
    if (!scales.empty())
      s.to = scaled(n, s.from, *(s.scale = scales[i]));
    if (!roi.empty())
      std::tie(s.start, s.end) = std::tie(roi[i], roi[axes.size() + i]);
  }
  if (!sizes.empty())
    fitSizes(n, stretches, sizes, policy);

  bool rounds = !x.isFloat() && resampler.mode != "nearest";
  Tensor y = x;
  if (rounds)
    y = asPreciseFloat(x);
  for (const Stretch &s : stretches)
    y = resampler.resample(y, s);
  return {rounds ? convert(map(Fn::round, {y}), x.dtype()) : y};
}

} // namespace

Mappings resizeMappings() {
  return {{"Resize", 11, "X roi? scales? sizes?",
           "antialias axes cubic_coeff_a exclude_outside extrapolation_value "
           "mode=nearest|linear|cubic "
           "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
           "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
           "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|"
           "align_corners|asymmetric|tf_crop_and_resize",
           resize}};
}

} // namespace sdfuse::sd::onnx
