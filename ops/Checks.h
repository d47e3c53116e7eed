// What an op asks of its operands and arguments, and the messages when they fall short.

#pragma once

#include "ops/KnownValues.h"
#include "ops/Tensor.h"

#include "mlir/IR/Diagnostics.h"

#include <array>

namespace sdfuse::sd {

/// An operand of the op that is being traced, with what an error message needs to name it.
struct Input : Tensor {
  /// `tensor`, under this operand's name.
  Input with(Tensor tensor) const { return {tensor, name, storedType}; }

  std::string name;
  /// The dtype before a 16-bit float was widened.
  mlir::Type storedType;
};

/// The first `N` of `inputs`, null beyond the last.
template <size_t N>
std::array<Input, N> firstInputs(llvm::SmallVector<Input> inputs) {
  std::array<Input, N> first;
  std::move(inputs.begin(), inputs.begin() + std::min(N, inputs.size()), first.begin());
  return first;
}

/// The largest number of results of one op. Each costs compile time.
inline constexpr int64_t mostResults = 4096;

/// What follows the name of `op` in a message: the foreign op that it stands for, if any.
std::string subjectOf(mlir::Operation *op);

/// Makes the compiled code valid only where `extent` is not negative.
void assumeNonNegative(mlir::ImplicitLocOpBuilder &builder, Extent extent);

/// A chain of checks on an op's operands. The first that fails reports an error and the rest do
/// nothing, so each may rely on those before it. An absent operand passes.
///
///     if (!t.expect().rank(x, 2).rank(w, 2).sameExtent(x, 1, w, 0))
///       return {};
class Checks {
public:
  /// What the checks assume of dynamic extents goes where `builder` points.
  Checks(mlir::ImplicitLocOpBuilder &builder, mlir::Operation *op, KnownValues &values)
      : builder(&builder), op(op), knownValues(&values) {}

  explicit operator bool() const { return !failed; }

  /// Reports `message` unless `condition` holds.
  Checks &that(bool condition, const llvm::Twine &message);

  /// An argument lies between two bounds, which are included.
  Checks &within(const llvm::Twine &name, int64_t value, int64_t least,
                 int64_t most = std::numeric_limits<int32_t>::max());
  /// Reports `message` if `extent` is negative. A dynamic one is assumed not to be.
  Checks &nonNegative(Extent extent, const llvm::Twine &message);
  Checks &isSupported(mlir::Type dtype);

  Checks &isBool(const Input &x);
  Checks &isFloat(const Input &x);
  Checks &isInteger(const Input &x);
  /// Anything but bool.
  Checks &isNumeric(const Input &x);
  Checks &sameDType(const Input &x, const Input &model);

  Checks &rank(const Input &x, int64_t rank);
  Checks &rankAtLeast(const Input &x, int64_t rank);
  /// One element, at any rank.
  Checks &isScalar(const Input &x);
  Checks &shape(const Input &x, llvm::ArrayRef<Extent> shape);
  Checks &sameShape(const Input &x, const Input &model);
  /// A negative axis counts from the end.
  Checks &sameExtent(const Input &x, int64_t axis, const Input &other, int64_t otherAxis);
  Checks &broadcastable(const Input &x, const Input &other);
  /// `x` can be repeated to `shape`, which stays as it is.
  Checks &broadcastsTo(const Input &x, llvm::ArrayRef<Extent> shape);

  /// Also makes a negative axis count from the end.
  Checks &axis(const Input &x, int64_t &axis);
  /// As `axis` for each, and none may repeat.
  Checks &axes(const Input &x, Axes &axes);
  /// As `axis`, for the place of an axis that is to be added to `x`.
  Checks &newAxis(const Input &x, int64_t &axis);
  Checks &onePerAxis(llvm::StringRef name, size_t entries, const Input &x);

  // Where one of the following fails, the op can wait for a call; see `Needs`.

  /// `x` holds whole numbers that follow from constants and shapes. Stores them in `values`. A
  /// symbolic one may turn out to be negative.
  Checks &known(const Input &x, Shape &values);
  /// As above, and none is symbolic.
  Checks &known(const Input &x, Axes &values);
  Checks &known(const Input &x, int64_t &value);
  /// As above, for numbers that need not be whole.
  Checks &known(const Input &x, llvm::SmallVectorImpl<double> &values);
  /// As `known`, for the extents of a tensor.
  Checks &knownShape(const Input &x, Shape &shape);
  /// `indices` holds tuples along its last axis, whose length lies between the bounds.
  Checks &indexTuples(const Input &indices, int64_t shortest, int64_t longest);
  /// `what` names the extent in the message.
  Checks &isStatic(Extent extent, const llvm::Twine &what);

private:
  /// Whether `x` is there and still needs checking.
  bool applies(const Input &x) const { return !failed && x; }
  Checks &dtypeIs(const Input &x, bool (*accepts)(mlir::Type), llvm::StringRef expected);
  Checks &axisBelow(int64_t limit, const Input &x, int64_t &axis);
  /// None after a failure.
  llvm::SmallVector<Element, 4> elementsOf(const Input &x);

  mlir::ImplicitLocOpBuilder *builder;
  mlir::Operation *op;
  KnownValues *knownValues;
  bool failed = false;
};

} // namespace sdfuse::sd
