#pragma once

#include "lowering/cpu/Abi.h"

#include <string>
#include <vector>

namespace llvm::orc {
class JITDylib;
} // namespace llvm::orc

namespace sdfuse {

/// Object files that ORC has linked into this process. Their memory is freed with this.
class LoadedObject {
public:
  explicit LoadedObject(const std::vector<std::string> &files);
  LoadedObject(const LoadedObject &) = delete;
  ~LoadedObject();

  abi::Entry entry(const std::string &name) const;

private:
  llvm::orc::JITDylib *library;
};

} // namespace sdfuse
