// Ops that rearrange elements, or read only a shape.

#include "../Row.h"

#include <algorithm>
#include <cmath>

namespace sdfuse::test {

using enum Takes;

static Nds reshape(const Call &c) {
  Shape shape = c.listAt(1, c.iarg(0) < -1 ? 1 : 0);
  if (auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = c[0].size() / elementCount(shape);
  }
  if (c.iarg(0) != -102)
    return c[0].reshaped(shape);
  return permuted(permuted(c[0], {}).reshaped({shape.rbegin(), shape.rend()}), {});
}

static Nd expanded(Nd x, int64_t axis) {
  x.shape.insert(x.shape.begin() + (axis < 0 ? axis + x.rank() + 1 : axis), 1);
  return x;
}

static Nds squeeze(const Call &c) {
  Axes axes = c.listAt(1);
  if (axes.empty())
    std::ranges::copy_if(c[0].axes(), std::back_inserter(axes),
                         [&](int64_t axis) { return c[0].extent(axis) == 1; });
  return sum(c[0], axes, false);
}

static Nd concatenated(const Nds &parts, int64_t axis) {
  axis = parts[0].axis(axis);
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  for (const Nd &part : parts)
    shape[axis] += part.shape[axis];
  return generate(shape, [&](Index i) {
    const Nd *part = parts.data();
    for (; i[axis] >= part->shape[axis]; ++part)
      i[axis] -= part->shape[axis];
    return (*part)[i];
  });
}

static Nds concat(const Call &c) {
  if (!c.barg(0))
    return concatenated(c.inputs, c.iarg(0));
  return concatenated(Nds(c.inputs.begin(), c.inputs.end() - 1), c.inputs.back().integers()[0]);
}

static Nds stack(const Call &c) {
  Nds parts;
  for (const Nd &input : c.inputs)
    parts.push_back(expanded(input, c.iarg(0)));
  return concatenated(parts, c.iarg(0));
}

static Nds cut(const Nd &x, const Shape &sizes, int64_t axis) {
  axis = x.axis(axis);
  Shape shape = x.shape;
  Nds parts;
  int64_t start = 0;
  for (int64_t size : sizes) {
    shape[axis] = size;
    parts.push_back(generate(shape, [&](Index i) {
      i[axis] += start;
      return x[i];
    }));
    start += size;
  }
  return parts;
}

static Nds split(const Nd &x, int64_t count, int64_t axis) {
  return cut(x, Shape(count, x.extent(axis) / count), axis);
}

static Nds unstack(const Call &c) {
  Nds parts = split(c[0], c[0].extent(c.iarg(0)), c.iarg(0));
  for (Nd &part : parts)
    part = sum(part, {c.iarg(0)}, false);
  return parts;
}

static Nds tile(const Call &c) {
  Shape shape = c.listAt(1);
  for (int64_t axis : c[0].axes())
    shape[axis] *= c[0].shape[axis];
  return generate(shape, [&](Index i) {
    for (int64_t axis : c[0].axes())
      i[axis] %= c[0].shape[axis];
    return c[0][i];
  });
}

static Nds reverse(const Call &c) {
  return generate(c[0].shape, [&](Index i) {
    for (int64_t axis : c.listAt(1))
      i[c[0].axis(axis)] = c[0].extent(axis) - 1 - i[c[0].axis(axis)];
    return c[0][i];
  });
}

/// The first dArg if there is one.
static DType ownType(DType input, const Arguments &given) { return fixedType(input)(input, given); }

static void addRepetitions(Table &table) {
  Input x = real({m, n});
  table.push_back({"tile",
                   Anything,
                   tile,
                   {{{x}, {{2, 3}}}, {{x, list({1, 2})}}, {{x}, {{0, 1}}}},
                   {{{{x}, {{2}}}, "repeats has 1 entries but x has shape [3, 5]"},
                    {{{x}, {{2, -1}}}, "a repeat is -1, expected 0 to 2147483647"}}});
  table.push_back(
      {"broadcast_to",
       Anything,
       [](const Call &c) { return broadcastTo(c[0], c[1].integers()); },
       {{{real({3, 1}), list({2, 3, 9})}}, {{real({}), list({4})}}, {{real({1}), list({2, 0})}}},
       {{{{x, list({3, 1})}}, "x has shape [3, 5], which does not broadcast to [3, 1]"},
        {{{x, list({5})}}, "x has shape [3, 5], which does not broadcast to [5]"},
        {{{x, list({-1, 5})}}, "an entry of shape is -1, expected 0 to 281474976710656"}}});
  table.push_back({"fill",
                   Anything,
                   [](const Call &c) { return broadcastTo(c.scalarAt(1, 0), c[0].integers()); },
                   {{{list({3, 9}), real({})}},
                    {{list({2, 3})}, {.targs = {-7}, .dargs = {DType::Int32}}},
                    {{list({0, 3})}, {.targs = {1}, .dargs = {DType::Float32}}},
                    {{list({})}, {.targs = {0.5}, .dargs = {DType::Float16}}}},
                   {{{{list({2}), x}}, "value_input has shape [3, 5], expected a scalar"}},
                   ownType});
}

static void addShapeQueries(Table &table) {
  auto add = [&](const std::string &op, const ResultType &type,
                 const std::function<Nd(const Nd &)> &query) {
    table.push_back({op,
                     Anything,
                     [=](const Call &c) { return query(c[0]); },
                     {{{real({m, n})}}, {{real({})}}, {{real({2, n})}, {.dargs = {DType::Int32}}}},
                     {{{{real({n})}, {.targs = {1}}}, "takes 0 targs but got 1"}},
                     type});
  };
  add("shape_of", fixedType(DType::Int64),
      [](const Nd &x) { return Nd({x.rank()}, {x.shape.begin(), x.shape.end()}); });
  add("size", fixedType(DType::Int64), [](const Nd &x) { return Nd(x.size()); });
  add("rank", fixedType(DType::Int32), [](const Nd &x) { return Nd(x.rank()); });
  add("zeroslike", ownType, [](const Nd &x) { return broadcastTo(0, x.shape); });
  add("ones_as", ownType, [](const Nd &x) { return broadcastTo(1, x.shape); });
  table.push_back({"size_at",
                   Anything,
                   [](const Call &c) { return Nd(c[0].extent(c.iarg(0))); },
                   {{{real({m, n})}, {{0}}}, {{real({m, n})}, {{-1}}}},
                   {{{{real({n})}, {{1}}}, "axis 1 is out of range: x has shape [5]"}},
                   fixedType(DType::Int64)});
}

static Nds range(const Call &c) {
  double start = c.scalarAt(0, 0), step = c.scalarAt(2, 2, 1);
  double count = std::max(std::ceil((c.scalarAt(1, 1) - start) / step), 0.0);
  return generate({static_cast<int64_t>(count)},
                  [&](const Index &i) { return start + step * static_cast<double>(i[0]); });
}

static void addRange(Table &table) {
  auto number = [](double value) { return constant({}, {value}); };
  table.push_back({"range",
                   Anything,
                   range,
                   {{{number(2), number(21), number(3)}},
                    {{number(5), number(-2), number(-2)}, {.dargs = {DType::Int32}}},
                    {{number(5), number(2)}},
                    {{}, {.targs = {-1, 1, 0.3}, .dargs = {DType::Float32}}}},
                   {{{{}, {.targs = {0, 1, 0}}}, "step_size is 0"},
                    {{{}, {.targs = {0, HUGE_VAL}}}, "the range does not end"}},
                   fixedType(DType::Int64)});
}

void addShapeRows(Table &table) {
  Input x = real({m, n}), cube = real({m, 4, n});
  table.push_back({"reshape",
                   Anything,
                   reshape,
                   {{{cube}, {{-1, 2}}},
                    {{cube}, {{-99, 2, -1, 2}}},
                    {{cube}, {{-102, 2, -1}}},
                    {{x, list({-1})}},
                    {{real({1, 1})}}},
                   {{{{x}, {{4, 4}}}, "cannot reshape x from [3, 5] to [4, 4]"},
                    {{{x}, {{-1, -1}}},
                     "cannot reshape x from [3, 5] to [-1, -1]: only one extent may be "
                     "negative, and it must be -1"},
                    {{{x}, {{0, -1}}},
                     "cannot reshape x from [3, 5] to [0, -1]: beside an extent of 0, the -1 "
                     "could be anything"}}});
  for (const char *op : {"permute", "transpose"})
    table.push_back({op,
                     Anything,
                     [](const Call &c) { return permuted(c[0], c.listAt(1)); },
                     {{{x}}, {{cube}, {{2, 0, 1}}}, {{cube, list({1, 0, -1})}}},
                     {{{{x}, {{0}}}, "order has 1 entries but x has shape [3, 5]"},
                      {{{x}, {{0, 0}}}, "axis 0 is named twice"}}});
  table.push_back({"expand_dims",
                   Anything,
                   [](const Call &c) { return expanded(c[0], c.listAt(1)[0]); },
                   {{{x}, {{1}}}, {{x, constant({}, {-1})}}},
                   {{{{x}, {{3}}}, "axis 3 is out of range: x has shape [3, 5]"}}});
  table.push_back(
      {"squeeze",
       Anything,
       squeeze,
       {{{real({m, 1, n, 1})}, {{-1}}}, {{real({1, m, 1}), list({0, 2})}}, {{real({1, n + 2, 1})}}},
       {{{{x}, {{0}}}, "axis 0 of x [3, 5] does not have extent 1"}}});
  table.push_back({"concat",
                   Anything,
                   concat,
                   {{{x, real({m, 2}), x}, {{1}}},
                    {{x, real({1, n}), constant({}, {0})}, {.bargs = {true}}},
                    {{x}}},
                   {{{{x, real({n, n})}, {{1}}},
                     "input 1 [5, 5] has 5 along axis 0 but input 0 [3, 5] has 3 along axis 0"},
                    {{{x, real({n})}}, "input 1 has shape [5], expected rank 2"}}});
  table.push_back({"stack",
                   Anything,
                   stack,
                   {{{x, x}, {{1}}}, {{x, x, x}, {{-1}}}, {{real({}), real({})}}},
                   {{{{x, real({n})}}, "input 1 has shape [5] but input 0 has shape [3, 5]"}}});
  table.push_back({"split",
                   Anything,
                   [](const Call &c) { return split(c[0], c.iarg(0), c.iarg(1)); },
                   {{{real({m, n * 2})}, {{2, -1}}}, {{real({m * 3, n})}, {{3}}}},
                   {{{{x}, {{2}}}, "axis 0 of x [3, 5] does not divide into 2 parts"},
                    {{{x}, {{0}}}, "count is 0, expected 1 to 4096"}}});
  table.push_back({"split_v",
                   Anything,
                   [](const Call &c) { return cut(c[0], c[1].integers(), c.listAt(2)[0]); },
                   {{{real({m, 6, n}), list({1, 3, 2})}, {{1, 3}}},
                    {{real({m, n + 3}), list({2, 0, 1}), constant({}, {-1})}}},
                   {{{{x, list({2, 2})}}, "sizes [2, 2] do not fit in axis 0 of x [3, 5]"},
                    {{{x, list({2, 1})}, {{0, 3}}}, "count is 3 but there are 2 sizes"},
                    {{{x, list({})}}, "needs a size"}}});
  table.push_back({"unstack",
                   Anything,
                   unstack,
                   {{{real({m, 2, n})}, {{1}}}, {{real({n, 3})}, {{-1, 3}}}},
                   {{{{x}, {{0, 4}}}, "x has shape [3, 5], expected [4, 5]"}}});
  table.push_back({"reverse",
                   Anything,
                   reverse,
                   {{{cube}, {{0, -1}}}, {{x, list({1})}}, {{x}}},
                   {{{{x}, {{1, -1}}}, "axis 1 is named twice"}}});
  addRepetitions(table);
  addShapeQueries(table);
  addRange(table);
}

} // namespace sdfuse::test
