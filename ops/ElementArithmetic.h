// The scalar functions of `sd.map`, on elements that may be symbolic.

#pragma once

#include "ops/Evaluate.h"

namespace sdfuse::sd {

Element toElement(mlir::Attribute scalar);

/// What `expr` comes to for extents of a usual size: a guess, on which to base an assumption.
double usualValueOf(mlir::AffineExpr expr);

/// Collects the assumptions that its results rest on. Once it has `failed` they mean nothing.
class ElementArithmetic {
public:
  explicit ElementArithmetic(mlir::MLIRContext *context) : context(context) {}

  /// `dtype` is that of the last operand.
  Element apply(Fn fn, llvm::ArrayRef<Element> operands, mlir::Type dtype);
  Element convert(Element x, mlir::Type dtype);
  /// Fails if `x` is symbolic.
  int64_t numberOf(Extent x);

  void assume(Extent nonNegative);
  llvm::SmallVector<Extent, 0> takeAssumptions() { return std::move(assumptions); }
  bool failed() const { return hasFailed; }

private:
  Extent applySymbolic(Fn fn, Extent x, Extent y, bool isFloat);
  Extent divide(Extent x, Extent y, bool isFloat);
  bool isAtMost(Extent x, Extent y);
  bool isNonNegative(Extent x);
  /// Fails for an extent whose sums and products could overflow or grow without bound.
  Extent tame(Extent x);
  Extent wholeNumberOf(Element x);
  Extent fail();

  mlir::MLIRContext *context;
  llvm::SmallVector<Extent, 0> assumptions;
  bool hasFailed = false;
};

} // namespace sdfuse::sd
