#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>

namespace sdfuse {

/// Gathers files in a temporary folder, and has `cc` link them into a shared library.
class Linker {
public:
  Linker();
  Linker(const Linker &) = delete;
  ~Linker();

  /// Returns the file's path, for an option to name.
  std::string write(const std::string &name, llvm::ArrayRef<llvm::StringRef> parts) const;
  /// The name's extension tells `cc` what it holds.
  void addFile(const std::string &name, llvm::StringRef contents);
  /// Defines read-only bytes from `symbol` to `<symbol>End`, aligned as a kernel needs them.
  void addData(const std::string &symbol, llvm::ArrayRef<llvm::StringRef> parts);
  void addOption(const std::string &option);

  std::unique_ptr<llvm::MemoryBuffer> link() const;

private:
  std::filesystem::path folder;
  std::vector<std::string> arguments;
};

} // namespace sdfuse
