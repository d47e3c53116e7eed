#pragma once

#include "jit/formats/samediff/Schema_generated.h"

#include "llvm/ADT/StringRef.h"

namespace sdfuse::samediff {

/// The root of a file in which every offset stays inside `bytes`, and which takes time and memory
/// in proportion to its size to read. Refuses any other. `bytes` are aligned to 8.
const flat::Graph &verifiedGraph(llvm::StringRef bytes);

} // namespace sdfuse::samediff
