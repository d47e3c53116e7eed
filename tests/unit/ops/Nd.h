// Just enough float64 array arithmetic to write each op's reference plainly.

#pragma once

#include "sdfuse/Array.h"

#include <functional>
#include <stdexcept>

namespace sdfuse::test {

using Index = std::vector<int64_t>;
using Axes = std::vector<int64_t>;
using Doubles = std::vector<double>;

/// An index of a gather, a scatter or a label that the op must refuse.
struct OutOfRange : std::out_of_range {
  OutOfRange() : out_of_range("an index is out of range") {}
};

struct Nd {
  Nd(double scalar = 0) : data{scalar} {} // NOLINT(google-explicit-constructor)
  Nd(Shape shape, Doubles data) : shape(std::move(shape)), data(std::move(data)) {}
  explicit Nd(const Array &array) : Nd(array.shape(), array.toDoubles()) {}

  int64_t rank() const { return std::ssize(shape); }
  int64_t size() const { return std::ssize(data); }
  /// A negative axis counts from the end.
  int64_t axis(int64_t axis) const { return axis < 0 ? axis + rank() : axis; }
  int64_t extent(int64_t along) const { return shape[axis(along)]; }
  Axes axes() const;
  /// Broadcasts: the last axes are aligned, and an extent of 1 repeats.
  double operator[](const Index &index) const { return data[offsetOf(index)]; }
  int64_t offsetOf(const Index &index) const;
  Nd reshaped(Shape to) const { return {std::move(to), data}; }
  std::vector<int64_t> integers() const { return {data.begin(), data.end()}; }

  Shape shape;
  Doubles data;
};

/// One array or several.
struct Nds : std::vector<Nd> {
  using vector::vector;
  Nds(const Nd &only) : vector{only} {} // NOLINT(google-explicit-constructor)
};

/// Throws `OutOfRange` unless each index lies within its extent. The extents repeat, as for tuples.
void checkIndices(const Nd &indices, const Shape &extents);

/// In row-major order.
void forEachIndex(const Shape &shape, const std::function<void(const Index &)> &visit);
Nd generate(const Shape &shape, const std::function<double(const Index &)> &element);

Nd each(const Nd &x, const std::function<double(double)> &f);
Nd each(const Nd &x, const Nd &y, const std::function<double(double, double)> &f);
Shape broadcastShape(const Shape &a, const Shape &b);
Nd broadcastTo(const Nd &x, const Shape &shape);
/// A rank-1 array, set along an axis of `model`.
Nd along(const Nd &vector, int64_t axis, const Nd &model);
/// No `order` reverses the axes.
Nd permuted(const Nd &x, Axes order);
/// Multiplies the matrices in the last two axes, and broadcasts the other axes.
Nd matrixProduct(const Nd &a, const Nd &b);

Nd operator+(const Nd &x, const Nd &y);
Nd operator-(const Nd &x, const Nd &y);
Nd operator*(const Nd &x, const Nd &y);
Nd operator/(const Nd &x, const Nd &y);
Nd exp(const Nd &x);
Nd log(const Nd &x);
Nd sqrt(const Nd &x);
Nd abs(const Nd &x);
Nd maximum(const Nd &x, const Nd &y);

/// These propagate NaN, unlike `std::max` and `std::min`.
double larger(double x, double y);
double smaller(double x, double y);
double softplus(double x);
double total(const Doubles &numbers);
double largest(const Doubles &numbers);

using Fold = std::function<double(const Doubles &)>;

/// Folds the elements along `axes`, which it sees in row-major order.
Nd foldAlong(const Nd &x, const Axes &axes, bool keepDims, const Fold &fold);
Nd sum(const Nd &x, const Axes &axes, bool keepDims = true);
Nd mean(const Nd &x, const Axes &axes, bool keepDims = true);
Nd logSoftmax(const Nd &x, int64_t axis);

} // namespace sdfuse::test
