// LLVM and MLIR cannot recover from an allocation that fails: they abort, or write through a null
// pointer. So work that uses them first makes sure that its memory can be had.

#pragma once

#include <cstddef>

namespace sdfuse::runtime {

/// Whether the process's limits, and the kernel's on committed memory, leave room for `bytes` more.
/// Nothing is set aside, so another thread may still take them.
bool hasHeadroom(size_t bytes) noexcept;

/// Throws an `Error` unless there is. `task` completes "out of memory: ...", as in "compiling".
void requireHeadroom(size_t bytes, const char *task);

} // namespace sdfuse::runtime
