// Driving LLVM, for any target.

#pragma once

#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace sdfuse::sd {

/// `pipeline` is written as for `opt -passes`.
llvm::Error runLlvmPasses(llvm::Module &module, const char *pipeline, llvm::TargetMachine &machine);

llvm::Expected<std::string> emitFile(llvm::Module &module, llvm::CodeGenFileType type,
                                     llvm::TargetMachine &machine);

} // namespace sdfuse::sd
