#include "jit/formats/mlir/ParsedFile.h"

#include "jit/formats/mlir/Mlir.h"
#include "jit/formats/mlir/Screen.h"
#include "jit/support/Fail.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

namespace sdfuse {
namespace {

constexpr llvm::StringLiteral byteOrderMark = "\xEF\xBB\xBF";

/// Reads the text, since a newer file may have ops that do not parse. Returns whether it has one.
bool checkVersionIn(llvm::StringRef text) {
  text = skipSpaceAndComments(text).split('\n').first.split(mlir_format::versionName).second;
  if (text.empty())
    return false;
  int64_t version = 0;
  if (text.ltrim(" =").consumeInteger(10, version) || version < 1)
    fail("its format version is not a positive number");
  checkVersion(version);
  return true;
}

std::string spelling(const mlir::AsmParserState::SMDefinition &definition) {
  const char *start = definition.loc.Start.getPointer();
  return start ? std::string(start + 1, definition.loc.End.getPointer()) : "";
}

llvm::DenseMap<mlir::Value, std::string> spellingsOf(const mlir::AsmParserState &state) {
  llvm::DenseMap<mlir::Value, std::string> spellings;
  for (const mlir::AsmParserState::BlockDefinition &block : state.getBlockDefs())
    for (auto [argument, definition] : llvm::zip(block.block->getArguments(), block.arguments))
      spellings[argument] = spelling(definition);
  for (const mlir::AsmParserState::OperationDefinition &op : state.getOpDefs())
    for (const auto &group : op.resultGroups)
      spellings[op.op->getResult(group.startIndex)] = spelling(group.definition);
  return spellings;
}

} // namespace

void checkVersion(int64_t version) {
  if (version > mlir_format::version)
    fail("it has format version {0}, but this release reads only up to version {1}; it needs a "
         "newer sdfuse",
         version, mlir_format::version);
}

bool isMlir(llvm::StringRef bytes) {
  bytes.consume_front(byteOrderMark);
  llvm::StringRef code = skipSpaceAndComments(bytes);
  // A binary file may start with any of these characters, but has a control character soon after.
  return llvm::none_of(bytes.take_front(8),
                       [](uint8_t byte) { return byte < ' ' && !llvm::isSpace(char(byte)); }) &&
         (code.empty() ||
          llvm::any_of(std::array{"module", "func.", "builtin.", "\"builtin.", "\"func.", "!", "#"},
                       [&](const char *start) { return code.starts_with(start); }));
}

std::string describeLocation(mlir::Location location) {
  auto place = location->findInstanceOf<mlir::FileLineColLoc>();
  return place ? "line " + std::to_string(place.getLine()) + ": " : "";
}

ParsedFile::ParsedFile(const Source &source, mlir::MLIRContext *context) {
  llvm::StringRef text = source.bytes;
  text.consume_front(byteOrderMark);
  bool isSaved = checkVersionIn(text);
  screenMlir(text);
  llvm::SourceMgr buffers;
  buffers.AddNewSourceBuffer(source.endsInNull ? llvm::MemoryBuffer::getMemBuffer(text)
                                               : llvm::MemoryBuffer::getMemBufferCopy(text),
                             {});

  mlir::ParserConfig config(context, /*verifyAfterParse=*/false);
  config.attachResourceParser(mlir_format::resourceGroup, [&](mlir::AsmParsedResourceEntry &entry) {
    return llvm::LogicalResult(entry.parseAsBlob([&](size_t size, size_t) {
      Array &bytes = resources[entry.getKey()];
      bytes = Array::uninitialized(DType::UInt8, Shape{static_cast<int64_t>(size)});
      return mlir::UnmanagedAsmResourceBlob::allocateWithAlign(
          {static_cast<char *>(bytes.data()), size}, 1, {}, /*dataIsMutable=*/true);
    }));
  });
  std::string message;
  mlir::ScopedDiagnosticHandler handler(context, [&](mlir::Diagnostic &diagnostic) {
    if (message.empty())
      message = describeLocation(diagnostic.getLocation()) + diagnostic.str();
  });
  mlir::AsmParserState state;
  if (failed(mlir::parseAsmSourceFile(buffers, &topLevel, config, isSaved ? nullptr : &state)))
    fail("{0}", message);
  spellings = spellingsOf(state);
}

} // namespace sdfuse
