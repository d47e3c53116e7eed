// Losses, in every reduction mode and with every shape of weights.

#include "../Row.h"

#include <cmath>
#include <numbers>

namespace sdfuse::test {

using Unweighted = std::function<Nd(const Nd &p, const Nd &y, const Call &)>;

static Nd weigh(const Nd &errors, const Nd &given, int64_t mode) {
  Nd weights = broadcastTo(given, errors.shape);
  if (mode == 0)
    return weights * errors;
  double divisor = mode == 1   ? 1
                   : mode == 2 ? total(weights.data)
                               : total(each(weights, [](double w) { return w != 0; }).data);
  return divisor == 0 ? 0 : total((weights * errors).data) / divisor;
}

/// No weights, the three forms of a scalar, and `shape` with each subset of its extents set to 1.
static std::vector<Input> legalWeights(const Dims &shape) {
  std::vector<Input> all;
  for (unsigned ones = 0; ones < 1U << shape.size(); ++ones) {
    Dims dims = shape;
    bool isNew = true;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if ((ones >> axis & 1) != 0) {
        isNew &= dims[axis].varies();
        dims[axis] = 1;
      }
    }
    if (isNew)
      all.push_back(positive(dims));
  }
  all.insert(all.end(),
             {absent(), positive({}), positive(shape.size() == 1 ? Dims{1, 1} : Dims{1})});
  return all;
}

/// `y` has shape `[m, n]`, and the unweighted loss has `shape`. `further` follows the mode.
static Row weighted(const std::string &op, const Unweighted &error, const Input &y,
                    const Arguments &further = {}, const Dims &shape = {m, n},
                    const Input &p = real({m, n})) {
  Row row{op, Takes::Anything,
          [=](const Call &c) { return weigh(error(c[0], c[2], c), c[1], c.iarg(0)); }};
  row.resultType = floatType;
  row.backwardOp = op + "_grad";
  auto inMode = [&](int64_t mode) {
    Arguments arguments = further;
    arguments.iargs.insert(arguments.iargs.begin(), mode);
    return arguments;
  };
  for (const Input &weights : legalWeights(shape))
    for (int64_t mode : {2, 0, 1, 3})
      row.cases.push_back({{p, weights, y}, inMode(mode)});
  row.cases.push_back({{p, whole(shape, 0, 1), whole({m, n}, 0, 1).as(DType::Int32)}, inMode(3)});

  row.refusals = {
      {{{p, absent(), y}}, "needs reduction in iargs"},
      {{{p, absent(), y}, inMode(4)}, "reduction is 4, expected a LossReduce mode from 0 to 3"},
      {{{p, absent(), real({n})}, inMode(1)},
       "labels has shape [5] but predictions has shape [3, 5]"}};
  if (shape.size() == 2)
    row.refusals.push_back({{{p, real({n}), y}, inMode(1)},
                            "weights has shape [5], expected a scalar or [3, " +
                                std::to_string(shape[1].at(usualSizes)) +
                                "], where any extent may be 1"});
  return row;
}

static Nd logPoisson(const Nd &p, const Nd &y, const Call &c) {
  Nd stirling = each(y, [](double count) {
    return count >= 0 && count <= 1
               ? 0
               : count * std::log(count) - count + std::log(2 * std::numbers::pi * count) / 2;
  });
  return exp(p) - y * p + (c.iarg(1) != 0 ? stirling : 0);
}

static Nd huber(const Nd &p, const Nd &y, const Call &c) {
  double delta = c.targ(0);
  return each(abs(p - y),
              [&](double d) { return d <= delta ? d * d / 2 : delta * (d - delta / 2); });
}

static Nd meanPairwise(const Nd &p, const Nd &y, const Call &) {
  Axes within = p.axes();
  within.erase(within.begin());
  return foldAlong(p - y, within, true, [](const Doubles &d) {
    double squares = 0, count = d.size();
    for (double first : d)
      for (double second : d)
        squares += (first - second) * (first - second);
    return count > 1 ? squares / (count * (count - 1) / 2) : 0;
  });
}

static Nd softplus(const Nd &x) {
  return each(x, [](double v) { return test::softplus(v); });
}

static Nd smoothed(const Nd &y, const Call &c, double classes) {
  return y * (1 - c.targ(0)) + c.targ(0) / classes;
}

static Nd crossEntropy(const Nd &logits, const Nd &labels, int64_t axis) {
  return 0 - sum(labels * logSoftmax(logits, axis), {axis}, false);
}

static Row softmaxCrossEntropy(const Input &y) {
  Row row = weighted("softmax_cross_entropy_loss", {}, y, {.targs = {0.25}}, {m});
  row.reference = [](const Call &c) {
    Nd errors = crossEntropy(c[0], smoothed(c[2], c, c[0].extent(-1)), -1);
    if (c[0].rank() != 2)
      return weigh(errors, c[1], c.iarg(0));
    return weigh(errors.reshaped({errors.size(), 1}), c[1].reshaped({c[1].size(), 1}), c.iarg(0));
  };
  row.cases.push_back({{real({m, n}), positive({m, 1}), y}, {{0}}});
  row.cases.push_back({{real({m, 2, n}), positive({1, 2}), positive({m, 2, n})}, {{2}, {0.5}}});
  row.cases.push_back({{real({n}), absent(), positive({n})}, {{0}}});
  row.refusals.push_back({{{y, real({n}), y}, {{1}}},
                          "weights has shape [5], expected one for each example: a scalar or [3], "
                          "where any extent may be 1"});
  return row;
}

static void addWeightedLosses(Table &table) {
  Input y = real({m, n}, 0, 1), cube = real({m, 2, n});
  Row poisson = weighted("log_poisson_loss", logPoisson, real({m, n}, 0, 4), {{1}});
  for (int64_t mode : {0, 1, 2, 3})
    poisson.cases.push_back({{real({m, n}), positive({m, 1}), y}, {{mode}}});
  table.push_back(poisson);

  Row hinge = weighted(
      "hinge_loss",
      [](const Nd &p, const Nd &y, const Call &) { return maximum(1 - (2 * y - 1) * p, 0); }, y);
  hinge.cases.push_back({{cube, positive({m, 1, n}), cube}, {{2}}});
  hinge.cases.push_back({{real({}), positive({}), real({})}, {{3}}});
  table.push_back(hinge);

  Row cosine =
      weighted("cosine_distance_loss",
               [](const Nd &p, const Nd &y, const Call &c) { return 1 - sum(p * y, {c.iarg(1)}); },
               y, {{-1}}, {m, 1});
  cosine.cases.push_back({{y, positive({1, n}), y}, {{2, 0}}});
  cosine.cases.push_back({{cube, positive({m, 1, n}), cube}, {{0, 1}}});
  cosine.refusals.push_back(
      {{{y, absent(), y}, {{1, 2}}}, "axis 2 is out of range: predictions has shape [3, 5]"});
  table.push_back(cosine);

  table.push_back(weighted(
      "absolute_difference_loss", [](const Nd &p, const Nd &y, const Call &) { return abs(p - y); },
      y));
  table.push_back(weighted(
      "mean_sqerr_loss", [](const Nd &p, const Nd &y, const Call &) { return (p - y) * (p - y); },
      y));
  table.push_back(weighted("huber_loss", huber, y, {.targs = {0.75}}));
  table.back().refusals.push_back(
      {{{y, absent(), y}, {{1}, {-1}}}, "delta is -1.00, expected 0 or more"});
  table.push_back(weighted(
      "log_loss",
      [](const Nd &p, const Nd &y, const Call &c) {
        return 0 - y * log(p + c.targ(0)) - (1 - y) * log(1 - p + c.targ(0));
      },
      y, {.targs = {0.01}}, {m, n}, real({m, n}, 0.1, 0.9)));
  table.push_back(weighted("mean_pairwssqerr_loss", meanPairwise, y, {}, {m, 1}));
  table.back().cases.push_back({{cube, positive({m, 1, 1}), cube}, {{0}}});
  table.back().cases.push_back({{real({n}), absent(), real({n})}, {{1}}});
  table.push_back(weighted(
      "sigm_cross_entropy_loss",
      [](const Nd &p, const Nd &y, const Call &c) { return softplus(p) - p * smoothed(y, c, 2); },
      y, {.targs = {0.25}}));
  table.push_back(softmaxCrossEntropy(y));
}

static Nds sparseCrossEntropy(const Call &c) {
  checkIndices(c[0], {c[1].extent(-1)});
  Nd logarithms = logSoftmax(c[1], -1);
  return generate(c[0].shape, [&](Index i) {
    i.push_back(static_cast<int64_t>(c[0][i]));
    return -logarithms[i];
  });
}

void addLossRows(Table &table) {
  addWeightedLosses(table);
  Input x = real({m, n}), y = real({m, n}, 0, 1);
  table.push_back({"softmax_cross_entropy_loss_with_logits",
                   Takes::Floats,
                   [](const Call &c) { return crossEntropy(c[0], c[1], c.iarg(0, -1)); },
                   {{{x, y}}, {{x, y}, {{0}}}},
                   {{{{x, real({n})}}, "labels has shape [5] but logits has shape [3, 5]"}},
                   sameType,
                   "softmax_cross_entropy_loss_with_logits_grad"});
  table.push_back({"sparse_softmax_cross_entropy_loss_with_logits",
                   Takes::Floats,
                   sparseCrossEntropy,
                   {{{indices({m}, n + 1), real({m, n + 1})}},
                    {{indices({m, n}, 10).as(DType::Int64), real({m, n, 10})}},
                    {{indices({m}, 3).as(DType::UInt8), real({m, 3})}}},
                   {{{{real({m}), x}}, "labels is float32, expected an integer"},
                    {{{indices({n}, 2), x}}, "labels has shape [5], expected [3]"}},
                   sameType,
                   "sparse_softmax_cross_entropy_loss_with_logits_grad"});
  table.push_back({"weighted_cross_entropy_with_logits",
                   Takes::Floats,
                   [](const Call &c) {
                     return (1 - c[0]) * c[1] + (1 + (c[2] - 1) * c[0]) * softplus(0 - c[1]);
                   },
                   {{{y, x, positive({n})}}, {{y, x, positive({})}}},
                   {{{{y, x, real({m})}},
                     "weights [3] has 3 along axis 0 but logits [3, 5] has 5 along axis 1"}}});
  table.push_back({"l2_loss",
                   Takes::Numbers,
                   [](const Call &c) { return Nd(total((c[0] * c[0]).data) / 2); },
                   {{{x}}, {{real({})}}},
                   {{{{x.as(DType::Bool)}}, "x is bool, expected a number"}},
                   floatType});
}

} // namespace sdfuse::test
