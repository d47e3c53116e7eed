#include "jit/compile/Codegen.h"

#include "jit/compile/Host.h"
#include "jit/support/Unwrap.h"
#include "lowering/backend/Llvm.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

#include <map>

#include <unistd.h>

namespace sdfuse {
namespace {

/// Kernels arrive vectorized and unrolled, so more would only cost compile time.
constexpr const char *pipeline = "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
                                 "simplifycfg,loop-mssa(licm))";

std::unique_ptr<llvm::TargetMachine> createMachine(const Processor &processor) {
  [[maybe_unused]] static const bool isRegistered = (registerHostBackEnd(), true);
  llvm::orc::JITTargetMachineBuilder builder{llvm::Triple(processor.triple)};
  builder.setCPU(processor.model).addFeatures(processor.features);
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  // A multiply and an add are fused only where the kernel says so.
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Standard;
  return valueOrFail(builder.createTargetMachine());
}

/// It caches subtargets, which take long to create, and is not thread-safe.
llvm::TargetMachine &machineFor(const Processor &processor) {
  thread_local std::map<const Processor *, std::unique_ptr<llvm::TargetMachine>> machines;
  std::unique_ptr<llvm::TargetMachine> &machine = machines[&processor];
  if (!machine)
    machine = createMachine(processor);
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

const sd::CpuTarget &hostSizes() {
  static const sd::CpuTarget sizes = detectSizes();
  return sizes;
}

sd::CpuTarget probeRegisters(const Processor &processor) {
  llvm::LLVMContext context;
  llvm::Module module("probe", context);
  auto *probe = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, "probe", module);
  useWidestVectors(*probe);
  llvm::TargetTransformInfo info = machineFor(processor).getTargetTransformInfo(*probe);

  sd::CpuTarget cpu = hostSizes();
  cpu.vectorBits = info.getRegisterBitWidth(llvm::TargetTransformInfo::RGK_FixedWidthVector);
  cpu.vectorRegisters = info.getNumberOfRegisters(info.getRegisterClassForType(/*Vector=*/true));
  cpu.hasFma = processor.architecture() != "x86_64" || processor.has("fma");
  return cpu;
}

} // namespace

sd::CpuTarget cpuTargetFor(const Processor &processor) {
  thread_local std::map<const Processor *, sd::CpuTarget> targets;
  if (!targets.contains(&processor))
    targets[&processor] = probeRegisters(processor);
  return targets[&processor];
}

std::string describeHost() {
  const Processor &host = Processor::host();
  const sd::CpuTarget &sizes = hostSizes();
  return llvm::formatv("{0} {1} {2} {3} {4} {5} {6}\n", host.triple, host.model,
                       llvm::make_range(host.features.begin(), host.features.end()), sizes.l1Bytes,
                       sizes.l2Bytes, sizes.l3Bytes, sizes.cores);
}

void optimize(llvm::Module &module, const Processor &processor) {
  llvm::TargetMachine &machine = machineFor(processor);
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

std::string emitObjectFile(llvm::Module &module, const Processor &processor) {
  return valueOrFail(
      sd::emitFile(module, llvm::CodeGenFileType::ObjectFile, machineFor(processor)));
}

std::string emitAssembly(llvm::Module &module, const Processor &processor) {
  return valueOrFail(
      sd::emitFile(module, llvm::CodeGenFileType::AssemblyFile, machineFor(processor)));
}

} // namespace sdfuse
