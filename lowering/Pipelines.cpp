#include "lowering/Pipelines.h"

#include "lowering/Passes.h"
#include "lowering/cpu/Ops.h"
#include "lowering/cpu/Passes.h"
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
                 createExpandMathPass());
}

void addLlvm(OpPassManager &manager, const PipelineOptions &) {
  manager.addPass(cpu::createOutlinePass());
  manager.addPass(createSCFToControlFlowPass({.allowPatternRollback = false}));
  manager.addPass(createConvertToLLVMPass({.allowPatternRollback = false}));
  manager.addPass(createReconcileUnrealizedCastsPass());
}

constexpr Stage stages[] = {
    {"gradients", "Named ops, with the Bp ops that the gradients need", addGradients},
    {primitivesStage, "Simplified primitives", addPrimitives},
    {fusedStage, "Primitives grouped into fusions", addFused},
    {"linalg", "Kernels of linalg ops on tensors", addLinalg},
    {"buffers", "Kernels of linalg ops on buffers", addBuffers},
    {"tiled", "Launches over tiles, in planned memory", addTiled},
    {"vector", "Loops over vectors", addVector},
    {"llvm", "The LLVM dialect", addLlvm},
};

struct TextualOptions : PassPipelineOptions<TextualOptions> {
  Option<bool> fuse{*this, "fuse", llvm::cl::desc("Fuse primitives"), llvm::cl::init(true)};
  Option<bool> explain{*this, "explain", llvm::cl::desc("Record each refusal to fuse")};
  Option<int64_t> vectorBits{*this, "vector-bits", llvm::cl::desc("Width of a vector"),
                             llvm::cl::init(CpuTarget().vectorBits)};
  Option<int64_t> vectorRegisters{*this, "vector-registers",
                                  llvm::cl::desc("Number of vector registers"),
                                  llvm::cl::init(CpuTarget().vectorRegisters)};
};

} // namespace

namespace cpu {
namespace {
#define GEN_PASS_REGISTRATION
#include "lowering/cpu/Passes.h.inc"
} // namespace
} // namespace cpu

ArrayRef<Stage> cpuStages() { return stages; }

ArrayRef<Stage> gpuStages() { return ArrayRef(stages).take_front(5); }

void registerLoweringDialects(DialectRegistry &registry) {
  registerDialect(registry);
  registry.insert<func::FuncDialect, cpu::CpuDialect>();
  registerBufferization(registry);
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
  for (const Stage &last : cpuStages()) {
    PassPipelineRegistration<TextualOptions>(
        ("sd-lower-to-" + last.name).str(), ("From a graph to: " + last.description).str(),
        [&last](OpPassManager &manager, const TextualOptions &given) {
          PipelineOptions options{
              given.fuse, given.explain, {given.vectorBits, given.vectorRegisters}};
          for (const Stage &stage : ArrayRef(cpuStages().begin(), &last + 1))
            stage.addPasses(manager, options);
        });
  }
}

} // namespace sdfuse::sd
