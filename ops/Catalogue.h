// The table of named ops that their records generate, and ND4J's generic way of calling one.

#pragma once

#include "mlir/IR/Builders.h"

#include <cstdint>

namespace sdfuse::sd {

class KnownValues;

// NamedOp.td explains these.
enum class Role : uint8_t { Data, Weights, Indices, Static, Scalar };
enum class Arity : uint8_t { One, Optional, Variadic };
enum class ArgumentKind : uint8_t { Int, Ints, Real, Flag, DType, LossReduce };

struct OperandInfo {
  llvm::StringRef name;
  Role role;
  Arity arity;
  std::optional<double> fallback;

  bool hasGradient() const { return role != Role::Indices && role != Role::Static; }
};

struct ArgumentInfo {
  llvm::StringRef name;
  ArgumentKind kind;
  /// 'I', 'T', 'B' or 'D'.
  char list;
  std::optional<double> fallback;
};

struct OpInfo {
  llvm::StringRef name;
  llvm::ArrayRef<llvm::StringRef> aliases;
  llvm::StringRef tensorflowName;
  llvm::StringRef onnxName;
  llvm::ArrayRef<OperandInfo> operands;
  llvm::ArrayRef<ArgumentInfo> arguments;
  /// Absent where the operands or the arguments decide it.
  std::optional<unsigned> numResults;
  llvm::StringRef ignoresSurplus;
  /// Set for a Bp op.
  llvm::StringRef forwardOp;
  /// Set for an op that has a Bp op.
  llvm::StringRef backwardOp;

  /// What operand `index` is when the op has `count` of them.
  const OperandInfo &operandAt(size_t index, size_t count) const;
};

/// Makes the named ops part of the `sd` dialect, and adds that dialect.
void registerDialect(mlir::DialectRegistry &registry);

llvm::ArrayRef<OpInfo> catalogue();
/// By name or alias; null if there is none.
const OpInfo *findOp(llvm::StringRef name);
const OpInfo &opInfo(mlir::Operation *namedOp);

/// The element type that ND4J numbers `code`; null if it is not supported.
mlir::Type typeFromNd4jCode(int64_t code, mlir::MLIRContext *context);

/// The argument lists of ND4J's DynamicCustomOp.
struct GenericArguments {
  llvm::ArrayRef<int64_t> iargs;
  llvm::ArrayRef<double> targs;
  llvm::ArrayRef<bool> bargs;
  llvm::ArrayRef<mlir::Type> dargs;
};

/// Creates the op as ND4J would run it, with its result types inferred. A null input is one left
/// out. On failure it reports an error, leaves the block as it was, and returns null.
mlir::Operation *createFromGenericForm(mlir::ImplicitLocOpBuilder &builder, const OpInfo &info,
                                       llvm::ArrayRef<mlir::Value> inputs,
                                       const GenericArguments &arguments,
                                       KnownValues *known = nullptr);

/// As `createFromGenericForm`, for a scratch block: the op has no results and is not checked, so
/// the inputs may be unranked.
mlir::Operation *bindGenericForm(mlir::ImplicitLocOpBuilder &builder, const OpInfo &info,
                                 llvm::ArrayRef<mlir::Value> inputs,
                                 const GenericArguments &arguments);

/// The number of results that the op will have, for inputs whose types may not be known yet. It
/// checks what needs no types, reports any error, and may leave constants in the block.
std::optional<unsigned> countResults(mlir::ImplicitLocOpBuilder &builder, const OpInfo &info,
                                     llvm::ArrayRef<mlir::Value> inputs,
                                     const GenericArguments &arguments);

} // namespace sdfuse::sd
