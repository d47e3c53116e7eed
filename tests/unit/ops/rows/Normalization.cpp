// Softmax and the normalisations.

#include "../Row.h"

#include <cmath>

namespace sdfuse::test {

static Nd standardized(const Nd &x, const Axes &axes, double epsilon = 0) {
  Nd centred = x - mean(x, axes);
  return each(
      centred, sqrt(mean(centred * centred, axes) + epsilon),
      [](double value, double deviation) { return deviation == 0 ? 0 : value / deviation; });
}

static Nds layerNorm(const Call &c) {
  int64_t channel = c.barg(0, true) ? 1 : -1;
  Nd scaled = standardized(c[0], c.arguments.iargs) * along(c[1], channel, c[0]);
  return c.has(2) ? scaled + along(c[2], channel, c[0]) : scaled;
}

static Nds layerNormWithEpsilon(const Call &c) {
  Axes axes = c[0].axes();
  axes.erase(axes.begin(), axes.end() - c[1].rank());
  return standardized(c[0], axes, c.targ(0, 1e-5)) * c[1] + (c.has(2) ? c[2] : 0);
}

static Nds batchNorm(const Call &c) {
  auto placed = [&](size_t input) {
    return c[input].rank() == 1 ? along(c[input], c.iarg(2, -1), c[0]) : c[input];
  };
  Nd result = (c[0] - placed(1)) / sqrt(placed(2) + c.targ(0));
  if (c.iarg(0) != 0 && c.has(3))
    result = result * placed(3);
  // Without a gamma, beta may come in its place.
  size_t beta = c.has(4) || c.iarg(0) != 0 ? 4 : 3;
  return c.iarg(1) != 0 && c.has(beta) ? result + placed(beta) : result;
}

void addNormalizationRows(Table &table) {
  Input x = real({m, n}), cube = real({m, 4, n}), perColumn = real({n});
  std::vector<Case> alongAnAxis = {{{x}}, {{x}, {{0}}}, {{cube}, {{-2}}}, {{perColumn}}};
  Refusal badAxis = {{{x}, {{2}}}, "axis 2 is out of range: x has shape [3, 5]"};
  table.push_back({"softmax",
                   Takes::Floats,
                   [](const Call &c) { return exp(logSoftmax(c[0], c.iarg(0, -1))); },
                   alongAnAxis,
                   {badAxis},
                   sameType,
                   "softmax_bp"});
  table.push_back({"log_softmax",
                   Takes::Floats,
                   [](const Call &c) { return logSoftmax(c[0], c.iarg(0, -1)); },
                   alongAnAxis,
                   {badAxis},
                   sameType,
                   "log_softmax_bp"});
  table.push_back({"standardize",
                   Takes::Floats,
                   [](const Call &c) { return standardized(c[0], c.listAt(1)); },
                   {{{x}, {{1}}}, {{cube, list({0, 1})}}},
                   {badAxis, {{{x}}, "needs at least one axis"}},
                   sameType,
                   "standardize_bp"});
  table.push_back({"layer_norm",
                   Takes::Floats,
                   layerNorm,
                   {{{x, perColumn, perColumn}, {{1}}},
                    {{cube, real({4})}, {{1, 2}}},
                    {{cube, perColumn, perColumn}, {{1}, {}, {false}}}},
                   {{{{cube, perColumn}, {{2}}},
                     "gain [5] has 5 along axis 0 but x [3, 4, 5] has 4 along axis 1"}},
                   sameType,
                   "layer_norm_bp"});
  table.push_back({"layer_norm_eps",
                   Takes::Floats,
                   layerNormWithEpsilon,
                   {{{x, perColumn, perColumn}}, {{cube, real({4, n})}, {.targs = {0.1}}}},
                   {{{{x, real({m})}}, "gain has shape [3], expected [5]"},
                    {{{x, cube}}, "x has shape [3, 5], expected rank 3 or more"}}});

  Input variance = positive({n}), plane = positive({1, 4, n});
  table.push_back({"batchnorm",
                   Takes::Floats,
                   batchNorm,
                   {{{x, perColumn, variance, perColumn, perColumn}, {{1, 1}, {0.01}}},
                    {{real({m, n, 2, 3}), perColumn, variance, perColumn}, {{1, 0, 1}, {0.01}}},
                    {{x, perColumn, variance, perColumn}, {{0, 1}, {0.01}}},
                    {{x, perColumn, variance, absent(), perColumn}, {{1, 1}, {0.01}}},
                    {{cube, plane, plane}, {{0, 0, 1, 2}, {0.01}}}},
                   {{{{x, real({m}), variance}}, "mean has shape [3], expected [5]"}}});
}

} // namespace sdfuse::test
