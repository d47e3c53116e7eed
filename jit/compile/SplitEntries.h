#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace sdfuse {

/// Moves the code of a long entry point into functions of bounded size, which it calls in turn.
/// LLVM's scheduler and register allocator take quadratic time on thousands of launches in a row.
void splitLongEntries(llvm::Module &module);

} // namespace sdfuse
