#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <filesystem>

namespace sdfuse {

/// Puts what `write` produces at `path`, in one step and on the disk. Whatever fails or is killed
/// before that leaves the old file whole. A symbolic link is followed, and permissions are kept.
void replaceFile(const std::filesystem::path &path,
                 llvm::function_ref<void(llvm::raw_ostream &)> write);

} // namespace sdfuse
