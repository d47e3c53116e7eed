// Reductions and statistics.

#include "../Row.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sdfuse::test {

static Axes axesOrAll(const Nd &x, const Axes &axes) { return axes.empty() ? x.axes() : axes; }

static const std::vector<Refusal> badAxes = {
    {{{real({m, n})}, {{2}}}, "axis 2 is out of range: x has shape [3, 5]"},
    {{{real({m, n})}, {{1, -1}}}, "axis 1 is named twice"}};

/// `x` has rank 2 and is reduced along each axis and both.
static Row reduction(const std::string &op, const Fold &fold, ResultType resultType = sameType,
                     const Input &x = real({m, n})) {
  auto reference = [=](const Call &c) {
    return foldAlong(c[0], c.has(1) ? c.listAt(1) : axesOrAll(c[0], c.listAt(1)),
                     c.barg(0) || c.targ(0) != 0, fold);
  };
  return {op,        Takes::Numbers,
          reference, {{{x}, {{-1}}}, {{x}, {{0}, {}, {true}}}, {{x}}},
          badAxes,   std::move(resultType)};
}

static Doubles mapped(const Doubles &v, const std::function<double(double)> &f) {
  return each(Nd({std::ssize(v)}, v), f).data;
}

static Doubles negated(const Doubles &v) { return mapped(v, std::negate()); }

static Doubles magnitudes(const Doubles &v) {
  return mapped(v, [](double x) { return std::abs(x); });
}

static double sumOfSquares(const Doubles &v) {
  return std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
}

static double average(const Doubles &v) { return total(v) / std::ssize(v); }

static double variance(const Doubles &v, bool biasCorrected) {
  double centre = average(v);
  return sumOfSquares(mapped(v, [&](double x) { return x - centre; })) /
         std::max<int64_t>(std::ssize(v) - (biasCorrected ? 1 : 0), 0);
}

static double positionOfLargest(const Doubles &v) {
  double top = largest(v);
  return std::ranges::find_if(v, [&](double x) { return x == top || std::isnan(x); }) - v.begin();
}

static Row spread(const std::string &op, double exponent) {
  Row row = reduction(op, {}, floatType);
  row.reference = [=](const Call &c) {
    return foldAlong(c[0], axesOrAll(c[0], c.listAt(1)), c.barg(0), [&](const Doubles &v) {
      return std::pow(variance(v, c.barg(1, true)), exponent);
    });
  };
  row.cases.push_back({{real({m, n})}, {{1}, {}, {false, false}}});
  return row;
}

static Row position(const std::string &op, const Fold &fold) {
  Row row = reduction(op, fold, fixedType(DType::Int64), whole({m + 1, n + 1}));
  row.cases.push_back({{real({2, m, n + 1})}, {{2, 0}, {}, {}, {DType::Int32}}});
  row.refusals.push_back(
      {{{real({m, 0})}, {{1}}}, "x has shape [3, 0], which leaves no element to choose"});
  return row;
}

static Nds cumulativeSums(const Call &c) {
  const Nd &x = c[0];
  Nd groups = broadcastTo(0, x.shape);
  for (int64_t axis : axesOrAll(x, c.listAt(1, 2)))
    groups.shape[x.axis(axis)] = 1;
  std::vector<Index> order;
  forEachIndex(x.shape, [&](const Index &i) { order.push_back(i); });
  if (c.iarg(1) != 0)
    std::ranges::reverse(order);
  Nd sums = x;
  for (const Index &i : order) {
    double &running = groups.data[groups.offsetOf(i)];
    sums.data[x.offsetOf(i)] = c.iarg(0) != 0 ? running : running + x[i];
    running += x[i];
  }
  return sums;
}

static Nds sufficientStatistics(const Call &c) {
  Axes axes = axesOrAll(c[0], c[1].integers());
  double shift = c.scalarAt(2, 0), count = 1;
  for (int64_t axis : axes)
    count *= c[0].extent(axis);
  Nds results = {count, sum(c[0] - shift, axes, false),
                 foldAlong(c[0] - shift, axes, false, sumOfSquares)};
  if (c.has(2) || !c.arguments.targs.empty())
    results.emplace_back(shift);
  return results;
}

static void addStatistics(Table &table) {
  Input x = real({m, n});
  table.push_back(
      {"sufficient_statistics",
       Takes::Numbers,
       sufficientStatistics,
       {{{x, list({0})}, {.targs = {1}}},
        {{x, list({-1})}},
        {{x, list({})}},
        {{real({m, 2, n}), list({2, 0}).as(DType::Int32), real({})}}},
       {{{{x, list({2})}}, "axis 2 is out of range: x has shape [3, 5]"},
        {{{x, list({0.5}).as(DType::Float32)}}, "axes holds 0.500000, expected whole numbers"},
        {{{x, list({0}), real({2})}}, "shift has shape [2], expected a scalar"}}});
  table.push_back({"normalize_moments",
                   Takes::Anything,
                   [](const Call &c) -> Nds {
                     Nd mean = c[1] / c[0].data[0];
                     return {mean + c.scalarAt(3, 0), c[2] / c[0].data[0] - mean * mean};
                   },
                   {{{positive({}), x, positive({m, n})}, {.targs = {0.5}}},
                    {{positive({1}), real({n}), positive({n}), real({})}},
                    {{positive({}), real({}), positive({})}}},
                   {{{{x, x, x}}, "count has shape [3, 5], expected a scalar"},
                    {{{real({}), x, real({n})}}, "squares has shape [5] but sum has shape [3, 5]"}},
                   floatType});
  Row moments = reduction("moments", {}, floatType);
  moments.reference = [](const Call &c) -> Nds {
    Axes axes = axesOrAll(c[0], c.listAt(1));
    bool keep = c.barg(0) || c.targ(0) != 0;
    return {mean(c[0], axes, keep),
            foldAlong(c[0], axes, keep, [](const Doubles &v) { return variance(v, false); })};
  };
  moments.cases.push_back({{real({m, 2, n}), list({0, 2}).as(DType::Float32)}, {.targs = {1}}});
  table.push_back(moments);
}

void addReductionRows(Table &table) {
  Row sums = reduction("reduce_sum", total);
  for (const Axes &axes : {Axes{1}, {0, 2}, {2, 1}, {0, 1}})
    sums.cases.push_back({{real({m, 4, n})}, {axes}});
  sums.cases.push_back({{real({m, n}), list({1})}, {{0}}});
  sums.cases.push_back({{real({m, n}), list({})}});
  sums.cases.push_back({{real({})}});
  table.push_back(sums);
  table.push_back(reduction("reduce_mean", average, floatType));
  table.push_back(reduction("reduce_max", largest));
  table.push_back(reduction("reduce_min", [](const Doubles &v) { return -largest(negated(v)); }));
  table.push_back(reduction(
      "reduce_prod",
      [](const Doubles &v) { return std::accumulate(v.begin(), v.end(), 1.0, std::multiplies()); },
      sameType, real({m, n}, 0.75, 1.25)));
  table.push_back(
      reduction("reduce_norm1", [](const Doubles &v) { return total(magnitudes(v)); }, floatType));
  table.push_back(reduction(
      "reduce_norm2", [](const Doubles &v) { return std::sqrt(sumOfSquares(v)); }, floatType));
  table.push_back(reduction(
      "reduce_normmax", [](const Doubles &v) { return v.empty() ? 0 : largest(magnitudes(v)); },
      floatType));
  table.push_back(reduction("reduce_sqnorm", sumOfSquares, floatType));
  Row logSumExp = reduction(
      "reduce_logsumexp",
      [](const Doubles &v) {
        double shift = std::isfinite(largest(v)) ? largest(v) : 0;
        return shift + std::log(total(mapped(v, [&](double x) { return std::exp(x - shift); })));
      },
      floatType);
  logSumExp.cases[1].arguments = {{0}, {1}};
  table.push_back(logSumExp);

  auto isTrue = [](double x) { return x != 0; };
  for (Row row : {reduction(
                      "any", [=](const Doubles &v) { return std::ranges::any_of(v, isTrue); },
                      fixedType(DType::Bool), whole({m, n}, 0, 1)),
                  reduction(
                      "all", [=](const Doubles &v) { return std::ranges::all_of(v, isTrue); },
                      fixedType(DType::Bool), whole({m, n}, -4, 4))}) {
    row.takes = Takes::Anything;
    table.push_back(row);
  }
  table.push_back(spread("var", 1));
  table.push_back(spread("std", 0.5));
  table.push_back(position("argmax", positionOfLargest));
  table.push_back(
      position("argmin", [](const Doubles &v) { return positionOfLargest(negated(v)); }));

  Input x = real({m, n});
  table.push_back(
      {"dot",
       Takes::Numbers,
       [](const Call &c) { return sum(c[0] * c[1], axesOrAll(c[0], c.listAt(2)), c.barg(0)); },
       {{{x, x}, {{1}}}, {{x, x}, {{0}, {}, {true}}}, {{x, x}}},
       {{{{x, real({n})}}, "y has shape [5] but x has shape [3, 5]"}}});
  table.push_back({"cumsum",
                   Takes::Numbers,
                   cumulativeSums,
                   {{{x}, {{0, 0, 1}}},
                    {{x}, {{1, 0, 0}}},
                    {{x, list({-1})}, {{1, 1}}},
                    {{x}, {{0, 1}}},
                    {{real({m, 2, n})}, {{0, 0, 2, 0}}}},
                   {{{{x}, {{0, 0, 2}}}, "axis 2 is out of range: x has shape [3, 5]"}}});
  addStatistics(table);
}

} // namespace sdfuse::test
