// The named ops' records, read into plain structs. ops/NamedOp.td explains the fields.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <vector>

namespace llvm {
class RecordKeeper;
} // namespace llvm

namespace sdfuse::tblgen {

struct Operand {
  llvm::StringRef name;
  /// An enumerator of `sd::Role`.
  llvm::StringRef role;
  /// An enumerator of `sd::Arity`.
  llvm::StringRef arity;
  llvm::StringRef fallback;
};

struct Argument {
  llvm::StringRef name;
  /// An enumerator of `sd::ArgumentKind`.
  llvm::StringRef kind;
  llvm::StringRef list;
  llvm::StringRef fallback;
  llvm::StringRef typedFallback;
};

struct Op {
  llvm::StringRef name;
  /// The stem of the file that defines it.
  llvm::StringRef family;
  llvm::StringRef summary;
  llvm::StringRef description;
  llvm::StringRef method;
  std::vector<llvm::StringRef> parameters;
  std::vector<llvm::StringRef> aliases;
  llvm::StringRef tensorflow;
  llvm::StringRef onnx;
  llvm::StringRef ignoresSurplus;
  llvm::StringRef forwardOp;
  llvm::StringRef backwardOp;
  std::vector<Operand> operands;
  std::vector<Argument> arguments;
  std::vector<llvm::StringRef> resultNames;
  /// Absent where the operands or the arguments decide it.
  std::optional<unsigned> numResults;
};

/// In the order of their definitions.
std::vector<Op> readOps(const llvm::RecordKeeper &records);

} // namespace sdfuse::tblgen
