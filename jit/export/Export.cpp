#include "sdfuse/Export.h"

#include "jit/export/CInterface.h"
#include "jit/export/Manifest.h"
#include "jit/formats/ReplaceFile.h"
#include "jit/graph/Specialize.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/TargetParser/Host.h"

#include <fstream>

// Runtime.cpp and all that it needs, as one object file that the build makes.
__asm__(".pushsection .rodata\n"
        "sdfuseRuntimeStart: .incbin \"" SDFUSE_EXPORTED_RUNTIME "\"\n"
        "sdfuseRuntimeEnd: .popsection");
extern "C" [[gnu::visibility("hidden")]] const char sdfuseRuntimeStart[], sdfuseRuntimeEnd[];

using std::filesystem::path;

namespace sdfuse {
namespace {

/// Those of this processor that generated code may use. The rest concern the operating system.
std::vector<std::string> usedFeatures() {
  constexpr llvm::StringLiteral families[] = {"avx",  "bmi",   "egpr",     "f16c",   "fma",
                                              "gfni", "lzcnt", "movbe",    "popcnt", "sse",
                                              "ssse", "bf16",  "fullfp16", "neon",   "sve"};
  std::vector<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    if (feature.getValue() && llvm::any_of(families, [&](llvm::StringRef family) {
          return feature.getKey().starts_with(family);
        }))
      features.push_back(feature.getKey().str());
  return features;
}

/// Gathers files in a temporary folder, and links them.
class Linker {
public:
  Linker() {
    llvm::SmallString<128> created;
    if (std::error_code error = llvm::sys::fs::createUniqueDirectory("sdfuse", created))
      fail("cannot create a temporary folder: {0}", error.message());
    folder = absolute(path(created.c_str()));
  }
  Linker(const Linker &) = delete;
  ~Linker() {
    std::error_code ignored;
    remove_all(folder, ignored);
  }

  std::string write(const std::string &name, llvm::ArrayRef<llvm::StringRef> parts) const {
    std::ofstream file(folder / name, std::ios::binary);
    for (llvm::StringRef part : parts)
      file << std::string_view(part);
    if (!file.flush())
      fail("cannot write '{0}'", (folder / name).string());
    return folder / name;
  }

  void addFile(const std::string &name, llvm::StringRef contents) {
    arguments.push_back(write(name, contents));
  }

  void addData(const std::string &symbol, llvm::ArrayRef<llvm::StringRef> parts) {
    std::string assembly;
    llvm::raw_string_ostream stream(assembly);
    stream << ".section .note.GNU-stack,\"\",%progbits\n.section .rodata\n.balign "
           << abi::alignment << "\n.globl " << symbol << "\n"
           << symbol << ":\n.incbin \"";
    stream.write_escaped(write(symbol, parts)) << "\"\n";
    stream << ".globl " << symbol << "End\n" << symbol << "End:\n";
    addFile(symbol + ".s", assembly);
  }

  void addOption(const std::string &option) {
    arguments.insert(arguments.end(), {"-Xlinker", option});
  }

  std::unique_ptr<llvm::MemoryBuffer> link() const {
    llvm::ErrorOr<std::string> compiler = llvm::sys::findProgramByName("cc");
    if (!compiler)
      fail("linking needs a C compiler, and there is no 'cc' on the PATH");
    std::string output = folder / "library.so", log = folder / "log";
    std::vector<llvm::StringRef> command{*compiler, "-shared", "-fPIC", "-O1", "-s", "-o", output};
    llvm::append_range(command, arguments);
    // By its run-time name, so that a machine with no C++ compiler will do.
    command.insert(command.end(), {"-l:libstdc++.so.6", "-lm", "-pthread"});
    bool failed = llvm::sys::ExecuteAndWait(*compiler, command, {}, {"", log, log}) != 0;
    auto result = llvm::MemoryBuffer::getFile(failed ? log : output);
    if (failed || !result)
      fail("{0} failed: {1}", *compiler,
           result ? (*result)->getBuffer().str() : result.getError().message());
    return std::move(*result);
  }

private:
  path folder;
  std::vector<std::string> arguments;
};

/// Returns where each starts.
std::vector<int64_t> addArrays(Linker &linker, const Slice &slice) {
  static constexpr char zeros[abi::alignment] = {};
  std::shared_lock lock(*slice.graph().contentsMutex);
  std::vector<llvm::StringRef> parts;
  std::vector<int64_t> offsets;
  size_t end = 0;
  for (const std::shared_ptr<Stored> &stored : slice.parts().stored) {
    const Array &array = stored->read();
    size_t padded = llvm::alignTo(array.bytes(), abi::alignment);
    parts.emplace_back(static_cast<const char *>(array.data()), array.bytes());
    parts.emplace_back(zeros, padded - array.bytes());
    offsets.push_back(std::exchange(end, end + padded));
  }
  linker.addData("sdfuseArrays", parts);
  return offsets;
}

Slice sliceToExport(const Graph &graph, const ExportOptions &options) {
  auto lock = GraphState::of(graph).open();
  Slice slice = sliceFor(GraphState::of(graph), options.outputs, options.gradients);
  lock.unlock();
  return specialize(slice, options.examples);
}

ObjectCode compileFrozen(Slice &slice, const CompileOptions &options) {
  auto lock = slice.graph().open();
  slice.freezeVariables();
  return slice.compileCode({}, options, Purpose::Run);
}

std::string prefixFor(llvm::StringRef stem, const std::string &chosen) {
  auto startsWell = [](llvm::StringRef name) { return !name.empty() && llvm::isAlpha(name[0]); };
  if (chosen.empty())
    return asIdentifier(startsWell(stem) ? stem.str() : "model_" + stem.str());
  if (!startsWell(chosen) || asIdentifier(chosen) != chosen)
    fail("the prefix '{0}' must be a letter followed by letters, digits and single underscores",
         chosen);
  return chosen;
}

void writeFile(const path &file, llvm::StringRef contents) {
  try {
    replaceFile(file, [&](llvm::raw_ostream &stream) { stream << contents; });
  } catch (const Error &error) {
    fail("cannot write '{0}': {1}", file.string(), error.what());
  }
}

} // namespace

path exportLibrary(const Graph &graph, const path &library, const ExportOptions &options) {
  if (options.compile.target != "cpu")
    fail("a library can be compiled only for the target 'cpu', not '{0}'", options.compile.target);
  if (library.extension() != ".so")
    fail("the name of the library '{0}' must end in .so", library.string());
  std::string stem = library.stem();
  if (stem.starts_with("lib") && stem != "lib")
    stem.erase(0, 3);
  std::string prefix = prefixFor(stem, options.prefix);

  Slice slice = sliceToExport(graph, options);
  ObjectCode code = compileFrozen(slice, options.compile);
  std::vector<TensorInfo> outputs = slice.parts().results;
  for (auto [output, result] : llvm::zip(outputs, code.signature.results))
    output.shape = result.shape;
  CInterface interface = describeInC(prefix, slice.parts().inputs, outputs);

  Linker linker;
  Manifest manifest{code.signature, addArrays(linker, slice), usedFeatures(),
                    options.compile.threads};
  linker.addData("sdfuseManifest", {toBytes(manifest)});
  linker.addFile("interface.c", interface.source);
  linker.addFile("runtime.o", std::string_view(sdfuseRuntimeStart, sdfuseRuntimeEnd));
  for (auto [index, file] : llvm::enumerate(code.files))
    linker.addFile("code" + std::to_string(index) + ".o", file);
  linker.addOption("--version-script=" + linker.write("exports", {interface.versionScript}));
  linker.addOption("-soname=" + library.filename().string());
  linker.addOption("--gc-sections");
  linker.addOption("--no-undefined");
  // Its threads outlive a dlclose.
  linker.addOption("-znodelete");

  path header = library.parent_path() / (stem + ".h");
  writeFile(library, linker.link()->getBuffer());
  writeFile(header, interface.header);
  return header;
}

} // namespace sdfuse
