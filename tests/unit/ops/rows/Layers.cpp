// Matrix products, the layers built on them, and attention.

#include "../Row.h"

#include <algorithm>
#include <cmath>

namespace sdfuse::test {

/// Swaps the last two axes.
static Nd transposed(const Nd &x, bool when = true) {
  if (!when || x.rank() < 2)
    return x;
  auto swapLast = [](Index i) {
    std::swap(i[i.size() - 2], i[i.size() - 1]);
    return i;
  };
  return generate(swapLast(x.shape), [&](const Index &i) { return x[swapLast(i)]; });
}

/// NumPy's `a @ b`.
static Nd product(const Nd &a, const Nd &b) {
  if (b.rank() == 1)
    return sum(a * b, {-1}, false);
  if (a.rank() == 1)
    return sum(a.reshaped({a.size(), 1}) * b, {-2}, false);
  return matrixProduct(a, b);
}

static Nds matmul(const Call &c) {
  Nd result = product(transposed(c[0], c.iarg(0) != 0), transposed(c[1], c.iarg(1) != 0));
  return c.targ(0, 1) * transposed(result, c.iarg(2) != 0 && c[0].rank() > 1 && c[1].rank() > 1);
}

static Nds tensorDot(const Call &c) {
  int64_t count = c.iarg(0);
  Shape shape;
  // An operand as a matrix, with a column for each combination of its summed axes.
  auto asMatrix = [&](const Nd &x, int64_t firstArgument) {
    Axes order = x.axes();
    int64_t rows = 1, depth = 1;
    for (int64_t pair = 0; pair < count; ++pair) {
      int64_t axis = x.axis(c.iarg(firstArgument + pair));
      std::erase(order, axis);
      order.push_back(axis);
      depth *= x.shape[axis];
    }
    for (int64_t kept = 0; kept < x.rank() - count; ++kept)
      rows *= shape.emplace_back(x.shape[order[kept]]);
    return permuted(x, order).reshaped({rows, depth});
  };
  Nd a = asMatrix(c[0], 1), b = asMatrix(c[1], 2 + count);
  return product(a, transposed(b)).reshaped(shape);
}

static Nd linear(const Call &c) {
  return product(c[0], transposed(c[1], c.iarg(0) != 0)) + (c.has(2) ? c[2] : 0);
}

static Nds attend(const Nd &q, const Nd &k, const Nd &v, const Call &c, size_t mask) {
  Nd scores = product(transposed(k), q) / (c.iarg(0, 1) != 0 ? std::sqrt(q.extent(-2)) : 1);
  if (c.has(mask)) {
    Shape shape(q.rank(), 1);
    shape.front() = c[mask].shape[0];
    shape[q.rank() - 2] = c[mask].shape[1];
    scores = scores + (c[mask].reshaped(shape) - 1) * 1e9;
  }
  Nd weights = exp(logSoftmax(scores, -2));
  return c.iarg(1) != 0 ? Nds{product(v, weights), weights} : Nds(product(v, weights));
}

static Nds multiHeadAttention(const Call &c) {
  auto project = [&](size_t operand) {
    Nd x = c[operand];
    x.shape.insert(x.shape.begin() + 1, 1);
    return product(c[operand + 3], x);
  };
  Nds results = attend(project(0), project(1), project(2), c, 7);
  Shape byHead = results[0].shape;
  results[0] =
      product(transposed(c[6]), results[0].reshaped({byHead[0], byHead[1] * byHead[2], byHead[3]}));
  return results;
}

static void addAttention(Table &table) {
  Input mask = constant({2, 3}, {1, 0, 1, 0, 1, 1}).as(DType::Float32);
  Input q = real({m, 4, 2}), k = real({m, 4, n}), v = real({m, 3, n});
  table.push_back(
      {"dot_product_attention",
       Takes::Floats,
       [](const Call &c) { return attend(c[0], c[1], c[2], c, 3); },
       {{{q, k, v}, {{1, 0}}},
        {{real({2, 2, 4, n}), real({2, 2, 4, 3}), real({2, 2, m, 3}), mask}, {{0, 1}}}},
       {{{{real({m, n}), k, v}}, "queries has shape [3, 5], expected rank 3 or 4"},
        {{{q, v, v}}, "keys [3, 3, 5] has 3 along axis 1 but queries [3, 4, 2] has 4 along axis 1"},
        {{{q, k, v, mask}},
         "mask [2, 3] has 2 along axis 0 but keys [3, 4, 5] has 3 along axis 0"}}});
  Input wq = real({2, 3, 4}, -1, 1), wv = real({2, 2, 3}, -1, 1), wo = real({4, 5}, -1, 1);
  table.push_back(
      {"multi_head_dot_product_attention",
       Takes::Floats,
       multiHeadAttention,
       {{{q, k, v, wq, wq, wv, wo}, {{1, 0}}},
        {{real({2, 4, n}), real({2, 4, 3}), real({2, 3, 3}), wq, wq, wv, wo, mask}, {{1, 1}}}},
       {{{{q, k, v, wq, wq, wq, wo}},
         "wv [2, 3, 4] has 4 along axis 2 but values [3, 3, 5] has 3 along axis 1"},
        {{{q, k, v, wq, wq, wv, real({6, 5})}}, "wo has shape [6, 5], expected [4, 5]"}}});
}

void addLayerRows(Table &table) {
  Input x = real({m, 7}), w = real({7, n}), b = real({n});
  table.push_back(
      {"matmul",
       Takes::Numbers,
       matmul,
       {{{x, w}},
        {{real({m, n}), real({n, 4})}},
        {{real({n, m}), real({n, n})}, {{1, 0}, {0.5, 0}}},
        {{x, real({n, 7})}, {{0, 1, 1}}},
        {{real({7, m}), real({n, 7})}, {{1, 1}}},
        {{real({m, 2, n}), real({m, n, 3})}},
        {{real({2, 1, m, 4}), real({3, 4, n})}},
        {{real({m, 2, 7}), w}},
        {{real({m, n}), b}},
        {{real({7}), w}},
        {{b, b}}},
       {{{{x, x}}, "a [3, 7] has 7 along axis 1 but b [3, 7] has 3 along axis 0"},
        {{{real({}), b}}, "a has shape [], expected rank 1 or more"},
        {{{real({2, 1, 1}), real({3, 1, 1})}},
         "the leading axes of a [2, 1, 1] and b [3, 1, 1] do not broadcast together"}}});
  table.push_back({"tensordot",
                   Takes::Numbers,
                   tensorDot,
                   {{{real({m, 2, 3}), real({3, n, 2})}, {{2, 1, 2, 2, -1, 0}}},
                    {{real({n, 2}), real({3, n})}, {{1, 0, 1, 1}}},
                    {{real({m}), b}, {{0, 0}}}},
                   {{{{x, w}, {{1, 1, 0}}},
                     "axes must be a count, that many axes of a, the count again and as many of b"},
                    {{{x, w}, {{1, 0, 1, 0}}},
                     "a [3, 7] has 3 along axis 0 but b [7, 5] has 7 along axis 0"}}});

  std::vector<Refusal> misfits = {
      {{{x, real({n, n}), b}}, "x [3, 7] has 7 along axis 1 but w [5, 5] has 5 along axis 0"},
      {{{x, w, real({7})}}, "b [7] has 7 along axis 0 but w [7, 5] has 5 along axis 1"},
      {{{real({7}), w, b}}, "x has shape [7], expected rank 2"},
      {{{x, w.as(DType::Float64), b}}, "w is float64 but x is float32"}};
  Case varyingDepth = {{real({m, n}), real({n, 4}), real({4})}};
  table.push_back({"xw_plus_b",
                   Takes::Floats,
                   linear,
                   {{{x, w, b}}, {{x, real({n, 7}), b}, {{1}}}, varyingDepth},
                   misfits,
                   sameType,
                   "xw_plus_b_bp"});
  table.push_back({"relu_layer",
                   Takes::Floats,
                   [](const Call &c) { return maximum(linear(c), c.targ(0)); },
                   {{{x, w, b}}, {{x, w, b}, {.targs = {0.5}}}, {{x, w}}, varyingDepth},
                   misfits});
  table.push_back({"biasadd",
                   Takes::Floats,
                   [](const Call &c) { return c[0] + along(c[1], c.barg(0) ? 1 : -1, c[0]); },
                   {{{real({m, n}), b}},
                    {{real({m, n, 2, 3}), b}, {.bargs = {true}}},
                    {{real({m, n}), whole({n}).as(DType::Float16)}}},
                   {{{{x, b}}, "b [5] has 5 along axis 0 but x [3, 7] has 7 along axis 1"}},
                   sameType,
                   "biasadd_bp"});
  addAttention(table);
}

} // namespace sdfuse::test
