#pragma once

#include "lowering/cpu/Abi.h"

#include <string>

namespace llvm::orc {
class JITDylib;
} // namespace llvm::orc

namespace sdfuse {

/// An object file that ORC has linked into this process. Its memory is freed with it.
class LoadedObject {
public:
  explicit LoadedObject(const std::string &file);
  LoadedObject(const LoadedObject &) = delete;
  ~LoadedObject();

  abi::Entry entry(const std::string &name) const;

private:
  llvm::orc::JITDylib *library;
};

} // namespace sdfuse
