#include "jit/compile/Compiler.h"

#include "dialect/Dialect.h"
#include "dialect/Extent.h"
#include "jit/compile/CodeCache.h"
#include "jit/compile/Codegen.h"
#include "jit/compile/Diagnostics.h"
#include "jit/compile/ParallelCodegen.h"
#include "jit/compile/SplitEntries.h"
#include "jit/compile/Target.h"
#include "jit/compile/Types.h"
#include "jit/cuda/Device.h"
#include "jit/runtime/Fork.h"
#include "jit/runtime/Headroom.h"
#include "jit/runtime/Workers.h"
#include "jit/support/Fail.h"
#include "lowering/Explain.h"
#include "lowering/Pipelines.h"
#include "lowering/cpu/Abi.h"
#include "lowering/gpu/Abi.h"
#include "ops/Catalogue.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <cstdlib>

using mlir::ModuleOp;

namespace sdfuse {
namespace {

constexpr std::string_view graphStage = "graph", llvmIrStage = "llvm-ir", assemblyStage = "asm";

/// Verifying after each pass takes longer than most passes do.
bool verifiesEachPass() { return std::getenv("SDFUSE_VERIFY") != nullptr; }

Target checkedTarget(const CompileOptions &options) {
  if (options.threads < 0)
    fail("threads is {0}; give a positive number, or 0 for all", options.threads);
  return Target(options.target);
}

llvm::ArrayRef<sd::Stage> stagesFor(const Target &target) {
  return target.isGpu() ? sd::gpuStages() : sd::cpuStages();
}

/// Code that is only to be printed needs no device, unless the target names one.
sd::GpuTarget gpuFor(const Target &target, const CompileOptions &options, bool willRun) {
  sd::GpuTarget gpu;
  if (target.isGpu() && (willRun || target.namesDevice))
    gpu = cuda::Device::at(target.device).target;
  if (willRun && target.sm > gpu.sm)
    fail("the target '{0}' is later than the GPU, which is an sm_{1}", options.target, gpu.sm);
  gpu.portable = gpu.sm > target.sm.value_or(gpu.sm);
  gpu.sm = target.sm.value_or(gpu.sm);
  gpu.tf32 = options.tf32;
  return gpu;
}

/// malloc needs this much address space to give a thread a heap, or to extend one.
constexpr size_t bytesPerThread = size_t{128} << 20;

/// More than the next stage, or LLVM, can need for `module`.
size_t bytesToCompile(ModuleOp module) {
  // An op on whole tensors has yet to become many on scalars and vectors.
  constexpr size_t bytesPerScalarOp = 1024, bytesPerTensorOp = 32 * bytesPerScalarOp;
  size_t bytes = bytesPerThread;
  module.walk([&](mlir::Operation *op) {
    llvm::StringRef dialect = op->getDialect()->getNamespace();
    bytes += dialect == "sd" || dialect == "linalg" ? bytesPerTensorOp : bytesPerScalarOp;
  });
  return bytes;
}

void requireRoomToCompile(ModuleOp module) {
  runtime::requireHeadroom(bytesToCompile(module), "compiling");
}

/// One thread will do where there is no room for the heaps of more.
int threadsToCompile(ModuleOp module, int limit) {
  size_t bytes = bytesToCompile(module) + runtime::usableThreads(limit) * bytesPerThread;
  return runtime::hasHeadroom(bytes) ? limit : 1;
}

void runStage(ModuleOp module, const sd::Stage &stage, const sd::PipelineOptions &options) {
  requireRoomToCompile(module);
  mlir::PassManager passes(module->getName());
  passes.enableVerifier(verifiesEachPass());
  stage.addPasses(passes, options);
  Diagnostics diagnostics(module.getContext());
  if (failed(passes.run(module)))
    diagnostics.raise();
}

std::unique_ptr<llvm::Module> toLlvm(ModuleOp module, llvm::LLVMContext &context) {
  requireRoomToCompile(module);
  Diagnostics diagnostics(module.getContext());
  std::unique_ptr<llvm::Module> translated =
      mlir::translateModuleToLLVMIR(module, context, "sdfuse");
  if (!translated)
    diagnostics.raise();
  splitLongEntries(*translated);
  return translated;
}

Formula toFormula(mlir::AffineExpr expr) {
  using enum mlir::AffineExprKind;
  using Kind = Formula::Kind;
  if (auto number = dyn_cast<mlir::AffineConstantExpr>(expr))
    return {Kind::Number, number.getValue()};
  if (auto symbol = dyn_cast<mlir::AffineSymbolExpr>(expr))
    return {Kind::Symbol, symbol.getPosition()};
  auto binary = cast<mlir::AffineBinaryOpExpr>(expr);
  Kind kind = expr.getKind() == Add        ? Kind::Add
              : expr.getKind() == Mul      ? Kind::Mul
              : expr.getKind() == FloorDiv ? Kind::FloorDiv
              : expr.getKind() == CeilDiv  ? Kind::CeilDiv
                                           : Kind::Mod;
  return {kind, 0, {toFormula(binary.getLHS()), toFormula(binary.getRHS())}};
}

/// The product of a tensor's dynamic extents, and that of its other nonzero ones.
std::pair<mlir::AffineExpr, int64_t> factorsOfSize(mlir::Type tensor) {
  sd::Extent open = 1, fixed = 1;
  for (sd::Extent extent : sd::shapeOf(tensor)) {
    sd::Extent &factor = extent.isStatic() ? fixed : open;
    factor = extent == 0 ? factor : factor * extent;
  }
  return {open.expr(tensor.getContext()), fixed.size()};
}

/// Refuses a tensor that is too large at any call, and returns the sizes that a call must check.
std::vector<Formula> readSizes(mlir::Block &body) {
  llvm::DenseSet<mlir::Type> seen;
  llvm::MapVector<mlir::AffineExpr, int64_t> largest;
  for (mlir::Operation &op : body) {
    for (mlir::Type type : op.getResultTypes()) {
      if (!seen.insert(type).second)
        continue;
      auto [open, fixed] = factorsOfSize(type);
      if (fixed > maxElements)
        fail("'{0}' needs an intermediate value of shape {1}, beyond the limit of {2} elements",
             sd::sourceName(&op), toString(extentsOf(type)), maxElements);
      largest[open] = std::max(largest[open], fixed);
    }
  }
  for (auto [open, fixed] : llvm::map_range(body.getArgumentTypes(), factorsOfSize))
    if (largest[open] <= fixed)
      largest[open] = 0;
  std::vector<Formula> sizes;
  for (auto [open, fixed] : largest)
    if (fixed > 0 && !isa<mlir::AffineConstantExpr>(open))
      sizes.push_back(toFormula(open * fixed));
  return sizes;
}

/// Reads what the function's types still say after `primitivesStage`.
void readShapes(ModuleOp module, Signature &signature) {
  auto function = module.lookupSymbol<mlir::FunctionOpInterface>(entryName);
  for (mlir::Type type : function.getArgumentTypes()) {
    signature.argumentShapes.push_back(extentsOf(type));
    signature.argumentTypes.push_back(dtypeOf(type));
  }
  for (mlir::Type type : function.getResultTypes()) {
    ResultSignature result{dtypeOf(type), extentsOf(type)};
    for (sd::Extent extent : sd::shapeOf(type))
      if (!extent.isStatic())
        result.dynamicExtents.push_back(toFormula(extent.expr(module.getContext())));
    signature.results.push_back(std::move(result));
  }
  signature.sizes = readSizes(function.front());
  if (auto set = function->getAttrOfType<mlir::IntegerSetAttr>(sd::SDDialect::assumptionsAttrName))
    for (auto [expr, isEquality] :
         llvm::zip(set.getValue().getConstraints(), set.getValue().getEqFlags()))
      signature.assumptions.push_back({toFormula(expr), isEquality});
}

/// Reads what the last stage says of the entry point.
void readAbi(ModuleOp module, ObjectCode &code) {
  Signature &signature = code.signature;
  mlir::Operation *entry = module.lookupSymbol(entryName);
  signature.hasPrepare =
      module.lookupSymbol(std::string(entryName) + abi::prepareSuffix) != nullptr;
  if (auto bytes = entry->getAttrOfType<mlir::IntegerAttr>(abi::persistentBytesAttrName))
    signature.persistentBytes = bytes.getInt();
  if (auto checks = entry->getAttrOfType<mlir::ArrayAttr>(abi::checksAttrName))
    for (llvm::StringRef message : checks.getAsValueRange<mlir::StringAttr>())
      signature.checks.push_back(message.str());
  if (auto lists = entry->getAttrOfType<mlir::ArrayAttr>(abi::mayOverwriteAttrName))
    for (auto [result, list] : llvm::zip(signature.results, lists))
      result.mayOverwrite = cast<mlir::DenseI64ArrayAttr>(list).asArrayRef().vec();
  if (auto origins = entry->getAttrOfType<mlir::DenseI64ArrayAttr>(abi::originsAttrName))
    code.origins = origins.asArrayRef().vec();
}

/// Reads what `ptxStage` leaves beside the host's code.
void readKernelCode(ModuleOp module, ObjectCode &code) {
  if (auto ptx = module->getAttrOfType<mlir::StringAttr>(abi::gpu::ptxAttrName))
    code.ptx = ptx.str();
  if (auto names = module->getAttrOfType<mlir::ArrayAttr>(abi::gpu::kernelsAttrName))
    for (llvm::StringRef name : names.getAsValueRange<mlir::StringAttr>())
      code.kernelNames.push_back(name.str());
}

Formula totalBytes(llvm::ArrayRef<mlir::Type> tensors, mlir::MLIRContext *context) {
  sd::Extent total = 0;
  for (mlir::Type type : tensors)
    total = total + sd::product(sd::shapeOf(type)) * byteSize(dtypeOf(type));
  return toFormula(total.expr(context));
}

/// Reads the function at `fusedStage`.
std::vector<KernelFacts> readKernels(ModuleOp module) {
  std::vector<KernelFacts> kernels;
  for (const sd::KernelSummary &summary : sd::summarizeKernels(module.lookupSymbol(entryName))) {
    KernelReport report{.kind = summary.kind,
                        .ops = summary.sources,
                        .primitives = summary.primitives,
                        .producers = summary.producers};
    for (const auto &[producer, reason] : summary.refusals)
      report.refusals.push_back({producer, reason});
    kernels.push_back({report, totalBytes(summary.reads, module.getContext()),
                       totalBytes(summary.writes, module.getContext())});
  }
  return kernels;
}

std::string toText(const auto &printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return text;
}

ObjectCode compileAfresh(ModuleOp module, const Target &target, const sd::PipelineOptions &pipeline,
                         int threads) {
  ObjectCode code;
  for (const sd::Stage &stage : stagesFor(target)) {
    runStage(module, stage, pipeline);
    if (stage.name == sd::primitivesStage)
      readShapes(module, code.signature);
    if (stage.name == sd::fusedStage && pipeline.explain)
      code.kernels = readKernels(module);
  }
  readAbi(module, code);
  readKernelCode(module, code);
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  code.files = emitObjectFiles(*toLlvm(module, context), *target.processor,
                               threadsToCompile(module, threads));
  return code;
}

} // namespace

std::unique_ptr<mlir::MLIRContext> createContext() {
  runtime::ForkDelay delay;
  runtime::requireHeadroom(size_t{8} << 20, "a new graph");
  mlir::DialectRegistry registry;
  sd::registerDialect(registry);
  sd::registerLoweringDialects(registry);
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
  auto context =
      std::make_unique<mlir::MLIRContext>(registry, mlir::MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  context->loadDialect<sd::SDDialect>();
  return context;
}

void checkOptions(const CompileOptions &options) {
  Target target = checkedTarget(options);
  target.checkHostCanRun();
  gpuFor(target, options, /*willRun=*/true);
}

ObjectCode compileModule(ModuleOp module, const CompileOptions &options, Purpose purpose) {
  Target target = checkedTarget(options);
  // An exported library checks the machine that loads it.
  if (purpose != Purpose::Export)
    target.checkHostCanRun();
  sd::GpuTarget gpu = gpuFor(target, options, /*willRun=*/true);
  auto compile = [&] {
    return compileAfresh(
        module, target,
        {options.fuse, purpose == Purpose::Explain, cpuTargetFor(*target.processor), gpu},
        options.threads);
  };
  auto source = [&] {
    requireRoomToCompile(module);
    // Binding them all makes a new field an error here.
    auto [sm, multiprocessors, tf32, portable] = gpu;
    std::string text =
        target.isGpu()
            ? llvm::formatv("cuda {0} {1} {2} {3}", sm, multiprocessors, tf32, portable).str()
            : options.target;
    text += options.fuse ? " fused\n" : " unfused\n";
    llvm::raw_string_ostream stream(text);
    module.print(stream, mlir::OpPrintingFlags().printGenericOpForm().assumeVerified());
    return text;
  };
  ObjectCode code = purpose == Purpose::Explain || verifiesEachPass()
                        ? compile()
                        : loadOrCompile(source, compile);
  code.device = target.device;
  return code;
}

std::vector<std::string> compilerStages(std::string_view targetName) {
  Target target(targetName);
  std::vector names{std::string(graphStage)};
  for (const sd::Stage &stage : stagesFor(target))
    names.push_back(stage.name.str());
  if (!target.isGpu())
    names.insert(names.end(), {std::string(llvmIrStage), std::string(assemblyStage)});
  return names;
}

std::string printAfterStage(ModuleOp module, std::string_view stage,
                            const CompileOptions &options) {
  Target target = checkedTarget(options);
  if (std::vector names = compilerStages(options.target); !llvm::is_contained(names, stage))
    fail("there is no stage '{0}'; the stages are {1}", stage, llvm::join(names, ", "));
  if (stage == graphStage)
    return toText(*module);
  sd::PipelineOptions pipeline{.fuse = options.fuse,
                               .cpu = cpuTargetFor(*target.processor),
                               .gpu = gpuFor(target, options, /*willRun=*/false)};
  for (const sd::Stage &next : stagesFor(target)) {
    runStage(module, next, pipeline);
    if (next.name != llvm::StringRef(stage))
      continue;
    ObjectCode code;
    readKernelCode(module, code);
    return next.name == sd::ptxStage ? code.ptx : toText(*module);
  }
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated = toLlvm(module, context);
  optimize(*translated, *target.processor);
  return stage == llvmIrStage ? toText(*translated) : emitAssembly(*translated, *target.processor);
}

} // namespace sdfuse
