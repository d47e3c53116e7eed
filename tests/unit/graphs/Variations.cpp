#include "Variations.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace sdfuse::test {
namespace {

/// Draws the iArgs of an op whose only input has shape `x`.
using IArgs = Axes (*)(const Shape &x, Random &random);

Axes permutation(const Shape &x, Random &random) {
  Axes order(x.size());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 1; i < std::ssize(order); ++i)
    std::swap(order[i], order[random.between(0, i)]);
  return order;
}

Axes someAxes(const Shape &x, Random &random) {
  Axes axes = permutation(x, random);
  axes.resize(std::min<size_t>(axes.size(), random.among({1, 1, 1, 2, 2, 3})));
  return axes;
}

Axes oneAxis(const Shape &x, Random &random) {
  return {random.between(-std::ssize(x), std::max<int64_t>(std::ssize(x) - 1, 0))};
}

/// Merges two neighbouring axes, splits one, or both.
Axes otherShape(const Shape &x, Random &random) {
  Shape shape = x.empty() ? Shape{1} : x;
  auto somewhere = [&](int64_t spare) {
    return shape.begin() + random.between(0, std::ssize(shape) - 1 - spare);
  };
  bool merges = shape.size() > 1 && random.chance(0.6);
  if (merges) {
    auto first = somewhere(1);
    first[1] *= first[0];
    shape.erase(first);
  }
  if (!merges || random.chance(0.4)) {
    auto whole = somewhere(0);
    int64_t factor = random.between(1, std::clamp<int64_t>(*whole, 1, 40));
    while (*whole % factor != 0)
      --factor;
    *whole /= factor;
    shape.insert(whole + random.between(0, 1), factor);
  }
  if (random.chance(0.6))
    *somewhere(0) = -1;
  return shape;
}

Axes sliceBounds(const Shape &x, Random &random) {
  Axes bounds(2 * x.size(), 0);
  for (size_t axis = 0; axis < x.size(); ++axis) {
    int64_t begin = bounds[axis] = random.chance(0.5) ? random.between(0, x[axis] / 2) : 0;
    bounds[x.size() + axis] =
        random.chance(0.6) ? -1 : random.between((x[axis] - begin + 1) / 2, x[axis] - begin);
  }
  return bounds;
}

Axes stridedBounds(const Shape &x, Random &random) {
  Axes begin, end, strides;
  for (int64_t extent : x) {
    strides.push_back(random.among({1, 1, 1, 2, 3, -1, -2}));
    int64_t first = random.between(0, extent / 3), last = -1 - random.between(0, extent / 3);
    begin.push_back(strides.back() > 0 ? first : last);
    end.push_back(strides.back() > 0 ? last : first);
  }
  int64_t all = (int64_t{1} << x.size()) - 1;
  Axes iargs = {random.between(0, all), 0, random.between(0, all), 0, 0};
  for (const Axes &list : {begin, end, strides})
    iargs.insert(iargs.end(), list.begin(), list.end());
  return iargs;
}

Axes repeats(const Shape &x, Random &random) {
  Axes counts(x.size());
  std::ranges::generate(counts, [&] { return random.among({1, 1, 2, 3}); });
  return counts;
}

Axes scanArguments(const Shape &x, Random &random) {
  return {random.between(0, 1), random.between(0, 1), oneAxis(x, random)[0]};
}

IArgs iargsOf(const std::string &op) {
  static const std::map<std::string, IArgs> draws = {
      {"all", someAxes},         {"any", someAxes},
      {"argmax", someAxes},      {"argmin", someAxes},
      {"cumsum", scanArguments}, {"expand_dims", oneAxis},
      {"log_softmax", oneAxis},  {"moments", someAxes},
      {"permute", permutation},  {"reshape", otherShape},
      {"reverse", someAxes},     {"slice", sliceBounds},
      {"softmax", oneAxis},      {"standardize", someAxes},
      {"std", someAxes},         {"strided_slice", stridedBounds},
      {"tile", repeats},         {"transpose", permutation},
      {"var", someAxes}};
  auto found = draws.find(op);
  return op.starts_with("reduce_") ? someAxes : found == draws.end() ? nullptr : found->second;
}

} // namespace

void varyArguments(const std::string &op, Case &call, const Shape &x, Random &random) {
  Axes &iargs = call.arguments.iargs;
  if (IArgs draw = iargsOf(op); draw && random.chance(0.75)) {
    call.inputs.resize(1);
    iargs = draw(x, random);
    if (op.starts_with("reduce_") && op != "reduce_logsumexp")
      call.arguments.bargs = {random.chance(0.6)};
  } else if (op == "pad") {
    Doubles paddings(2 * x.size());
    std::ranges::generate(paddings, [&] { return random.among({0, 0, 1, 2, 5}); });
    call.inputs[1] = list(paddings);
  } else if (op == "cast") {
    call.arguments = {.dargs = {allDTypes[random.between(0, std::ssize(allDTypes) - 1)]}};
  } else if (op == "unstack") {
    // The count is needed if the extent becomes dynamic.
    auto shortest = std::ranges::min_element(x);
    iargs = {shortest - x.begin(), x.empty() ? 0 : *shortest};
  } else if (op != "strided_slice") {
    // Strides, paddings, modes and axes all have small neighbours.
    while (!iargs.empty() && random.chance(iargs.size() > 4 ? 0.6 : 0.25))
      iargs[random.between(0, std::ssize(iargs) - 1)] += random.among({-1, 1});
  }
}

} // namespace sdfuse::test
