#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace sdfuse {

/// The end of an error message that offers the name that was probably meant, if there is one.
std::string suggestNearest(llvm::StringRef wrong, const auto &names) {
  // Comparing two names takes time in the product of their lengths.
  constexpr size_t maxLength = 256;
  if (wrong.size() > maxLength)
    return "";
  unsigned leastEdits = wrong.size() / 3 + 2;
  std::string suggestion;
  for (llvm::StringRef name : names) {
    unsigned edits = name.edit_distance_insensitive(wrong, /*AllowReplacements=*/true, leastEdits);
    if (edits < leastEdits) {
      leastEdits = edits;
      suggestion = "; did you mean '" + name.str() + "'?";
    }
  }
  return suggestion;
}

} // namespace sdfuse
