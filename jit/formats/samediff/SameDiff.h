// SameDiff's FlatBuffers files.

#pragma once

#include "jit/formats/Format.h"
#include "jit/graph/Step.h"

namespace sdfuse::samediff {

/// Also the containers that `read` refuses by name.
bool recognizes(llvm::StringRef bytes);
void read(const Source &source, const Graph &graph);
void write(const Graph &graph, llvm::raw_ostream &stream);

/// A step of this kind is a node of a file: the generic form, with ND4J's mixed dtypes.
inline constexpr std::string_view stepKind = "samediff";
Resolver resolve;

} // namespace sdfuse::samediff
