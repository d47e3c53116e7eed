// Array arithmetic that builds primitives: the language in which ops and gradients are written.
//
// Operands broadcast as in NumPy, and a number takes the dtype of the tensor beside it. Nothing
// here checks its operands; see Checks.h.

#pragma once

#include "dialect/Primitives.h"

#include <concepts>

namespace sdfuse::sd {

using Axes = llvm::SmallVector<int64_t, 4>;

inline Axes axisRange(int64_t begin, int64_t end) {
  return llvm::to_vector<4>(llvm::seq(begin, end));
}

/// Where in `order` `axis` is, or the size of `order` if it is not there.
inline int64_t positionIn(llvm::ArrayRef<int64_t> order, int64_t axis) {
  return llvm::find(order, axis) - order.begin();
}

inline Axes positionsIn(llvm::ArrayRef<int64_t> order, llvm::ArrayRef<int64_t> axes) {
  return Axes(llvm::map_range(axes, [&](int64_t axis) { return positionIn(order, axis); }));
}

/// A tensor value, and the builder with which ops on it are created. It may be null.
class Tensor {
public:
  Tensor() = default;
  Tensor(mlir::ImplicitLocOpBuilder &builder, mlir::Value value) : owner(&builder), ssa(value) {}

  explicit operator bool() const { return static_cast<bool>(ssa); }
  mlir::Value value() const { return ssa; }
  mlir::ImplicitLocOpBuilder &builder() const { return *owner; }

  mlir::RankedTensorType type() const { return mlir::cast<mlir::RankedTensorType>(ssa.getType()); }
  mlir::Type dtype() const { return type().getElementType(); }
  bool isFloat() const { return mlir::isa<mlir::FloatType>(dtype()); }
  int64_t rank() const { return type().getRank(); }
  Shape shape() const { return shapeOf(ssa); }
  /// A negative axis counts from the end.
  Extent extent(int64_t axis) const { return shape()[axis < 0 ? axis + rank() : axis]; }
  Extent size() const { return product(shape()); }
  Axes axes() const { return axisRange(0, rank()); }

  /// A rank-0 tensor of this one's dtype.
  Tensor scalar(double number) const;
  Tensor scalarOf(Extent extent) const;
  /// A tensor of this one's dtype and shape.
  Tensor filled(double number) const;

  /// Creates a one-result op with this tensor's builder.
  template <typename Op, typename... Args>
  Tensor create(Args &&...args) const {
    return {*owner, Op::create(*owner, std::forward<Args>(args)...)};
  }

private:
  mlir::ImplicitLocOpBuilder *owner = nullptr;
  mlir::Value ssa;
};

/// An op's results. None means that it failed.
using Results = llvm::SmallVector<Tensor, 2>;

/// A tensor or a number.
struct Operand {
  Operand(Tensor tensor) : tensor(tensor) {} // NOLINT(google-explicit-constructor)
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number number) // NOLINT(google-explicit-constructor)
      : number(static_cast<double>(number)) {}

  Tensor tensor;
  double number = 0;
};

//===----------------------------------------------------------------------===//
// Elementwise
//===----------------------------------------------------------------------===//

Tensor map(Fn fn, llvm::ArrayRef<Operand> operands);
Tensor convert(Tensor x, mlir::Type dtype);
/// `x` if it is a float, else `x` as float32.
Tensor asFloat(Tensor x);
/// `x`, which may be null, as float32 if it is a 16-bit float.
Tensor widened(Tensor x);

inline Tensor operator-(Tensor x) { return map(Fn::neg, {x}); }
inline Tensor operator+(Operand a, Operand b) { return map(Fn::add, {a, b}); }
inline Tensor operator-(Operand a, Operand b) { return map(Fn::sub, {a, b}); }
inline Tensor operator*(Operand a, Operand b) { return map(Fn::mul, {a, b}); }
inline Tensor operator/(Operand a, Operand b) { return map(Fn::div, {a, b}); }
inline Tensor operator<(Operand a, Operand b) { return map(Fn::lt, {a, b}); }
inline Tensor operator<=(Operand a, Operand b) { return map(Fn::le, {a, b}); }
inline Tensor operator>(Operand a, Operand b) { return map(Fn::lt, {b, a}); }
inline Tensor operator>=(Operand a, Operand b) { return map(Fn::le, {b, a}); }
inline Tensor operator&(Operand a, Operand b) { return map(Fn::bit_and, {a, b}); }
inline Tensor operator|(Operand a, Operand b) { return map(Fn::bit_or, {a, b}); }
inline Tensor operator^(Operand a, Operand b) { return map(Fn::bit_xor, {a, b}); }
inline Tensor equal(Operand a, Operand b) { return map(Fn::eq, {a, b}); }
inline Tensor notEqual(Operand a, Operand b) { return map(Fn::ne, {a, b}); }
inline Tensor maximum(Operand a, Operand b) { return map(Fn::max, {a, b}); }
inline Tensor minimum(Operand a, Operand b) { return map(Fn::min, {a, b}); }
inline Tensor atLeast(Tensor x, Operand floor) { return map(Fn::at_least, {x, floor}); }
inline Tensor pow(Operand a, Operand b) { return map(Fn::pow, {a, b}); }
inline Tensor abs(Tensor x) { return map(Fn::abs, {x}); }
inline Tensor sqrt(Tensor x) { return map(Fn::sqrt, {x}); }
inline Tensor exp(Tensor x) { return map(Fn::exp, {x}); }
inline Tensor log(Tensor x) { return map(Fn::log, {x}); }
inline Tensor square(Tensor x) { return x * x; }
/// One of `whenTrue` and `whenFalse` must be a tensor.
inline Tensor select(Tensor condition, Operand whenTrue, Operand whenFalse) {
  return map(Fn::select, {condition, whenTrue, whenFalse});
}

//===----------------------------------------------------------------------===//
// Movement
//===----------------------------------------------------------------------===//

/// The shape that both broadcast to, if there may be one. Dynamic extents that meet are equal.
std::optional<Shape> broadcastShapes(llvm::ArrayRef<Extent> lhs, llvm::ArrayRef<Extent> rhs);

/// Makes axis `i` of `x` axis `axes[i]` of `shape`, and repeats `x` along the others.
Tensor placeAxes(Tensor x, llvm::ArrayRef<int64_t> axes, llvm::ArrayRef<Extent> shape);
/// Aligns the last axes. Leading axes of extent 1 that `shape` lacks are dropped.
Tensor broadcastTo(Tensor x, llvm::ArrayRef<Extent> shape);
/// The one element of `x`, at rank 0 and in the dtype of `model`.
Tensor scalarLike(Tensor x, Tensor model);
/// Axis `i` of the result is axis `order[i]` of `x`.
Tensor permute(Tensor x, llvm::ArrayRef<int64_t> order);
/// `x` with new axes of extent 1. `axes` are their places in the result.
Tensor insertAxes(Tensor x, llvm::ArrayRef<int64_t> axes);
inline Tensor insertAxis(Tensor x, int64_t axis) { return insertAxes(x, axis); }
/// `x` without `axes`, whose extents are 1.
Tensor removeAxes(Tensor x, llvm::ArrayRef<int64_t> axes);
Tensor reshape(Tensor x, llvm::ArrayRef<Extent> shape);
/// `x` under a shape that differs at most where one of the two is dynamic.
Tensor assumeShape(Tensor x, llvm::ArrayRef<Extent> shape);
/// The operands agree off `axis`.
Tensor join(llvm::ArrayRef<Tensor> parts, int64_t axis);

/// Each element's index along `axis` of `x`, as int64 that broadcasts against `x`.
Tensor positionsAlong(Tensor x, int64_t axis);

/// See `sd.load`. `position` has one expression for each axis of `source`.
Tensor load(Tensor source, llvm::ArrayRef<mlir::AffineExpr> position, llvm::ArrayRef<Extent> shape,
            llvm::ArrayRef<Tensor> indices = {}, double outside = 0);
/// See `sd.spread`. `position` has one expression for each axis of `shape`.
Tensor spread(Tensor updates, llvm::ArrayRef<mlir::AffineExpr> position,
              llvm::ArrayRef<Extent> shape, llvm::ArrayRef<Tensor> indices = {});
/// `count` elements along `axis`, from `start` in steps of `step`.
Tensor sliceAlong(Tensor x, int64_t axis, Extent start, Extent count, int64_t step = 1);
/// Consecutive slices along `axis`, from its start.
Results cutAlong(Tensor x, int64_t axis, llvm::ArrayRef<Extent> lengths);
Tensor reverse(Tensor x, llvm::ArrayRef<int64_t> axes);

//===----------------------------------------------------------------------===//
// Reductions. Axes are distinct and not negative; none means none.
//===----------------------------------------------------------------------===//

enum class KeepDims : bool { No, Yes };

Tensor reduce(Combiner combiner, Tensor x, llvm::ArrayRef<int64_t> axes,
              KeepDims keep = KeepDims::No);
inline Tensor sum(Tensor x, llvm::ArrayRef<int64_t> axes, KeepDims keep = KeepDims::No) {
  return reduce(Combiner::sum, x, axes, keep);
}
inline Tensor sum(Tensor x) { return sum(x, x.axes()); }
Tensor mean(Tensor x, llvm::ArrayRef<int64_t> axes, KeepDims keep = KeepDims::No);
/// The number of elements that reducing `axes` combines.
Extent countAlong(Tensor x, llvm::ArrayRef<int64_t> axes);
/// The row-major position within `axes` of the first element that equals `extreme`, the result of
/// a max or min with kept axes. NaN counts as the extreme.
Tensor firstPositionOf(Tensor extreme, Tensor x, llvm::ArrayRef<int64_t> axes, KeepDims keep);
/// The row-major position of each element within `axes`.
Tensor positionsWithin(Tensor x, llvm::ArrayRef<int64_t> axes);

/// See `sd.contract`. The result has the first `rank` loops.
Tensor contract(Tensor lhs, llvm::ArrayRef<int64_t> lhsLoops, Tensor rhs,
                llvm::ArrayRef<int64_t> rhsLoops, int64_t rank);
/// As `contract`, with the loops renumbered: those of `order` first, and then the others as they
/// are ordered.
Tensor contractInOrder(Tensor lhs, llvm::ArrayRef<int64_t> lhsLoops, Tensor rhs,
                       llvm::ArrayRef<int64_t> rhsLoops, llvm::ArrayRef<int64_t> order,
                       int64_t rank);

//===----------------------------------------------------------------------===//
// Gradients
//===----------------------------------------------------------------------===//

Tensor stopGradient(Tensor x);
/// `x`, whose gradient is 0 wherever `open` does not hold, even in place of a NaN.
Tensor gateGradient(Tensor x, Tensor open);

} // namespace sdfuse::sd
