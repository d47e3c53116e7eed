// Convolution and pooling.

#include "../Row.h"

#include <algorithm>
#include <cmath>

namespace sdfuse::test {

namespace {

/// The groups of iArgs. The first four have an entry for each axis that a window slides along.
enum Group : uint8_t { Kernel, Stride, Padding, Dilation, Further };

int64_t iargOf(const Call &c, Group group, int64_t entry, int64_t fallback = 0) {
  return c.iarg(group * (c[0].rank() - 2) + entry, fallback);
}

/// An image, and the windows over it that the iArgs describe.
class Windows {
public:
  Windows(const Call &c, bool channelsLast, Shape extents)
      : shape(c[0].shape), channel(channelsLast ? c[0].rank() - 1 : 1), c(c),
        first(channelsLast ? 1 : 2), kernel(std::move(extents)) {
    for (int64_t side = 0; side < std::ssize(kernel); ++side) {
      int64_t extent = shape[first + side], stride = iargOf(c, Stride, side, 1);
      int64_t span = (kernel[side] - 1) * iargOf(c, Dilation, side, 1) + 1;
      int64_t &count = shape[first + side];
      if (iargOf(c, Further, 0) != 0) {
        count = (extent + stride - 1) / stride;
        before.push_back(std::max<int64_t>((count - 1) * stride + span - extent, 0) / 2);
      } else {
        before.push_back(iargOf(c, Padding, side));
        count = (extent + 2 * before[side] - span) / stride + 1;
      }
    }
  }

  /// Visits each element of the window at `i` with its place in the kernel. Padding has no value.
  void visit(const Index &i,
             const std::function<void(const Index &, std::optional<double>)> &f) const {
    Index at = i;
    forEachIndex(kernel, [&](const Index &k) {
      bool isInside = true;
      for (int64_t side = 0; side < std::ssize(kernel); ++side) {
        int64_t axis = first + side;
        at[axis] = i[axis] * iargOf(c, Stride, side, 1) + k[side] * iargOf(c, Dilation, side, 1) -
                   before[side];
        isInside &= at[axis] >= 0 && at[axis] < c[0].shape[axis];
      }
      f(k, isInside ? std::optional(c[0][at]) : std::nullopt);
    });
  }

  /// The image's, with the number of windows along each axis that they slide along.
  Shape shape;
  int64_t channel;

private:
  const Call &c;
  int64_t first;
  Shape kernel, before;
};

} // namespace

static Nds convolve(const Call &c) {
  // Where the kernel's first axis, the input and the output are among the weights' axes.
  int64_t sides = c[0].rank() - 2;
  auto [first, in, out] = std::array<std::array<int64_t, 3>, 3>{
      {{0, sides, sides + 1}, {2, 1, 0}, {1, sides + 1, 0}}}[iargOf(c, Further, 2)];
  const Nd &weights = c[1];
  auto kernel = weights.shape.begin() + first;
  Windows windows(c, iargOf(c, Further, 1) != 0, {kernel, kernel + sides});
  windows.shape[windows.channel] = weights.shape[out];
  return generate(windows.shape, [&](Index i) {
    Index at(weights.rank());
    at[out] = i[windows.channel];
    double result = c.has(2) ? c[2].data[at[out]] : 0;
    for (at[in] = 0; at[in] < weights.shape[in]; ++at[in]) {
      i[windows.channel] = at[in];
      windows.visit(i, [&](const Index &k, std::optional<double> value) {
        std::ranges::copy(k, at.begin() + first);
        result += value.value_or(0) * weights[at];
      });
    }
    return result;
  });
}

static Shape poolingKernel(const Call &c) {
  return {c.arguments.iargs.begin(), c.arguments.iargs.begin() + c[0].rank() - 2};
}

static void addPooling(Table &table, const std::string &kind,
                       const std::function<double(Doubles, const Call &)> &fold) {
  auto reference = [=](const Call &c) {
    Windows windows(c, iargOf(c, Further, 2) != 0, poolingKernel(c));
    return generate(windows.shape, [&](const Index &i) {
      Doubles inside;
      windows.visit(i, [&](const Index &, std::optional<double> value) {
        if (value)
          inside.push_back(*value);
      });
      return fold(inside, c);
    });
  };
  Input image = real({2, 2, m + 3, n + 3});
  table.push_back({kind + "pool2d",
                   Takes::Floats,
                   reference,
                   {{{real({m, 4, 5, n})}, {{2, 2, 2, 2, 0, 0, 1, 1, 0, 0, 1}}},
                    {{image}, {{2, 2, 2, 2}}},
                    {{image}, {{3, 2, 2, 1, 1, 1, 1, 2, 0, 0, 0}}},
                    {{image}, {{3, 3, 2, 4, 0, 0, 1, 1, 1, 1, 0}}}},
                   {{{{image}}, "needs kernel_h in iargs"},
                    {{{image}, {{2, 0}}}, "kernel_w is 0, expected 1 to 2147483647"},
                    {{{real({m, n})}, {{2, 2}}}, "x has shape [3, 5], expected rank 4"}}});
  table.push_back({kind + "pool3dnew",
                   Takes::Floats,
                   reference,
                   {{{real({m, 2, 3, 2, n})}, {{2, 2, 1, 2, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 1}}},
                    {{real({1, 2, m + 1, 3, 4})}, {{2, 3, 2, 1, 2, 1, 0, 0, 0, 1, 1, 2, 1}}},
                    {{real({1, 1, 3, 2, n + 1})}, {{2, 2, 2, 1, 1, 2, 1, 0, 1, 1, 1, 1, 0, 1}}}},
                   {{{{image}, {{2, 2, 2}}}, "x has shape [2, 2, 6, 8], expected rank 5"}}});
}

void addConvolutionRows(Table &table) {
  Input image = real({1, 2, m + 3, n + 3}), w = real({3, 2, 2, 3});
  table.push_back(
      {"conv2d",
       Takes::Floats,
       convolve,
       {{{real({m, 3, 4, 2}), real({2, 3, 2, n}), real({n})}, {{2, 3, 1, 1, 0, 0, 1, 1, 1, 1}}},
        {{image, w}},
        {{real({m, 4, n + 2, 1}), real({2, 2, 1, 3})}, {{2, 2, 1, 1, 1, 0, 1, 1, 0, 1}}},
        {{image, real({3, 2, 3, 2}), real({1, 3})}, {{3, 2, 2, 1, 1, 2, 1, 2, 0, 0, 1}}},
        {{real({2, 4, 5, n}), real({2, 2, 2, n})}, {{-1, -1, 1, 2, 0, 0, 2, 1, 0, 1, 2}}},
        {{image, w}, {{3, 2, 4, 2, 0, 0, 1, 1, 1}}}},
       {{{{image, w}, {{2, 2}}}, "w has shape [3, 2, 2, 3], expected [2, 2, 2, 3]"},
        {{{image, real({1, 1, 3, 3})}},
         "x [1, 2, 6, 8] has 2 along axis 1 but w [1, 1, 3, 3] has 3 along axis 2"},
        {{{image, w, real({2})}}, "b has shape [2], expected [3]"},
        {{{image, w}, {{3, 2, 0}}}, "stride_h is 0, expected 1 to 2147483647"},
        {{{image, w}, {{3, 2, 1, 1, 0, 0, 3}}},
         "the window spans 7 along axis 2 but x [1, 2, 6, 8] has 6 there, padding included"},
        {{{image, w}, {{3, 2, 1, 1, 0, 0, 1, 1, 0, 0, 3}}},
         "weights_layout is 3, expected 0 to 2"}}});
  Input volume = real({1, 2, m + 2, 3, 4}), cube = real({2, 2, 2, 2, 2});
  table.push_back(
      {"conv3dnew",
       Takes::Floats,
       convolve,
       {{{real({m, 2, 2, 3, 2}), real({2, 1, 2, 2, n}), real({n})},
         {{2, 1, 2, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1}}},
        {{volume, cube}},
        {{volume, cube}, {{2, 2, 2, 2, 1, 2, 1, 0, 1, 1, 2, 1, 0, 0, 1}}},
        {{volume, cube}, {{0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 2}}}},
       {{{{volume, cube}, {{2, 2, 2, 0}}}, "stride_d is 0, expected 1 to 2147483647"}}});
  addPooling(table, "max", [](const Doubles &inside, const Call &) { return largest(inside); });
  addPooling(table, "avg", [](const Doubles &inside, const Call &c) {
    bool countsPadding = iargOf(c, Further, 1) != 0;
    return total(inside) / (countsPadding ? elementCount(poolingKernel(c)) : std::ssize(inside));
  });
}

} // namespace sdfuse::test
