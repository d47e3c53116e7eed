// One use of an op of the catalogue, as the writer and the ops' records see it.

#pragma once

#include "dialect/Extent.h"
#include "ops/Catalogue.h"

#include "sdfuse/Value.h"

namespace sdfuse::samediff {

/// A position among the variables of the file that is being written.
using VariableId = size_t;

struct Input {
  VariableId variable;
  DType dtype;
  /// Absent if the rank is not known.
  std::optional<sd::Shape> shape;
  /// The element of a constant scalar.
  std::optional<double> number;
  /// Set for a constant.
  const Array *contents = nullptr;
};

/// Operands and arguments go by their names in the op's record. Where a question needs a shape
/// that is not known, or an operand that is absent, the answer is no.
struct Call {
  const sd::OperandInfo &operandAt(size_t index) const {
    return op.operandAt(index, inputs.size());
  }
  /// The first input of this name, or null.
  const Input *find(llvm::StringRef operand) const;

  bool has(llvm::StringRef operand) const { return find(operand) != nullptr; }
  bool isConstant(llvm::StringRef operand) const { return has(operand) && find(operand)->number; }
  bool is(llvm::StringRef operand, DType dtype) const;
  bool isFloat(llvm::StringRef operand) const;
  /// -1 if it is not known.
  int64_t rank(llvm::StringRef operand) const;
  /// -1 if it is not known.
  int64_t extent(llvm::StringRef operand, int64_t axis) const;
  bool sameDType(llvm::StringRef operand, llvm::StringRef other) const;
  /// Whether the two agree on all axes but the last `except`.
  bool sameShape(llvm::StringRef operand, llvm::StringRef other, size_t except = 0) const;

  /// An argument, or an operand that is constant.
  double number(llvm::StringRef name) const;
  /// An integer, a flag, or the code of a dtype, which is 0 if the op follows its operand.
  int64_t integer(llvm::StringRef argument) const;
  llvm::ArrayRef<int64_t> list(llvm::StringRef argument) const;
  /// Whether an input is a constant with only positive elements.
  static bool isPositive(const Input &input);
  bool hasNegative(llvm::StringRef argument) const;

  const sd::OpInfo &op;
  llvm::SmallVector<Input> inputs;
  /// An argument that is left out has its default.
  mlir::NamedAttrList attributes;
};

} // namespace sdfuse::samediff
