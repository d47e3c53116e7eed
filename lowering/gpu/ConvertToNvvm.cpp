// Runs MLIR's conversion patterns on the kernels, once for each width of `index`.
//
// Expects: outlined kernels with no structured control flow and no transcendental function.
// Ensures: kernels hold only the LLVM and NVVM dialects, and call no library.
// Skips:   the host's functions.

#include "lowering/gpu/Passes.h"

#include "lowering/gpu/DeviceTypes.h"
#include "lowering/gpu/Launch.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_CONVERTTONVVMPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

/// No schedule lets an index overflow. Knowing that, LLVM moves constants into the addresses.
void markIndexArithmetic(Operation *kernel) {
  kernel->walk([](Operation *op) {
    if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) &&
        op->getResult(0).getType().isIndex())
      op->setAttr("overflowFlags", arith::IntegerOverflowFlagsAttr::get(
                                       op->getContext(), arith::IntegerOverflowFlags::nsw));
  });
}

LogicalResult convert(ArrayRef<Operation *> kernels, bool isNarrow) {
  MLIRContext *context = kernels.front()->getContext();
  DeviceTypes types(context, isNarrow);
  types.addConversion(
      [&](nvgpu::DeviceAsyncTokenType) -> Type { return IntegerType::get(context, 32); });
  RewritePatternSet patterns(context);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  populateNVGPUToNVVMConversionPatterns(types, patterns);
  populateNVVMToLLVMConversionPatterns(patterns);
  // These include calls to libdevice, which the patterns above must outrank.
  populateGpuToNVVMConversionPatterns(types, patterns, /*benefit=*/0);

  ConversionTarget target(*context);
  target.addLegalDialect<LLVM::LLVMDialect, NVVM::NVVMDialect>();
  // LLVM has no intrinsic for it, so it becomes inline assembly.
  target.addIllegalOp<NVVM::WgmmaMmaAsyncOp>();
  target.addLegalOp<UnrealizedConversionCastOp>();
  return applyFullConversion(kernels, target, std::move(patterns), {.allowPatternRollback = false});
}

struct ConvertToNvvm : impl::ConvertToNvvmPassBase<ConvertToNvvm> {
  void runOnOperation() override {
    std::array<SmallVector<Operation *>, 2> byWidth;
    for (auto device : getOperation().getOps<mlir::gpu::GPUModuleOp>()) {
      for (auto kernel : device.getOps<LLVM::LLVMFuncOp>()) {
        markIndexArithmetic(kernel);
        byWidth[kernel->removeAttr(narrowAttrName) ? 1 : 0].push_back(kernel);
      }
    }
    for (auto [isNarrow, kernels] : llvm::enumerate(byWidth))
      if (!kernels.empty() && failed(convert(kernels, isNarrow == 1)))
        return signalPassFailure();
  }
};

} // namespace

void registerDeviceDialects(DialectRegistry &registry) {
  registry.insert<nvgpu::NVGPUDialect>();
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

} // namespace sdfuse::sd::gpu
