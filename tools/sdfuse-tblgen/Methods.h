// What an op's typed method takes, and how it calls the generic form, in any language.

#pragma once

#include "Records.h"

#include <map>
#include <string>

namespace sdfuse::tblgen {

enum class Type : uint8_t {
  Tensor,
  Tensors,
  /// A list of integers that is passed as one input.
  IntsInput,
  Int,
  Ints,
  Real,
  Flag,
  DType,
  LossReduce
};

/// An operand or an argument of the generic form.
struct Slot {
  llvm::StringRef name;
  Type type;
  /// "inputs", "iargs", "targs", "bargs" or "dargs".
  llvm::StringRef list;
  /// A number; or empty for an absent input or an empty list; or nothing if it is required.
  std::optional<llvm::StringRef> fallback;
  /// Otherwise the method passes `fallback`.
  bool isParameter = false;

  bool isList() const { return type == Type::Tensors || type == Type::Ints; }
};

struct Method {
  const Op *op;
  /// In camel case.
  llvm::StringRef name;
  std::vector<Slot> parameters;
  /// In the generic form's order.
  std::vector<Slot> slots;
};

/// The number that stands in for an operand that is left out, if any does.
llvm::StringRef defaultOf(const Operand &operand);

/// Nothing for an op that has only the generic form.
std::optional<Method> methodOf(const Op &op);

/// Such as "math". Empty for a method of the graph itself.
llvm::StringRef groupOf(const Op &op);

/// The graph's own group comes last, because it refers to the others.
using Groups = std::map<llvm::StringRef, std::vector<Method>, std::greater<>>;
Groups groupMethods(const std::vector<Op> &ops);

/// "MathOps", or "GraphOps".
std::string className(llvm::StringRef group);

/// A name that is a keyword gets a trailing underscore.
std::string cppName(llvm::StringRef name);
std::string pythonName(llvm::StringRef name);

/// The summary as a sentence, and then the description, without indentation.
std::vector<std::string> documentation(const Op &op);

/// Such as `hinge_loss(labels, predictions, weights=None)`. `annotated` adds `self` and the types.
std::string pythonSignature(const Method &method, bool annotated);

} // namespace sdfuse::tblgen
