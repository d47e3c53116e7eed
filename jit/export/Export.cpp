#include "sdfuse/Export.h"

#include "jit/compile/Target.h"
#include "jit/export/CInterface.h"
#include "jit/export/Linker.h"
#include "jit/export/Manifest.h"
#include "jit/formats/ReplaceFile.h"
#include "jit/graph/Specialize.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/StringExtras.h"

// Embed.S defines these.
extern "C" [[gnu::visibility("hidden")]] const char sdfuseRuntimeStart[], sdfuseRuntimeEnd[];

using std::filesystem::path;

namespace sdfuse {
namespace {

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
  return slice.compileCode({}, options, Purpose::Export);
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

/// The user named the library but not its header, so a file of that name may be their own.
void refuseToReplaceForeign(const path &header) {
  auto old = llvm::MemoryBuffer::getFile(header.native());
  if (old && !(*old)->getBuffer().starts_with(headerStart))
    fail("'{0}' was not written by sdfuse; move it, or give the library another name",
         header.string());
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
  Target target(options.compile.target);
  if (target.isGpu())
    fail("a library can be compiled only for a CPU, not for '{0}'", options.compile.target);
  if (library.extension() != ".so")
    fail("the name of the library '{0}' must end in .so", library.string());
  std::string stem = library.stem();
  if (stem.starts_with("lib") && stem != "lib")
    stem.erase(0, 3);
  std::string prefix = prefixFor(stem, options.prefix);
  path header = library.parent_path() / (stem + ".h");
  refuseToReplaceForeign(header);

  Slice slice = sliceToExport(graph, options);
  ObjectCode code = compileFrozen(slice, options.compile);
  std::vector<TensorInfo> outputs = slice.parts().results;
  for (auto [output, result] : llvm::zip(outputs, code.signature.results))
    output.shape = result.shape;
  CInterface interface = describeInC(prefix, slice.parts().inputs, outputs);

  Linker linker;
  Manifest manifest{code.signature, addArrays(linker, slice), target.processor->usedFeatures(),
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

  writeFile(library, linker.link()->getBuffer());
  writeFile(header, interface.header);
  return header;
}

} // namespace sdfuse
