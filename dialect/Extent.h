// Extents that may be symbolic, and the tensor types that carry them.

#pragma once

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

#include <optional>
#include <string>

namespace sdfuse::sd {

/// A number, or an expression in the symbols of a function. Expressions are kept in a normal form,
/// so sums and products that are equal compare equal.
class Extent {
public:
  Extent(int64_t number = 0) : number(number) {} // NOLINT(google-explicit-constructor)
  explicit Extent(mlir::AffineExpr expr);

  static Extent symbol(unsigned position, mlir::MLIRContext *context);

  bool isStatic() const { return !symbolic; }
  /// The number, or `ShapedType::kDynamic`.
  int64_t size() const { return symbolic ? mlir::ShapedType::kDynamic : number; }
  /// The number, or `guess` if it is not known yet.
  int64_t sizeOr(int64_t guess) const { return symbolic ? guess : number; }
  mlir::AffineExpr expr(mlir::MLIRContext *context) const;

  friend bool operator==(Extent, Extent) = default;
  friend Extent operator+(Extent lhs, Extent rhs);
  friend Extent operator*(Extent lhs, Extent rhs);
  friend Extent operator-(Extent lhs, Extent rhs) { return lhs + rhs * -1; }
  /// The divisor must be positive.
  Extent floorDiv(Extent divisor) const;
  Extent ceilDiv(Extent divisor) const { return (*this + divisor - 1).floorDiv(divisor); }

  /// As users write it: -1 if it is dynamic.
  std::string str() const { return std::to_string(sizeOr(-1)); }

private:
  int64_t number = 0;
  mlir::AffineExpr symbolic;
};

using Shape = llvm::SmallVector<Extent, 4>;

/// False only if both are static and differ.
inline bool mayBeEqual(Extent lhs, Extent rhs) {
  return lhs == rhs || !lhs.isStatic() || !rhs.isStatic();
}
bool mayBeEqual(llvm::ArrayRef<Extent> lhs, llvm::ArrayRef<Extent> rhs);

Extent product(llvm::ArrayRef<Extent> extents);

/// As users write it, such as "[-1, 10]".
std::string toString(llvm::ArrayRef<Extent> shape);

/// The extents of a ranked tensor. Without an encoding, the k-th dynamic one is symbol k.
Shape shapeOf(mlir::Type tensorType);
inline Shape shapeOf(mlir::Value tensor) { return shapeOf(tensor.getType()); }

mlir::RankedTensorType tensorType(llvm::ArrayRef<Extent> shape, mlir::Type elementType);

/// A map with these results and just the symbols that they need.
mlir::AffineMap mapWithSymbols(unsigned numDims, llvm::ArrayRef<mlir::AffineExpr> results,
                               mlir::MLIRContext *context);

/// An expression of the form `offset + sum of coefficients[i] * d_i`.
struct LinearForm {
  llvm::SmallVector<int64_t> coefficients;
  Extent offset;
};

/// Fails unless every coefficient is a number.
std::optional<LinearForm> asLinearForm(mlir::AffineExpr expr, unsigned numDims);

} // namespace sdfuse::sd
