// Running a named op's decomposition: to replace it, to infer its types or to differentiate it.

#pragma once

#include "ops/Checks.h"

namespace sdfuse::sd {

class Tracer;

mlir::LogicalResult verifyByTracing(mlir::Operation *op);

} // namespace sdfuse::sd

#include "ops/NamedOp.h.inc"

namespace sdfuse::sd {

/// What a decomposition sees of its op.
class Tracer {
public:
  /// Errors name `blamed`, which differs from `op` when a Bp op traces its forward op.
  Tracer(mlir::ImplicitLocOpBuilder &builder, NamedOp op, mlir::Operation *blamed,
         KnownValues *known = nullptr)
      : builder(builder), op(op), blamed(blamed), known(known ? *known : ownKnown) {}

  /// The operands, null beyond the last. 16-bit floats come widened to float32; if the first float
  /// operand is one, float32 results are rounded back to its type.
  template <size_t N>
  std::array<Input, N> operands() {
    return firstInputs<N>(allOperands());
  }
  llvm::SmallVector<Input> allOperands();

  /// As `operands` but with no widening, for ops that only move data.
  template <size_t N>
  std::array<Input, N> storedOperands() {
    return firstInputs<N>(allStoredOperands());
  }
  llvm::SmallVector<Input> allStoredOperands();

  Checks expect() const { return {builder, blamed, known}; }
  mlir::ImplicitLocOpBuilder &getBuilder() const { return builder; }

  /// Makes a call fail with `message` unless all of `condition` holds.
  void require(Tensor condition, const llvm::Twine &message);
  /// Makes the compiled code valid only where `extent` is not negative.
  void assumeNonNegative(Extent extent) { sd::assumeNonNegative(builder, extent); }

  /// The decomposition of the catalogue's op `name`, as a part of this one.
  Results call(llvm::StringRef name, mlir::ValueRange operands,
               llvm::ArrayRef<mlir::NamedAttribute> attributes = {});

  /// The decomposition of a Bp op.
  Results differentiateForwardOp(bool hasIncoming);

  /// Decomposes the op at the builder's insertion point.
  Results run();

private:
  mlir::ImplicitLocOpBuilder &builder;
  NamedOp op;
  mlir::Operation *blamed;
  KnownValues ownKnown;
  KnownValues &known;
  mlir::Type narrowType;
};

// Whoever goes through many ops of a block passes the same `known` for each.

/// Builds `op`'s primitives at `builder`'s insertion point, and leaves `op` as it is.
Results decompose(mlir::ImplicitLocOpBuilder &builder, NamedOp op, KnownValues *known = nullptr);

/// The result types that follow from `op`'s operands and attributes. Reports any error.
mlir::FailureOr<llvm::SmallVector<mlir::Type>> inferResultTypes(NamedOp op,
                                                                KnownValues *known = nullptr);

/// Creates the named op `name` with the result types that it infers, or reports why not.
NamedOp createNamedOp(mlir::ImplicitLocOpBuilder &builder, llvm::StringRef name,
                      mlir::ValueRange operands, llvm::ArrayRef<mlir::NamedAttribute> attributes,
                      KnownValues *known = nullptr);

/// The gradient of each operand of `op`, given those of its results. A null one is zero.
Results differentiateByDecomposing(mlir::ImplicitLocOpBuilder &builder, NamedOp op,
                                   llvm::ArrayRef<Tensor> incoming);

} // namespace sdfuse::sd
