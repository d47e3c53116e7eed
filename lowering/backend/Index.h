// Index arithmetic and loops that leave no ops behind where their operands are known.

#pragma once

#include "mlir/IR/Builders.h"

namespace sdfuse::sd {

using Emitter = mlir::ImplicitLocOpBuilder;

/// A number, or an `index` value with the builder that creates ops on it.
class Index {
public:
  Index(int64_t number = 0) : number(number) {} // NOLINT(google-explicit-constructor)
  Index(Emitter &builder, mlir::OpFoldResult value);

  bool isStatic() const { return !dynamic; }
  /// The number, or `guess` if it is not known yet.
  int64_t valueOr(int64_t guess) const { return dynamic ? guess : number; }
  /// Null if it is a number.
  mlir::Value dynamicValue() const { return dynamic; }
  /// A number that it cannot exceed, if one is known.
  std::optional<int64_t> upperBound() const;

  mlir::Value value(Emitter &builder) const;
  mlir::OpFoldResult mixed(Emitter &builder) const;

  /// True only if both are one number or one value.
  friend bool operator==(Index lhs, Index rhs) {
    return lhs.dynamic == rhs.dynamic && lhs.number == rhs.number;
  }
  friend Index operator+(Index lhs, Index rhs);
  friend Index operator-(Index lhs, Index rhs);
  friend Index operator*(Index lhs, Index rhs);
  /// Neither may be negative.
  friend Index operator/(Index lhs, Index rhs);
  friend Index operator%(Index lhs, Index rhs);
  friend Index min(Index lhs, Index rhs);
  friend Index max(Index lhs, Index rhs);

private:
  template <typename Op>
  static Index combine(Index lhs, Index rhs, int64_t (*fold)(int64_t, int64_t));

  int64_t number = 0;
  mlir::Value dynamic;
  Emitter *owner = nullptr;
};

inline Index ceilDiv(Index lhs, int64_t rhs) { return (lhs + (rhs - 1)) / rhs; }
inline Index roundUp(Index lhs, int64_t rhs) { return ceilDiv(lhs, rhs) * rhs; }
inline Index roundDown(Index lhs, int64_t rhs) { return lhs / rhs * rhs; }

Index product(llvm::ArrayRef<Index> factors);

mlir::Value isEqual(Emitter &builder, Index lhs, Index rhs);
mlir::Value isLess(Emitter &builder, Index lhs, Index rhs);
mlir::Value emitNot(Emitter &builder, mlir::Value condition);

using Carried = llvm::SmallVector<mlir::Value>;

/// A loop whose body updates `carried`. One that is known to run once, or never, is no `scf.for`.
void emitLoop(Emitter &builder, Index begin, Index end, int64_t step, Carried &carried,
              llvm::function_ref<void(Index)> body);
void emitLoop(Emitter &builder, Index begin, Index end, int64_t step,
              llvm::function_ref<void(Index)> body);

/// A null condition is true.
void emitIf(Emitter &builder, mlir::Value condition, llvm::function_ref<void()> body);
/// Both branches may return null.
mlir::Value emitIfElse(Emitter &builder, mlir::Value condition,
                       llvm::function_ref<mlir::Value()> whenTrue,
                       llvm::function_ref<mlir::Value()> whenFalse);

} // namespace sdfuse::sd
