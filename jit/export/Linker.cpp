#include "jit/export/Linker.h"

#include "jit/support/Fail.h"
#include "lowering/Abi.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <fstream>

namespace sdfuse {

Linker::Linker() {
  llvm::SmallString<128> created;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("sdfuse", created))
    fail("cannot create a temporary folder: {0}", error.message());
  folder = std::filesystem::absolute(created.c_str());
}

Linker::~Linker() {
  std::error_code ignored;
  remove_all(folder, ignored);
}

std::string Linker::write(const std::string &name, llvm::ArrayRef<llvm::StringRef> parts) const {
  std::ofstream file(folder / name, std::ios::binary);
  for (llvm::StringRef part : parts)
    file << std::string_view(part);
  if (!file.flush())
    fail("cannot write '{0}'", (folder / name).string());
  return folder / name;
}

void Linker::addFile(const std::string &name, llvm::StringRef contents) {
  arguments.push_back(write(name, contents));
}

void Linker::addData(const std::string &symbol, llvm::ArrayRef<llvm::StringRef> parts) {
  std::string assembly;
  llvm::raw_string_ostream stream(assembly);
  stream << ".section .note.GNU-stack,\"\",%progbits\n.section .rodata\n.balign " << abi::alignment
         << "\n.globl " << symbol << "\n"
         << symbol << ":\n.incbin \"";
  stream.write_escaped(write(symbol, parts)) << "\"\n";
  stream << ".globl " << symbol << "End\n" << symbol << "End:\n";
  addFile(symbol + ".s", assembly);
}

void Linker::addOption(const std::string &option) {
  arguments.insert(arguments.end(), {"-Xlinker", option});
}

std::unique_ptr<llvm::MemoryBuffer> Linker::link() const {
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

} // namespace sdfuse
