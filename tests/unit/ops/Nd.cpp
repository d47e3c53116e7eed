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

void forEachIndex(const Shape &shape, const std::function<void(const Index &)> &visit) {
  Index index(shape.size());
  for (int64_t left = elementCount(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0;) {
      index[axis] = (index[axis] + 1) % shape[axis];
      if (index[axis] != 0)
        break;
    }
  }
}

Nd generate(const Shape &shape, const std::function<double(const Index &)> &element) {
  Nd result(shape, {});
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
  return generate(broadcastShape(x.shape, y.shape), [&](const Index &i) { return f(x[i], y[i]); });
}

Nd broadcastTo(const Nd &x, const Shape &shape) {
  return generate(shape, [&](const Index &i) { return x.size() == 1 ? x.data[0] : x[i]; });
}

Nd along(const Nd &vector, int64_t axis, const Nd &model) {
  Shape shape(model.rank(), 1);
  shape[model.axis(axis)] = vector.size();
  return vector.reshaped(shape);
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

double total(const Doubles &numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0);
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
