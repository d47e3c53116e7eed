#pragma once

#include "jit/compile/Processor.h"

namespace llvm {
class Module;
} // namespace llvm

namespace sdfuse {

/// Optimizes `module` and emits it as object files that link together. LLVM takes most of a
/// compile's time, so the functions are spread over up to `maxThreads` threads; 0 is no limit.
std::vector<std::string> emitObjectFiles(llvm::Module &module, const Processor &processor,
                                         int maxThreads);

} // namespace sdfuse
