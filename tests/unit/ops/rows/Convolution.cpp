// Convolution and pooling.

#include "../Row.h"

#include <algorithm>
#include <cmath>

namespace sdfuse::test {

namespace {

enum Iarg : uint8_t { Kernel = 0, Stride = 2, Padding = 4, Dilation = 6, Same = 8 };

/// An image, and the windows over it that the first nine iArgs describe.
class Windows {
public:
  Windows(const Call &c, bool nhwc, std::array<int64_t, 2> kernel)
      : shape(c[0].shape), channel(nhwc ? 3 : 1), c(c), height(nhwc ? 1 : 2), kernel(kernel) {
    for (int side : {0, 1}) {
      int64_t extent = shape[height + side], stride = c.iarg(Stride + side, 1);
      int64_t span = (kernel[side] - 1) * c.iarg(Dilation + side, 1) + 1;
      int64_t &count = shape[height + side];
      if (c.iarg(Same) != 0) {
        count = (extent + stride - 1) / stride;
        before[side] = std::max<int64_t>((count - 1) * stride + span - extent, 0) / 2;
      } else {
        before[side] = c.iarg(Padding + side);
        count = (extent + 2 * before[side] - span) / stride + 1;
      }
    }
  }

  /// Visits each element of the window at `i` with its place in the kernel. Padding has no value.
  void visit(const Index &i,
             const std::function<void(const Index &, std::optional<double>)> &f) const {
    Index at = i;
    forEachIndex({kernel[0], kernel[1]}, [&](const Index &k) {
      bool isInside = true;
      for (int side : {0, 1}) {
        int64_t axis = height + side;
        at[axis] = i[axis] * c.iarg(Stride + side, 1) + k[side] * c.iarg(Dilation + side, 1) -
                   before[side];
        isInside &= at[axis] >= 0 && at[axis] < c[0].shape[axis];
      }
      f(k, isInside ? std::optional(c[0][at]) : std::nullopt);
    });
  }

  /// The image's, with the number of windows for its height and width.
  Shape shape;
  int64_t channel;

private:
  const Call &c;
  int64_t height;
  std::array<int64_t, 2> kernel, before{};
};

} // namespace

static Nds conv2d(const Call &c) {
  // Where the kernel's height and width, the input and the output are among the weights' axes.
  auto [h, w, in, out] =
      std::array<std::array<int, 4>, 3>{{{0, 1, 2, 3}, {2, 3, 1, 0}, {1, 2, 3, 0}}}[c.iarg(10)];
  const Nd &weights = c[1];
  Windows windows(c, c.iarg(9) != 0, {weights.shape[h], weights.shape[w]});
  windows.shape[windows.channel] = weights.shape[out];
  return generate(windows.shape, [&](Index i) {
    Index at(4);
    at[out] = i[windows.channel];
    double result = c.has(2) ? c[2].data[at[out]] : 0;
    for (at[in] = 0; at[in] < weights.shape[in]; ++at[in]) {
      i[windows.channel] = at[in];
      windows.visit(i, [&](const Index &k, std::optional<double> value) {
        at[h] = k[0];
        at[w] = k[1];
        result += value.value_or(0) * weights[at];
      });
    }
    return result;
  });
}

static Row pooling(const std::string &op,
                   const std::function<double(Doubles, const Call &)> &fold) {
  auto reference = [=](const Call &c) {
    Windows windows(c, c.iarg(10) != 0, {c.iarg(Kernel), c.iarg(Kernel + 1)});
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
  return {op,
          Takes::Floats,
          reference,
          {{{real({m, 4, 5, n})}, {{2, 2, 2, 2, 0, 0, 1, 1, 0, 0, 1}}},
           {{image}, {{2, 2, 2, 2}}},
           {{image}, {{3, 2, 2, 1, 1, 1, 1, 2, 0, 0, 0}}},
           {{image}, {{3, 3, 2, 4, 0, 0, 1, 1, 1, 1, 0}}}},
          {{{{image}}, "needs kernel_h in iargs"},
           {{{image}, {{2, 0}}}, "kernel_w is 0, expected 1 to 2147483647"},
           {{{real({m, n})}, {{2, 2}}}, "x has shape [3, 5], expected rank 4"}}};
}

void addConvolutionRows(Table &table) {
  Input image = real({1, 2, m + 3, n + 3}), w = real({3, 2, 2, 3});
  table.push_back(
      {"conv2d",
       Takes::Floats,
       conv2d,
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
  table.push_back(
      pooling("maxpool2d", [](const Doubles &inside, const Call &) { return largest(inside); }));
  table.push_back(pooling("avgpool2d", [](const Doubles &inside, const Call &c) {
    return total(inside) /
           (c.iarg(9) != 0 ? c.iarg(Kernel) * c.iarg(Kernel + 1) : std::ssize(inside));
  }));
}

} // namespace sdfuse::test
