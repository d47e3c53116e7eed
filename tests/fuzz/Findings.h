#pragma once

#include "sdfuse/Error.h"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <unistd.h>

namespace sdfuse::fuzz {

/// Ends the process unless `holds`, so that libFuzzer keeps the input.
inline void require(bool holds, const std::string &claim) {
  if (holds)
    return;
  std::fprintf(stderr, "It is not true that %s\n", claim.c_str());
  std::abort();
}

/// Whether `action` gets through. It may refuse with an `Error`; anything else is a finding.
bool succeeds(auto action) {
  try {
    action();
    return true;
  } catch (const Error &error) {
    require(*error.what() != '\0', "an error has a message");
    return false;
  }
}

/// A path that no other process uses.
inline std::filesystem::path scratchPath(const std::string &extension) {
  return std::filesystem::temp_directory_path() /
         ("sdfuse-fuzz-" + std::to_string(getpid()) + extension);
}

} // namespace sdfuse::fuzz
