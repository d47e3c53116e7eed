// Keeps compiled code on disk, for other processes.

#pragma once

#include "jit/compile/Signature.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace sdfuse {

/// `source` must hold all that decides the code, apart from the compiler's build and the host.
ObjectCode loadOrCompile(llvm::function_ref<std::string()> source,
                         llvm::function_ref<ObjectCode()> compile);

} // namespace sdfuse
