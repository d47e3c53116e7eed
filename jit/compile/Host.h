// All that depends on which kind of machine runs the code. tests/processors has a stand-in.

#pragma once

#include "jit/compile/Processor.h"
#include "lowering/cpu/Abi.h"

namespace sdfuse {

Processor detectHost();
/// Makes LLVM's code generator for the host's architecture available.
void registerHostBackEnd();
/// The entry point that is linked at `address`.
abi::Entry entryAt(uint64_t address);

} // namespace sdfuse
