#include "lowering/backend/Llvm.h"

#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace sdfuse::sd {

llvm::Error runLlvmPasses(llvm::Module &module, const char *pipeline,
                          llvm::TargetMachine &machine) {
  // The C API spares this file the headers of every LLVM pass.
  std::unique_ptr<LLVMOpaquePassBuilderOptions, decltype(&LLVMDisposePassBuilderOptions)> options(
      LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  return llvm::unwrap(LLVMRunPasses(llvm::wrap(&module), pipeline,
                                    reinterpret_cast<LLVMTargetMachineRef>(&machine),
                                    options.get()));
}

llvm::Expected<std::string> emitFile(llvm::Module &module, llvm::CodeGenFileType type,
                                     llvm::TargetMachine &machine) {
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    return llvm::createStringError("LLVM cannot generate code for this processor");
  passes.run(module);
  return std::string(output);
}

} // namespace sdfuse::sd
