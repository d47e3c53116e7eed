// From LLVM IR to machine code.

#pragma once

#include "jit/compile/Processor.h"
#include "lowering/cpu/Target.h"

namespace llvm {
class Module;
} // namespace llvm

namespace sdfuse {

/// The processor's registers, with the host's caches and cores.
sd::CpuTarget cpuTargetFor(const Processor &processor);
/// All that code depends on, apart from the processor that it names, as text. Far quicker than
/// `cpuTargetFor`.
std::string describeHost();

/// Sets the processor as the module's target, and tidies the code.
void optimize(llvm::Module &module, const Processor &processor);

std::string emitObjectFile(llvm::Module &module, const Processor &processor);
std::string emitAssembly(llvm::Module &module, const Processor &processor);

} // namespace sdfuse
