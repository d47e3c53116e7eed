// From LLVM IR to machine code for the host.

#pragma once

#include "lowering/cpu/Target.h"

#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace sdfuse {

const sd::CpuTarget &hostCpu();
/// All that the code for the host depends on, as text. Far quicker than `hostCpu`.
std::string describeHost();

/// Sets the host as the module's target, and tidies the code.
void optimizeForHost(llvm::Module &module);

std::string emitObjectFile(llvm::Module &module);
std::string emitAssembly(llvm::Module &module);

} // namespace sdfuse
