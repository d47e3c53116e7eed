// Has LLVM compile the module of kernels to PTX, which becomes an attribute of the host's module.
//
// Expects: one `gpu.module`, in the LLVM and NVVM dialects.
// Ensures: every float instruction names its rounding.
// Skips:   most of LLVM's optimizations, which the driver's compiler has too.

#include "lowering/gpu/Passes.h"

#include "lowering/backend/Llvm.h"
#include "lowering/gpu/Abi.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm-c/Target.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_EMITPTXPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

/// Kernels arrive unrolled, and the driver's compiler optimizes them again.
constexpr const char *pipeline = "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
                                 "correlated-propagation,loop-mssa(licm))";

std::unique_ptr<llvm::TargetMachine> createMachine(int64_t sm, bool usesWarpgroups) {
  static const llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *nvptx = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  llvm::TargetOptions options;
  // Otherwise `add` and `mul` would name no rounding, and ptxas may fuse those.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // The oldest driver that the runtime accepts reads PTX 8.0.
  return std::unique_ptr<llvm::TargetMachine>(nvptx->createTargetMachine(
      triple, usesWarpgroups ? "sm_90a" : "sm_" + std::to_string(GpuTarget{.sm = sm}.ptxSm()),
      "+ptx80", options, {}));
}

llvm::Expected<std::string> compile(llvm::Module &module, int64_t sm) {
  bool usesWarpgroups = module.getFunction("llvm.nvvm.wgmma.fence.sync.aligned") != nullptr;
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(sm, usesWarpgroups);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  if (llvm::Error error = runLlvmPasses(module, pipeline, *machine))
    return error;
  return emitFile(module, llvm::CodeGenFileType::AssemblyFile, *machine);
}

struct EmitPtx : impl::EmitPtxPassBase<EmitPtx> {
  using EmitPtxPassBase::EmitPtxPassBase;

  void runOnOperation() override {
    ModuleOp host = getOperation();
    auto devices = host.getOps<mlir::gpu::GPUModuleOp>();
    if (!llvm::hasSingleElement(devices)) {
      host.emitOpError("must hold one gpu.module; run sd-gpu-outline first");
      return signalPassFailure();
    }
    mlir::gpu::GPUModuleOp device = *devices.begin();
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(device, context, "sdfuse");
    if (!module)
      return signalPassFailure();
    llvm::Expected<std::string> ptx = compile(*module, sm);
    if (!ptx) {
      host.emitError(toString(ptx.takeError()));
      return signalPassFailure();
    }
    host->setAttr(abi::gpu::ptxAttrName, StringAttr::get(&getContext(), *ptx));
    device.erase();
  }
};

} // namespace
} // namespace sdfuse::sd::gpu
