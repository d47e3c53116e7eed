#pragma once

#include "llvm/ADT/StringRef.h"

namespace sdfuse {

/// MLIR's parser trusts its input: it recurses, expands and allocates without limits. This refuses
/// the text that would make it do so, and the syntax that no graph needs.
void screenMlir(llvm::StringRef text);

/// From the first token on.
llvm::StringRef skipSpaceAndComments(llvm::StringRef text);

} // namespace sdfuse
