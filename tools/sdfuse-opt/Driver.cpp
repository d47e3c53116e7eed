// Runs any of sdfuse's passes and pipelines, and the upstream passes that those use.

#include "tools/sdfuse-opt/Driver.h"

#include "lowering/Pipelines.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"

using namespace mlir;

int sdfuse::runOptimizer(int argc, char **argv) {
  llvm::cl::SetVersionPrinter([](raw_ostream &stream) {
    stream << "sdfuse-opt " SDFUSE_VERSION "\nLLVM " LLVM_VERSION_STRING "\n";
  });
  sdfuse::sd::registerPassesAndPipelines();
  registerTransformsPasses();
  bufferization::registerOneShotBufferizePass();
  registerSCFToControlFlowPass();
  registerConvertToLLVMPass();
  registerReconcileUnrealizedCastsPass();

  // Any stage's output can be read back.
  DialectRegistry registry;
  sdfuse::sd::registerLoweringDialects(registry);
  registry
      .insert<arith::ArithDialect, bufferization::BufferizationDialect, cf::ControlFlowDialect,
              linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect, memref::MemRefDialect,
              scf::SCFDialect, tensor::TensorDialect, vector::VectorDialect>();
  return asMainReturnCode(MlirOptMain(argc, argv, "sdfuse's optimizer driver\n", registry));
}
