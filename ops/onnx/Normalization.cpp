// Ops that rescale slices of a tensor by their own statistics, or by stored ones.

#include "ops/formulas/Windows.h"
#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

Tensor meanSquare(Tensor x, ArrayRef<int64_t> axes) { return mean(square(x), axes, KeepDims::Yes); }

Tensor inverseDeviation(Node &n, Tensor centred, ArrayRef<int64_t> axes) {
  return 1 / sqrt(meanSquare(centred, axes) + n.real("epsilon", 1e-5));
}

/// `x` in its own precision or in that of `stash_type`, whichever is higher.
Tensor stashed(Node &n, Tensor x) {
  Type stash = n.dtype("stash_type", n.builder().getF32Type());
  n.need(isa<FloatType>(stash), "stash_type must be a float type");
  return stash.isF64() ? convert(x, stash) : widened(x);
}

Axes trailingAxes(Node &n, const Input &x) {
  return axisRange(n.axisOf(x, n.integer("axis", -1)), x.rank());
}

Tensor broadcastLike(Node &n, const Input &parameter, Tensor model) {
  n.need(n.expect().isFloat(parameter));
  return convert(broadcastInput(n, parameter, model.shape()), model.dtype());
}

Results layerNorm(Node &n) {
  auto [x, scale, bias] = n.storedInputs<3>();
  n.need(n.expect().isFloat(x));
  Axes axes = trailingAxes(n, x);
  Tensor wide = stashed(n, x), centre = mean(wide, axes, KeepDims::Yes), centred = wide - centre;
  Tensor factor = inverseDeviation(n, centred, axes);
  Tensor y = centred * factor * broadcastLike(n, scale, wide);
  Type stash = n.dtype("stash_type", n.builder().getF32Type());
  return {convert(bias ? y + broadcastLike(n, bias, wide) : y, x.dtype()), convert(centre, stash),
          convert(factor, stash)};
}

Results rmsNorm(Node &n) {
  auto [x, scale] = n.storedInputs<2>();
  n.need(n.expect().isFloat(x));
  Tensor wide = stashed(n, x);
  Tensor y = wide * inverseDeviation(n, wide, trailingAxes(n, x));
  return {convert(y * broadcastLike(n, scale, wide), scale.dtype())};
}

/// Normalizes over the axes from 2 on.
Tensor normalizeInstances(Node &n, Tensor x) {
  Axes axes = axisRange(2, x.rank());
  Tensor centred = deviations(x, axes);
  return centred * inverseDeviation(n, centred, axes);
}

Tensor scaleChannels(Node &n, Tensor x, const Input &scale, const Input &bias) {
  n.need(
      n.expect().isFloat(scale).isFloat(bias).shape(scale, x.extent(1)).shape(bias, x.extent(1)));
  return x * alongAxis(scale, 1, x) + alongAxis(bias, 1, x);
}

Results instanceNorm(Node &n) {
  auto [x, scale, bias] = n.inputs<3>();
  n.need(n.expect().isFloat(x).rankAtLeast(x, 2));
  return {scaleChannels(n, normalizeInstances(n, x), scale, bias)};
}

Results groupNorm(Node &n) {
  auto [x, scale, bias] = n.storedInputs<3>();
  n.need(n.expect().isFloat(x).rankAtLeast(x, 2));
  int64_t groups = n.integer("num_groups");
  Extent members = n.share(x.extent(1), groups, "the number of channels");
  Tensor grouped = normalizeInstances(n, splitAxis(stashed(n, x), 1, {groups, members}));
  // Opset 21 went from a scale for each group to one for each channel.
  Tensor y = scaleChannels(n, n.opset < 21 ? grouped : reshape(grouped, x.shape()), scale, bias);
  return {convert(reshape(y, x.shape()), x.dtype())};
}

Results batchNorm(Node &n) {
  auto [stored, scale, bias, storedMean, storedVariance] = n.storedInputs<5>();
  n.need(n.expect().isFloat(stored).rankAtLeast(stored, 1));
  Tensor x = widened(stored.rank() == 1 ? insertAxis(stored, 1) : stored);
  auto perChannel = [&](const Input &parameter) {
    n.need(n.expect().isFloat(parameter).shape(parameter, x.extent(1)));
    return convert(assumeShape(parameter, x.extent(1)), x.dtype());
  };
  Tensor centre = perChannel(storedMean), variance = perChannel(storedVariance);
  double momentum = n.real("momentum", 0.9);
  Results results(1);
  if (n.flag("training_mode")) {
    auto update = [&](Tensor &statistic, Tensor current, Type dtype) {
      results.push_back(convert(statistic * momentum + current * (1 - momentum), dtype));
      statistic = current;
    };
    Axes others(otherAxes(x.rank(), 1));
    update(centre, mean(x, others), storedMean.dtype());
    update(variance, mean(square(deviations(x, others)), others), storedVariance.dtype());
  }
  Tensor y = n.call("batchnorm", {x, centre, variance, perChannel(scale), perChannel(bias)},
                    {{"epsilon", n.builder().getF64FloatAttr(n.real("epsilon", 1e-5))},
                     {"axes", n.builder().getDenseI64ArrayAttr(1)}});
  results[0] = convert(reshape(y, stored.shape()), stored.dtype());
  return results;
}

Results meanVarianceNorm(Node &n) {
  auto [x] = n.inputs<1>();
  Axes axes = n.integers("axes", {0, 2, 3});
  if (axes.empty())
    axes = x.axes();
  n.need(n.expect().isFloat(x).axes(x, axes));
  Tensor centred = deviations(x, axes);
  return {centred / (rootOfSquares(meanSquare(centred, axes)) + n.real("epsilon", 1e-9))};
}

Results lpNorm(Node &n) {
  auto [x] = n.inputs<1>();
  int64_t axis = n.axisOf(x, n.integer("axis", -1)), p = n.integer("p", 2);
  n.need(n.expect().isFloat(x).within("p", p, 1, 2));
  Tensor total = sum(p == 1 ? abs(x) : square(x), axis, KeepDims::Yes);
  Tensor divisor = select(equal(total, 0), 1, total);
  return {x / (p == 1 ? divisor : sqrt(divisor))};
}

Results localResponseNorm(Node &n) {
  auto [x] = n.inputs<1>();
  int64_t size = n.integer("size");
  n.need(n.expect().isFloat(x).rankAtLeast(x, 2).within("size", size, 1));
  Windows channels(square(x), Slide{1, size, 1, 1, (size - 1) / 2, x.extent(1)}, 0);
  Tensor energy = sum(channels.elements, channels.within) * (n.real("alpha", 1e-4) / size);
  return {x / pow(n.real("bias", 1) + energy, n.real("beta", 0.75))};
}

} // namespace

Mappings normalizationMappings() {
  return {
      {"LayerNormalization", 17, "X Scale B?", "axis epsilon stash_type:type", layerNorm},
      {"RMSNormalization", 23, "X scale", "axis epsilon stash_type:type", rmsNorm},
      {"InstanceNormalization", 6, "input scale B", "epsilon", instanceNorm},
      {"GroupNormalization", 18, "X scale bias", "epsilon num_groups stash_type:type", groupNorm},
      {"BatchNormalization", 9, "X scale B input_mean input_var", "epsilon momentum training_mode",
       batchNorm},
      {"MeanVarianceNormalization", 9, "X", "axes epsilon", meanVarianceNorm},
      {"LpNormalization", 1, "input", "axis p", lpNorm},
      {"LRN", 1, "X", "alpha beta bias size", localResponseNorm},
  };
}

} // namespace sdfuse::sd::onnx
