#include "jit/compile/Codegen.h"

#include "jit/support/Unwrap.h"
#include "lowering/backend/Llvm.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <unistd.h>

namespace sdfuse {
namespace {

/// Kernels arrive vectorized and unrolled, so more would only cost compile time.
constexpr const char *pipeline = "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
                                 "simplifycfg,loop-mssa(licm))";

std::unique_ptr<llvm::TargetMachine> createHostMachine() {
  [[maybe_unused]] static const bool hasFailed =
      llvm::InitializeNativeTarget() || llvm::InitializeNativeTargetAsmPrinter();
  auto builder = valueOrFail(llvm::orc::JITTargetMachineBuilder::detectHost());
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  // A multiply and an add are fused only where the kernel says so.
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Standard;
  return valueOrFail(builder.createTargetMachine());
}

/// It caches subtargets, which take long to create, and is not thread-safe.
llvm::TargetMachine &hostMachine() {
  thread_local std::unique_ptr<llvm::TargetMachine> machine = createHostMachine();
  return *machine;
}

/// LLVM otherwise prefers 256 bits on many AVX-512 processors.
void useWidestVectors(llvm::Function &function) {
  function.addFnAttr("prefer-vector-width", "512");
}

sd::CpuTarget detectSizes() {
  sd::CpuTarget cpu;
  // Where the C library knows no size, the default stays.
  for (auto [name, size] : {std::pair(_SC_LEVEL1_DCACHE_SIZE, &cpu.l1Bytes),
                            std::pair(_SC_LEVEL2_CACHE_SIZE, &cpu.l2Bytes),
                            std::pair(_SC_LEVEL3_CACHE_SIZE, &cpu.l3Bytes),
                            std::pair(_SC_NPROCESSORS_CONF, &cpu.cores)})
    if (int64_t known = sysconf(name); known > 0)
      *size = known;
  return cpu;
}

sd::CpuTarget detectCpu() {
  llvm::LLVMContext context;
  llvm::Module module("probe", context);
  auto *probe = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, "probe", module);
  useWidestVectors(*probe);
  llvm::TargetTransformInfo info = hostMachine().getTargetTransformInfo(*probe);

  sd::CpuTarget cpu = detectSizes();
  cpu.vectorBits = info.getRegisterBitWidth(llvm::TargetTransformInfo::RGK_FixedWidthVector);
  cpu.vectorRegisters = info.getNumberOfRegisters(info.getRegisterClassForType(/*Vector=*/true));
  return cpu;
}

std::string emit(llvm::Module &module, llvm::CodeGenFileType type) {
  return valueOrFail(sd::emitFile(module, type, hostMachine()));
}

} // namespace

const sd::CpuTarget &hostCpu() {
  static const sd::CpuTarget cpu = detectCpu();
  return cpu;
}

std::string describeHost() {
  auto host = valueOrFail(llvm::orc::JITTargetMachineBuilder::detectHost());
  std::vector<std::string> features = host.getFeatures().getFeatures();
  llvm::sort(features);
  sd::CpuTarget sizes = detectSizes();
  return llvm::formatv("{0} {1} {2} {3} {4} {5} {6}\n", host.getTargetTriple().str(), host.getCPU(),
                       llvm::make_range(features.begin(), features.end()), sizes.l1Bytes,
                       sizes.l2Bytes, sizes.l3Bytes, sizes.cores);
}

void optimizeForHost(llvm::Module &module) {
  llvm::TargetMachine &machine = hostMachine();
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    useWidestVectors(function);
  }
  failOnError(sd::runLlvmPasses(module, pipeline, machine));
}

std::string emitObjectFile(llvm::Module &module) {
  return emit(module, llvm::CodeGenFileType::ObjectFile);
}

std::string emitAssembly(llvm::Module &module) {
  return emit(module, llvm::CodeGenFileType::AssemblyFile);
}

} // namespace sdfuse
