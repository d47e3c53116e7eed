// The tables of formats and of resolvers, and `load` and `save`, which choose among the formats.

#include "dialect/Deferred.h"
#include "jit/formats/Format.h"
#include "jit/formats/ReplaceFile.h"
#include "jit/formats/mlir/Mlir.h"
#include "jit/formats/onnx/Onnx.h"
#include "jit/formats/samediff/SameDiff.h"
#include "jit/graph/GenericStep.h"
#include "jit/graph/GraphState.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

namespace sdfuse {
namespace {

/// `load` takes the first that recognizes a file.
constexpr Format formats[] = {
    {".fb", samediff::recognizes, samediff::read, samediff::write},
    {".mlir", isMlir, readMlir, writeMlir},
    {".onnx", isOnnx, readOnnx, nullptr},
};

constexpr std::pair<std::string_view, Resolver *> resolvers[] = {
    {genericKind, resolveGeneric},
    {onnxKind, resolveOnnx},
    {samediff::stepKind, samediff::resolve},
};

std::string extensions(bool onlyWritable) {
  std::vector<llvm::StringRef> names;
  for (const Format &format : formats)
    if (format.write || !onlyWritable)
      names.push_back(format.extension);
  return llvm::join(names, ", ");
}

void checkSize(uint64_t bytes) {
  if (bytes > maxFileBytes)
    fail("its {0} bytes are beyond the limit of {1}", bytes, maxFileBytes);
}

/// Other languages could not show or spell what is not UTF-8.
void checkTexts(GraphState &graph) {
  auto check = [](const char *what, llvm::StringRef text) {
    if (!llvm::json::isUTF8(text))
      fail("the {0} '{1}' is not UTF-8", what, text);
  };
  for (const Node &node : graph.nodes())
    check("name", node.name);
  for (sd::DeferredOp op : graph.body().getOps<sd::DeferredOp>())
    for (llvm::StringRef text : {op.getOp(), op.getMissing().value_or("")})
      check("text", text);
  if (graph.training)
    for (const std::string &text : {graph.training->updater.op, graph.training->missing})
      check("text", text);
}

Graph read(const Source &source) {
  checkSize(source.bytes.size());
  if (source.bytes.empty())
    fail("it is empty");
  for (const Format &format : formats) {
    if (!format.recognizes(source.bytes))
      continue;
    Graph graph;
    auto lock = GraphState::of(graph).open();
    format.read(source, graph);
    checkTexts(GraphState::of(graph));
    return graph;
  }
  fail("it is in none of the formats {0}", extensions(/*onlyWritable=*/false));
}

Graph readFile(const std::filesystem::path &path) {
  std::error_code error;
  if (uint64_t bytes = file_size(path, error); !error)
    checkSize(bytes);
  // An endless device would fill the memory.
  if (is_character_file(path, error))
    fail("it is a device");
  auto file = llvm::MemoryBuffer::getFile(path.native());
  if (!file)
    fail("{0}", file.getError().message());
  return read({(*file)->getBuffer(), absolute(path, error).parent_path(), /*endsInNull=*/true});
}

void writeFile(const Graph &graph, const std::filesystem::path &path) {
  std::string extension = llvm::StringRef(path.extension().native()).lower();
  const Format *format = std::ranges::find(formats, extension, &Format::extension);
  if (format == std::end(formats) || !format->write)
    fail("its extension must be one of {0}", extensions(/*onlyWritable=*/true));
  replaceFile(path, [&](llvm::raw_ostream &stream) {
    GraphState &state = GraphState::of(graph);
    std::shared_lock contentsLock(*state.contentsMutex);
    auto lock = state.open();
    format->write(graph, stream);
  });
}

/// Puts `what` before the message of any error.
auto attempt(const std::string &what, auto action) {
  try {
    return action();
  } catch (const Error &error) {
    // The message may quote a damaged file.
    std::string message = llvm::formatv("cannot {0}: {1}", what, error.what());
    throw Error(llvm::json::isUTF8(message) ? message : llvm::json::fixUTF8(message));
  } catch (const std::bad_alloc &) {
    fail("cannot {0}: out of memory", what);
  }
}

} // namespace

Resolver *resolverFor(std::string_view kind) {
  for (auto [name, resolver] : resolvers)
    if (name == kind)
      return resolver;
  return nullptr;
}

Graph load(const std::filesystem::path &path) {
  return attempt("load '" + path.string() + "'", [&] { return readFile(path); });
}

Graph loadBytes(std::span<const std::byte> bytes) {
  return attempt("load the model", [&] {
    return read({{reinterpret_cast<const char *>(bytes.data()), bytes.size()}});
  });
}

void Graph::save(const std::filesystem::path &path) const {
  attempt("save '" + path.string() + "'", [&] { writeFile(*this, path); });
}

} // namespace sdfuse
