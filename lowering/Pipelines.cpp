#include "lowering/Pipelines.h"

#include "lowering/Passes.h"
#include "lowering/cpu/Ops.h"
#include "lowering/cpu/Passes.h"
#include "lowering/gpu/Passes.h"
#include "lowering/linalg/Bufferization.h"
#include "ops/Catalogue.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace sdfuse::sd {
namespace {

#define GEN_PASS_REGISTRATION
#include "lowering/Passes.h.inc"

template <typename... Passes>
void addToFunctions(OpPassManager &manager, Passes... passes) {
  OpPassManager &functions = manager.nest<func::FuncOp>();
  (functions.addPass(std::move(passes)), ...);
}

template <typename Options>
Options targetOptions(const CpuTarget &cpu) {
  return {cpu.vectorBits, cpu.vectorRegisters, cpu.l1Bytes, cpu.l2Bytes, cpu.l3Bytes, cpu.cores};
}

void addGradients(OpPassManager &manager, const PipelineOptions &) {
  addToFunctions(manager, createInferTypesPass(), createDifferentiatePass());
}

void addPrimitives(OpPassManager &manager, const PipelineOptions &) {
  addToFunctions(manager, createDecomposePass(), createUnifyExtentsPass(), createFoldShapesPass(),
                 createSimplifyPass(), createChooseLayoutsPass(), createWidenPass());
}

void addFused(OpPassManager &manager, const PipelineOptions &options) {
  addToFunctions(manager, createFusePass({.merge = options.fuse, .explain = options.explain}));
}

void addLinalg(OpPassManager &manager, const PipelineOptions &) {
  addToFunctions(manager, createConvertToLinalgPass());
}

void addBuffers(OpPassManager &manager, const PipelineOptions &) {
  bufferization::OneShotBufferizePassOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.functionBoundaryTypeConversion = bufferization::LayoutMapOption::IdentityLayoutMap;
  options.unknownTypeConversion = bufferization::LayoutMapOption::IdentityLayoutMap;
  // Stages run one after another, never in a parallel region.
  options.checkParallelRegions = false;
  manager.addPass(bufferization::createOneShotBufferizePass(options));
  addToFunctions(manager, createFindOverwritesPass());
}

void addTiled(OpPassManager &manager, const PipelineOptions &options) {
  addToFunctions(manager, cpu::createTilePass(targetOptions<cpu::TilePassOptions>(options.cpu)),
                 cpu::createPlanMemoryPass());
}

void addVector(OpPassManager &manager, const PipelineOptions &options) {
  addToFunctions(manager,
                 cpu::createVectorizePass(targetOptions<cpu::VectorizePassOptions>(options.cpu)),
                 createExpandMathPass({.baseline = !options.cpu.hasFma}));
}

void addHostConversion(OpPassManager &manager) {
  manager.addPass(createConvertToLLVMPass({.allowPatternRollback = false}));
  manager.addPass(createReconcileUnrealizedCastsPass());
}

void addLlvm(OpPassManager &manager, const PipelineOptions &) {
  manager.addPass(cpu::createOutlinePass());
  manager.addPass(createSCFToControlFlowPass({.allowPatternRollback = false}));
  addHostConversion(manager);
}

void addGpuPrimitives(OpPassManager &manager, const PipelineOptions &options) {
  addPrimitives(manager, options);
  addToFunctions(manager, gpu::createNarrowOperandsPass());
}

void addThreads(OpPassManager &manager, const PipelineOptions &options) {
  const GpuTarget &target = options.gpu;
  addToFunctions(
      manager, gpu::createInvertSpreadsPass(), gpu::createExpandThinProductsPass(),
      gpu::createSchedulePass({target.sm, target.multiprocessors, target.tf32, target.portable}),
      gpu::createLowerChecksPass(), gpu::createMergeLaunchesPass(), gpu::createPlanMemoryPass());
}

void addOutlined(OpPassManager &manager, const PipelineOptions &) {
  addToFunctions(manager, createExpandMathPass());
  manager.addPass(gpu::createOutlinePass());
}

void addNvvm(OpPassManager &manager, const PipelineOptions &) {
  manager.addPass(createSCFToControlFlowPass({.allowPatternRollback = false}));
  manager.addPass(gpu::createConvertToNvvmPass());
  addHostConversion(manager);
}

void addPtx(OpPassManager &manager, const PipelineOptions &options) {
  manager.addPass(gpu::createEmitPtxPass({options.gpu.sm}));
}

constexpr Stage gradients{"gradients", "Named ops, with the Bp ops that the gradients need",
                          addGradients};
constexpr Stage fused{fusedStage, "Primitives grouped into fusions", addFused};
constexpr Stage linalg{"linalg", "Kernels of linalg ops on tensors", addLinalg};
constexpr Stage buffers{"buffers", "Kernels of linalg ops on buffers", addBuffers};

constexpr Stage stagesForCpu[] = {
    gradients,
    {primitivesStage, "Simplified primitives", addPrimitives},
    fused,
    linalg,
    buffers,
    {"tiled", "Launches over tiles, in planned memory", addTiled},
    {"vector", "Loops over vectors", addVector},
    {"llvm", "The LLVM dialect", addLlvm},
};

constexpr Stage stagesForGpu[] = {
    gradients,
    {primitivesStage, "Simplified primitives", addGpuPrimitives},
    fused,
    linalg,
    buffers,
    {"threads", "Launches of the code of one thread, in planned memory", addThreads},
    {"outlined", "A host function and a module of kernels", addOutlined},
    {"nvvm", "The LLVM and NVVM dialects", addNvvm},
    {ptxStage, "The host function, with its kernels' PTX", addPtx},
};

struct TextualOptions : PassPipelineOptions<TextualOptions> {
  Option<bool> fuse{*this, "fuse", llvm::cl::desc("Fuse primitives"), llvm::cl::init(true)};
  Option<bool> explain{*this, "explain", llvm::cl::desc("Record each refusal to fuse")};
  Option<int64_t> vectorBits{*this, "vector-bits", llvm::cl::desc("CPU: width of a vector"),
                             llvm::cl::init(CpuTarget().vectorBits)};
  Option<int64_t> vectorRegisters{*this, "vector-registers",
                                  llvm::cl::desc("CPU: number of vector registers"),
                                  llvm::cl::init(CpuTarget().vectorRegisters)};
  Option<int64_t> sm{*this, "sm", llvm::cl::desc("GPU: ten times the compute capability"),
                     llvm::cl::init(GpuTarget().sm)};
  Option<int64_t> multiprocessors{*this, "multiprocessors",
                                  llvm::cl::desc("GPU: number of multiprocessors"),
                                  llvm::cl::init(GpuTarget().multiprocessors)};
  Option<bool> tf32{*this, "tf32", llvm::cl::desc("GPU: round float32 operands to TF32")};
};

/// One for each stage, which runs all up to it.
void registerPipelines(StringRef prefix, ArrayRef<Stage> stages) {
  for (const Stage &last : stages) {
    PassPipelineRegistration<TextualOptions>(
        (prefix + last.name).str(), ("From a graph to: " + last.description).str(),
        [stages, &last](OpPassManager &manager, const TextualOptions &given) {
          PipelineOptions options{.fuse = given.fuse,
                                  .explain = given.explain,
                                  .cpu = {given.vectorBits, given.vectorRegisters},
                                  .gpu = {given.sm, given.multiprocessors, given.tf32}};
          for (const Stage &stage : ArrayRef(stages.begin(), &last + 1))
            stage.addPasses(manager, options);
        });
  }
}

} // namespace

namespace cpu {
namespace {
#define GEN_PASS_REGISTRATION
#include "lowering/cpu/Passes.h.inc"
} // namespace
} // namespace cpu

namespace gpu {
namespace {
#define GEN_PASS_REGISTRATION
#include "lowering/gpu/Passes.h.inc"
} // namespace
} // namespace gpu

ArrayRef<Stage> cpuStages() { return stagesForCpu; }

ArrayRef<Stage> gpuStages() { return stagesForGpu; }

void registerLoweringDialects(DialectRegistry &registry) {
  registerDialect(registry);
  registry.insert<func::FuncDialect, cpu::CpuDialect>();
  registerBufferization(registry);
  gpu::registerDeviceDialects(registry);
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  registerConvertFuncToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  registerConvertMemRefToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);
}

void registerPassesAndPipelines() {
  registerSdPasses();
  cpu::registerCpuPasses();
  gpu::registerGpuPasses();
  registerPipelines("sd-lower-to-", cpuStages());
  registerPipelines("sd-gpu-lower-to-", gpuStages());
}

} // namespace sdfuse::sd
