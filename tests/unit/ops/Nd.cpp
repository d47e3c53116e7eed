#include "Nd.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sdfuse::test {

Axes Nd::axes() const {
  Axes all(shape.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

int64_t Nd::offsetOf(const Index &index) const {
  int64_t offset = 0;
  for (int64_t axis = 0; axis < rank(); ++axis)
    offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : index[index.size() - rank() + axis]);
  return offset;
}

void checkIndices(const Nd &indices, const Shape &extents) {
  for (int64_t i = 0; i < indices.size(); ++i)
    if (indices.data[i] < 0 || indices.data[i] >= extents[i % extents.size()])
      throw OutOfRange();
}

void forEachIndex(const Shape &shape, const std::function<void(const Index &)> &visit) {
  Index index(shape.size());
  for (int64_t left = elementCount(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis])
        break;
      index[axis] = 0;
    }
  }
}

Nd generate(const Shape &shape, const std::function<double(const Index &)> &element) {
  Nd result(shape, {});
  result.data.reserve(elementCount(shape));
  forEachIndex(shape, [&](const Index &index) { result.data.push_back(element(index)); });
  return result;
}

Nd each(const Nd &x, const std::function<double(double)> &f) {
  Nd result = x;
  std::ranges::transform(x.data, result.data.begin(), f);
  return result;
}

Shape broadcastShape(const Shape &a, const Shape &b) {
  if (a.size() < b.size())
    return broadcastShape(b, a);
  Shape shape = a;
  for (size_t back = 1; back <= b.size(); ++back)
    if (b[b.size() - back] != 1)
      shape[shape.size() - back] = b[b.size() - back];
  return shape;
}

Nd each(const Nd &x, const Nd &y, const std::function<double(double, double)> &f) {
  if (x.shape != y.shape)
    return generate(broadcastShape(x.shape, y.shape),
                    [&](const Index &i) { return f(x[i], y[i]); });
  Nd result = x;
  std::ranges::transform(x.data, y.data, result.data.begin(), f);
  return result;
}

Nd broadcastTo(const Nd &x, const Shape &shape) {
  return generate(shape, [&](const Index &i) { return x.size() == 1 ? x.data[0] : x[i]; });
}

Nd along(const Nd &vector, int64_t axis, const Nd &model) {
  Shape shape(model.rank(), 1);
  shape[model.axis(axis)] = vector.size();
  return vector.reshaped(shape);
}

Nd permuted(const Nd &x, Axes order) {
  if (order.empty()) {
    order = x.axes();
    std::ranges::reverse(order);
  }
  Shape shape;
  for (int64_t axis : order)
    shape.push_back(x.extent(axis));
  return generate(shape, [&](const Index &to) {
    Index from(to.size());
    for (size_t axis = 0; axis < to.size(); ++axis)
      from[x.axis(order[axis])] = to[axis];
    return x[from];
  });
}

Nd matrixProduct(const Nd &a, const Nd &b) {
  int64_t depth = a.extent(-1), columns = b.extent(-1);
  Shape shape =
      broadcastShape({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  shape.insert(shape.end(), {a.extent(-2), columns});
  return generate(shape, [&](const Index &i) {
    int64_t row = i[i.size() - 2], column = i.back();
    // Either operand is read at `i` along one axis, and from its start along the other.
    int64_t left = a.offsetOf(i) - (depth == 1 ? 0 : column);
    int64_t right = b.offsetOf(i) - (depth == 1 ? 0 : row * columns);
    double result = 0;
    for (int64_t k = 0; k < depth; ++k)
      result += a.data[left + k] * b.data[right + k * columns];
    return result;
  });
}

Nd operator+(const Nd &x, const Nd &y) { return each(x, y, std::plus()); }
Nd operator-(const Nd &x, const Nd &y) { return each(x, y, std::minus()); }
Nd operator*(const Nd &x, const Nd &y) { return each(x, y, std::multiplies()); }
Nd operator/(const Nd &x, const Nd &y) { return each(x, y, std::divides()); }
Nd maximum(const Nd &x, const Nd &y) { return each(x, y, larger); }

Nd exp(const Nd &x) {
  return each(x, [](double v) { return std::exp(v); });
}

Nd log(const Nd &x) {
  return each(x, [](double v) { return std::log(v); });
}

Nd sqrt(const Nd &x) {
  return each(x, [](double v) { return std::sqrt(v); });
}

Nd abs(const Nd &x) {
  return each(x, [](double v) { return std::abs(v); });
}

double larger(double x, double y) { return std::isnan(x) || x >= y ? x : y; }
double smaller(double x, double y) { return -larger(-x, -y); }

double softplus(double x) { return larger(x, 0) + std::log1p(std::exp(-std::abs(x))); }

double total(const Doubles &numbers) {
  // In float64 the errors of many equal terms would all add up.
  return static_cast<double>(std::accumulate(numbers.begin(), numbers.end(), 0.0L));
}

double largest(const Doubles &numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), -HUGE_VAL, larger);
}

Nd foldAlong(const Nd &x, const Axes &axes, bool keepDims, const Fold &fold) {
  Nd result(x.shape, {});
  Shape dropped;
  for (int64_t axis : x.axes()) {
    if (std::ranges::any_of(axes, [&](int64_t named) { return x.axis(named) == axis; }))
      result.shape[axis] = 1;
    else
      dropped.push_back(x.shape[axis]);
  }
  std::vector<Doubles> groups(elementCount(result.shape));
  forEachIndex(x.shape, [&](const Index &i) { groups[result.offsetOf(i)].push_back(x[i]); });
  std::ranges::transform(groups, std::back_inserter(result.data), fold);
  return keepDims ? result : result.reshaped(dropped);
}

Nd sum(const Nd &x, const Axes &axes, bool keepDims) { return foldAlong(x, axes, keepDims, total); }

Nd mean(const Nd &x, const Axes &axes, bool keepDims) {
  return foldAlong(x, axes, keepDims, [](const Doubles &v) { return total(v) / std::ssize(v); });
}

Nd logSoftmax(const Nd &x, int64_t axis) {
  Nd shifted = x - foldAlong(x, {axis}, true, largest);
  return shifted - log(sum(exp(shifted), {axis}));
}

} // namespace sdfuse::test
