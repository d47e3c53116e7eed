// Slices, gathers, scatters and padding.

#include "../Row.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sdfuse::test {

/// List `index` of `count`, from the inputs after the first or from the iArgs after `skipped`.
static Axes nthList(const Call &c, size_t index, size_t count, size_t skipped) {
  if (c.has(1))
    return c[index + 1].integers();
  size_t length = (c.arguments.iargs.size() - skipped) / count;
  auto first = c.arguments.iargs.begin() + skipped + index * length;
  return {first, first + length};
}

static Nds slice(const Call &c) {
  Axes begin = nthList(c, 0, 2, 0), shape = nthList(c, 1, 2, 0);
  for (int64_t axis : c[0].axes())
    if (shape[axis] == -1)
      shape[axis] = c[0].shape[axis] - begin[axis];
  return generate(shape, [&](Index i) {
    std::ranges::transform(i, begin, i.begin(), std::plus());
    return c[0][i];
  });
}

static void checkTuples(const Call &c) {
  checkIndices(c[1], {c[0].shape.begin(), c[0].shape.begin() + c[1].extent(-1)});
}

static Nd gathered(const Nd &x, const Nd &indices, int64_t axis) {
  checkIndices(indices, {x.shape[axis]});
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return generate(shape, [&](Index i) {
    auto first = i.begin() + axis, last = first + indices.rank();
    auto index = static_cast<int64_t>(indices[Index(first, last)]);
    i.insert(i.erase(first, last), index);
    return x[i];
  });
}

/// What Python's `range(extent)[begin:end:stride]` holds.
static Nd pythonRange(int64_t extent, std::optional<int64_t> begin, std::optional<int64_t> end,
                      int64_t stride) {
  auto resolve = [&](int64_t bound) { return bound < 0 ? bound + extent : bound; };
  Doubles picked;
  if (stride > 0)
    for (int64_t i = std::max<int64_t>(begin ? resolve(*begin) : 0, 0);
         i < std::min(end ? resolve(*end) : extent, extent); i += stride)
      picked.push_back(i);
  else
    for (int64_t i = std::min(begin ? resolve(*begin) : extent, extent - 1);
         i > std::max<int64_t>(end ? resolve(*end) : -1, -1); i += stride)
      picked.push_back(i);
  return {{std::ssize(picked)}, picked};
}

static Nds stridedSlice(const Call &c) {
  enum Mask : uint8_t { Begin, Ellipsis, End, NewAxis, Shrink };
  Axes begin = nthList(c, 0, 3, 5), end = nthList(c, 1, 3, 5), strides = nthList(c, 2, 3, 5);
  Nd x = c[0];
  int64_t axis = 0;
  for (size_t entry = 0; entry < begin.size(); ++entry) {
    auto isIn = [&](Mask mask) { return (c.iarg(mask) >> entry & 1) != 0; };
    auto unless = [&](Mask mask, int64_t bound) {
      return isIn(mask) ? std::nullopt : std::optional(bound);
    };
    if (isIn(Ellipsis)) {
      int64_t later = begin.size() - entry - 1 - std::popcount<uint64_t>(c.iarg(NewAxis) >> entry);
      axis = x.rank() - later;
    } else if (isIn(NewAxis)) {
      x.shape.insert(x.shape.begin() + axis++, 1);
    } else if (isIn(Shrink)) {
      x = gathered(x, begin[entry] + (begin[entry] < 0 ? x.shape[axis] : 0), axis);
    } else {
      x = gathered(x,
                   pythonRange(x.shape[axis], unless(Begin, begin[entry]), unless(End, end[entry]),
                               strides[entry]),
                   axis);
      ++axis;
    }
  }
  return x;
}

static Nds gather(const Call &c) {
  Axes listed = c.listAt(1, 1);
  Nd indices = c.has(1) ? c[1] : Nd({std::ssize(listed)}, {listed.begin(), listed.end()});
  return gathered(c[0], indices, c[0].axis(c.listAt(2)[0]));
}

static Nds scatterAdd(const Call &c) {
  checkIndices(c[1], {c[0].shape[0]});
  Nd result = c[0];
  forEachIndex(c[2].shape, [&](const Index &i) {
    Index target(i.begin() + c[1].rank(), i.end());
    target.insert(target.begin(),
                  static_cast<int64_t>(c[1][Index(i.begin(), i.begin() + c[1].rank())]));
    result.data[result.offsetOf(target)] += c[2][i];
  });
  return result;
}

/// The element of `x` that element `i` of the slices named by `tuples` stands for.
static Index addressed(const Nd &tuples, const Index &i) {
  int64_t batchRank = tuples.rank() - 1;
  Index at(i.begin(), i.begin() + batchRank), target;
  for (at.push_back(0); at.back() < tuples.extent(-1); ++at.back())
    target.push_back(static_cast<int64_t>(tuples[at]));
  target.insert(target.end(), i.begin() + batchRank, i.end());
  return target;
}

static Nds gatherNd(const Call &c) {
  checkTuples(c);
  Shape shape(c[1].shape.begin(), c[1].shape.end() - 1);
  shape.insert(shape.end(), c[0].shape.begin() + c[1].extent(-1), c[0].shape.end());
  return generate(shape, [&](const Index &i) { return c[0][addressed(c[1], i)]; });
}

static Nds scatterNdUpdate(const Call &c) {
  checkTuples(c);
  Nd result = c[0];
  forEachIndex(c[2].shape,
               [&](const Index &i) { result.data[result.offsetOf(addressed(c[1], i))] = c[2][i]; });
  return result;
}

static Nds oneHot(const Call &c) {
  int64_t axis = c.iarg(0) < 0 ? c.iarg(0) + c[0].rank() + 1 : c.iarg(0);
  Shape shape = c[0].shape;
  shape.insert(shape.begin() + axis, c.iarg(1));
  return generate(shape, [&](Index i) {
    int64_t position = i[axis];
    i.erase(i.begin() + axis);
    return std::trunc(c[0][i]) == position ? c.targ(0, 1) : c.targ(1, 0);
  });
}

static Nds pad(const Call &c) {
  const Nd &x = c[0];
  Axes paddings = c[1].integers();
  Shape shape = x.shape;
  for (int64_t axis : x.axes())
    shape[axis] += paddings[2 * axis] + paddings[2 * axis + 1];
  return generate(shape, [&](Index i) {
    int64_t repeatsEdge = c.iarg(0) == 2 ? 1 : 0;
    for (int64_t axis : x.axes()) {
      int64_t at = i[axis] - paddings[2 * axis], last = x.shape[axis] - 1;
      if ((at < 0 || at > last) && c.iarg(0) == 0)
        return c.scalarAt(2, 0);
      i[axis] = at < 0 ? -at - repeatsEdge : at > last ? 2 * last - at + repeatsEdge : at;
    }
    return x[i];
  });
}

static void addSlices(Table &table) {
  Input x = real({m, n}), roomy = real({m + 2, n + 3});
  table.push_back(
      {"slice",
       Takes::Anything,
       slice,
       {{{roomy}, {{1, 2, -1, -1}}}, {{roomy, list({0, 1}), list({2, 2})}}, {{x}, {{0, 0, 0, -1}}}},
       {{{{x}, {{0, 3, 1, 3}}}, "begin 3 and size 3 do not fit in axis 1 of x [3, 5]"},
        {{{x}, {{0, 1}}}, "begin has 1 entries but x has shape [3, 5]"},
        {{{x}, {{0, 0, 1}}}, "needs lists of one length in iargs (begin, size) but got 3 entries"},
        {{{x, list({0, 0})}}, "takes 1 or 3 inputs but got 2"}}});
  table.push_back(
      {"strided_slice",
       Takes::Anything,
       stridedSlice,
       {// [1:, 1:-1:2]
        {{roomy}, {{0, 0, 1, 0, 0, 1, 1, 0, -1, 1, 2}}},
        // [::-1, -2::-3]
        {{roomy}, {{1, 0, 3, 0, 0, 0, -2, 0, 0, -1, -3}}},
        // [None, ..., -1]
        {{real({2, m, n + 1})}, {{0, 2, 0, 1, 4, 0, 0, -1, 0, 0, 0, 1, 1, 1}}},
        // [-9:7], whose bounds need clamping at some sizes
        {{x, list({-9}), list({7}), list({1})}, {{0, 0, 0, 0, 0}}},
        // [0:2^31 - 1, 2:1]
        {{roomy}, {{0, 0, 0, 0, 0, 0, 2, INT32_MAX, 1, 1, 1}}}},
       {{{{x}, {{0, 0, 0, 0, 0, 0, 1, 0}}}, "the stride of entry 0 is 0"},
        {{{x}, {{0, 0, 0, 0, 1, 3, 4, 1}}}, "index 3 is out of range for axis 0 of x [3, 5]"},
        {{{x}, {{0, 3, 0, 0, 0, 0, 0, 1, 1, 1, 1}}}, "only one entry may be an ellipsis"},
        {{{x, list({0}), list({1, 1}), list({1})}},
         "begin, end and strides have 1, 2 and 1 entries, expected equal numbers"},
        {{{real({n})}, {{0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1}}},
         "x has shape [5], expected rank 2 or more"}}});
}

void addIndexingRows(Table &table) {
  addSlices(table);
  Input x = real({m, n}), rows = real({6, n});
  table.push_back({"gather",
                   Takes::Anything,
                   gather,
                   {{{rows, indices({m, 2}, 6)}, {{0}}},
                    {{real({m, n + 1}), indices({7}, n + 1).as(DType::Int64), constant({}, {-1})}},
                    {{real({m, 4, n}), indices({}, 4)}, {{1}}},
                    {{rows}, {{0, 5, 0, 5}}}},
                   {{{{x, x}}, "indices is float32, expected an integer"},
                    {{{x, indices({2}, 2)}, {{2}}}, "axis 2 is out of range: x has shape [3, 5]"},
                    {{{x}, {{0}}}, "needs indices as an input"}}});
  table.push_back({"gather_nd",
                   Takes::Anything,
                   gatherNd,
                   {{{real({4, 4, n}), indices({m, 2}, 4)}},
                    {{rows, indices({m, 2, 1}, 6).as(DType::Int64)}},
                    {{real({2, 3}), indices({2}, 2)}}},
                   {{{{x, x}}, "indices is float32, expected an integer"},
                    {{{x, indices({}, 2)}}, "indices has shape [], expected rank 1 or more"},
                    {{{x, indices({3}, 2)}}, "the last extent of indices is 3, expected 1 to 2"}}});
  table.push_back({"scatter_add",
                   Takes::Numbers,
                   scatterAdd,
                   {{{rows, indices({m, 2}, 6), real({m, 2, n})}},
                    {{real({m + 1}), indices({n}, m + 1), real({n})}}},
                   {{{{rows, indices({2}, 6), x}}, "updates has shape [3, 5], expected [2, 5]"}}});
  table.push_back(
      {"scatter_nd_update",
       Takes::Numbers,
       scatterNdUpdate,
       {{{rows, indices({m, 1}, 6), x}},
        {{real({2, 3}), indices({5, 14, 2}, 2), real({5, 14})}},
        {{rows, indices({1}, 6), real({n})}}},
       {{{{rows, indices({2, 1}, 6), x}}, "updates has shape [3, 5], expected [2, 5]"},
        {{{rows, indices({3}, 6), x}}, "the last extent of indices is 3, expected 1 to 2"}}});
  Input classes = whole({m, n}, -1, 4);
  table.push_back({"onehot",
                   Takes::Numbers,
                   oneHot,
                   {{{classes}, {{-1, 4}}},
                    {{classes.as(DType::Int64)}, {{1, 9}, {7, -2}, {}, {DType::Int32}}},
                    {{indices({}, 3)}, {{0, 3}, {}, {}, {DType::Bool}}}},
                   {{{{classes}, {{0}}}, "needs depth in iargs"},
                    {{{classes}, {{3, 2}}}, "axis 3 is out of range: indices has shape [3, 5]"}},
                   fixedType(DType::Float32)});
  Input paddings = constant({2, 2}, {1, 0, 2, 3}), roomy = real({m + 2, n + 4});
  table.push_back(
      {"pad",
       Takes::Anything,
       pad,
       {{{x, paddings}, {{0}, {1}}},
        {{x, paddings, real({})}},
        {{x, list({0, 1, 2, 0})}},
        {{roomy, paddings}, {{1}}},
        {{roomy, paddings}, {{2}}}},
       {{{{x, list({1, 1})}}, "paddings has shape [2], expected [4]"},
        {{{x, paddings}, {{3}}}, "mode is 3, expected 0 to 2"},
        {{{x, constant({2, 2}, {0, -1, 0, 0})}}, "a padding is -1, expected 0 to 2147483647"},
        {{{real({m, 3}), paddings}, {{1}}},
         "a padding of 3 is more than axis 1 of x [3, 3] can reflect"}}});
}

} // namespace sdfuse::test
