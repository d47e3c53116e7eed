// The text of a .mlir file as IR, which is not verified yet.

#pragma once

#include "jit/formats/Format.h"

#include "mlir/IR/Block.h"
#include "llvm/ADT/StringMap.h"

namespace sdfuse {

struct ParsedFile {
  /// Refuses a newer format, and text that is not MLIR.
  ParsedFile(const Source &source, mlir::MLIRContext *context);

  mlir::Block topLevel;
  /// The bytes of each external resource.
  llvm::StringMap<Array> resources;
  /// What the text calls each value, without the `%`. Empty for a file that `save` wrote.
  llvm::DenseMap<mlir::Value, std::string> spellings;
};

/// Refuses a format version that is newer than ours.
void checkVersion(int64_t version);

/// Such as "line 3: ", or empty.
std::string describeLocation(mlir::Location location);

} // namespace sdfuse
