#include "jit/compile/ParallelCodegen.h"

#include "jit/compile/Codegen.h"
#include "jit/runtime/Workers.h"
#include "jit/support/Unwrap.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"

#include <exception>

namespace sdfuse {
namespace {

/// Below this, setting up a part costs about as much as compiling it.
constexpr size_t minInstructionsPerPart = 300;

/// Some of a module's functions. A context serves one thread, so a part reads them into its own.
struct Part {
  llvm::StringSet<> functions;
  size_t instructions = 0;
  llvm::StringRef bitcode;
  const Processor *processor = nullptr;
  std::string file;
  std::exception_ptr error;

  void compile() noexcept {
    try {
      llvm::LLVMContext context;
      context.setDiscardValueNames(true);
      auto module = valueOrFail(llvm::getLazyBitcodeModule({bitcode, "sdfuse"}, context));
      for (llvm::Function &function : *module) {
        if (function.isDeclaration() || functions.contains(function.getName()))
          continue;
        function.deleteBody();
        // Each file is mapped on its own, perhaps beyond the reach of a 32-bit offset.
        function.setDSOLocal(false);
      }
      failOnError(module->materializeAll());
      optimize(*module, *processor);
      file = emitObjectFile(*module, *processor);
    } catch (...) {
      error = std::current_exception();
    }
  }
};

/// Gives each function, the largest first, to the part that has least.
std::vector<Part> divide(llvm::Module &module, size_t maxParts) {
  std::vector<std::pair<size_t, llvm::StringRef>> sizes;
  for (llvm::Function &function : module)
    if (!function.isDeclaration())
      sizes.emplace_back(function.getInstructionCount(), function.getName());
  llvm::sort(sizes, std::greater());
  size_t beyondLargest = module.getInstructionCount() - sizes.front().first;
  std::vector<Part> parts(
      std::min({maxParts, sizes.size(), 1 + beyondLargest / minInstructionsPerPart}));
  for (auto [instructions, name] : sizes) {
    Part &least = *std::ranges::min_element(parts, {}, &Part::instructions);
    least.functions.insert(name);
    least.instructions += instructions;
  }
  return parts;
}

} // namespace

std::vector<std::string> emitObjectFiles(llvm::Module &module, const Processor &processor,
                                         int maxThreads) {
  std::vector<Part> parts = divide(module, runtime::usableThreads(maxThreads));
  if (parts.size() == 1) {
    optimize(module, processor);
    return {emitObjectFile(module, processor)};
  }

  // A kernel may be in another file than its launch. Constants are copied into each.
  for (llvm::Function &function : module)
    function.setLinkage(llvm::Function::ExternalLinkage);
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  for (Part &part : parts) {
    part.bitcode = bitcode;
    part.processor = &processor;
  }

  auto address = reinterpret_cast<abi::Word>(parts.data());
  runtime::runOnWorkers(
      {.kernel = [](const abi::Word *arguments, int64_t tile, int64_t,
                    void *) { reinterpret_cast<Part *>(*arguments)[tile].compile(); },
       .arguments = &address,
       .tiles = std::ssize(parts)},
      static_cast<int>(parts.size()));

  std::vector<std::string> files;
  for (Part &part : parts) {
    if (part.error)
      std::rethrow_exception(part.error);
    files.push_back(std::move(part.file));
  }
  return files;
}

} // namespace sdfuse
