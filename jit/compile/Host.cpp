#include "jit/compile/Host.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

namespace sdfuse {

Processor detectHost() {
  Processor host{llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str()};
  for (const auto &[name, isPresent] : llvm::sys::getHostCPUFeatures())
    host.features.push_back((isPresent ? "+" : "-") + name.str());
  // The order is part of the disk cache's key.
  llvm::sort(host.features);
  return host;
}

void registerHostBackEnd() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
}

abi::Entry entryAt(uint64_t address) { return reinterpret_cast<abi::Entry>(address); }

} // namespace sdfuse
