#pragma once

#include "ops/Tensor.h"

#include "mlir/IR/Diagnostics.h"

namespace sdfuse::sd {

/// An operand of the op that is being traced, with what an error message needs to name it.
struct Input : Tensor {
  std::string name;
  /// The dtype before a 16-bit float was widened.
  mlir::Type storedType;
};

/// Bounds the numbers that become extents, so that their sums cannot overflow.
inline constexpr int64_t largestExtent = int64_t{1} << 48;

/// A chain of checks on an op's operands. The first that fails reports an error and the rest do
/// nothing, so each may rely on those before it. An absent operand passes.
///
///     if (!t.expect().rank(x, 2).rank(w, 2).sameExtent(x, 1, w, 0))
///       return {};
class Checks {
public:
  explicit Checks(mlir::Operation *op) : op(op) {}

  explicit operator bool() const { return !failed; }

  /// Reports `message` unless `condition` holds.
  Checks &that(bool condition, const llvm::Twine &message);

  /// An argument lies between two bounds, which are included.
  Checks &within(const llvm::Twine &name, int64_t value, int64_t least,
                 int64_t most = std::numeric_limits<int32_t>::max());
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

  /// Also makes a negative axis count from the end.
  Checks &axis(const Input &x, int64_t &axis);
  /// As `axis` for each, and none may repeat.
  Checks &axes(const Input &x, Axes &axes);
  /// As `axis`, for the place of an axis that is to be added to `x`.
  Checks &newAxis(const Input &x, int64_t &axis);
  Checks &onePerAxis(llvm::StringRef name, llvm::ArrayRef<int64_t> list, const Input &x);

  /// `x` holds whole numbers that are known at compile time. Stores them in `values`.
  Checks &known(const Input &x, Axes &values);
  Checks &known(const Input &x, int64_t &value);

private:
  /// Whether `x` is there and still needs checking.
  bool applies(const Input &x) const { return !failed && x; }
  Checks &dtypeIs(const Input &x, bool (*accepts)(mlir::Type), llvm::StringRef expected);
  Checks &axisBelow(int64_t limit, const Input &x, int64_t &axis);

  mlir::Operation *op;
  bool failed = false;
};

} // namespace sdfuse::sd
