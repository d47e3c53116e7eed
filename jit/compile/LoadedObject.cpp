#include "jit/compile/LoadedObject.h"

#include "jit/compile/Host.h"
#include "jit/runtime/Fork.h"
#include "jit/support/Unwrap.h"

#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

#include <gnu/lib-names.h>

namespace orc = llvm::orc;

namespace sdfuse {
namespace {

struct Linker {
  Linker() {
    // LLVM turns some instructions into calls, such as memcpy, fmod and float16 conversions.
    for (const char *name : {LIBM_SO, LIBGCC_S_SO})
      system.addGenerator(
          valueOrFail(orc::DynamicLibrarySearchGenerator::Load(name, /*GlobalPrefix=*/'\0')));
    session.setErrorReporter(
        [this](llvm::Error error) { lastError = llvm::toString(std::move(error)); });
  }

  orc::ExecutionSession session{valueOrFail(orc::SelfExecutorProcessControl::Create())};
  orc::ObjectLinkingLayer layer{session};
  orc::JITDylib &system = session.createBareJITDylib("system");
  uint64_t librariesCreated = 0;
  std::string lastError;
};

/// Guards the linker.
constinit runtime::ForkSafeMutex<> mutex;

/// Never destroyed, since functions may be dropped while the process exits.
Linker &linker() {
  static auto *instance = new Linker;
  return *instance;
}

} // namespace

LoadedObject::LoadedObject(const std::vector<std::string> &files) {
  std::lock_guard lock(mutex);
  library = &linker().session.createBareJITDylib(std::to_string(linker().librariesCreated++));
  library->addToLinkOrder(linker().system);
  for (const std::string &file : files)
    failOnError(linker().layer.add(*library, llvm::MemoryBuffer::getMemBufferCopy(file)));
}

LoadedObject::~LoadedObject() {
  std::lock_guard lock(mutex);
  llvm::consumeError(library->getExecutionSession().removeJITDylib(*library));
}

abi::Entry LoadedObject::entry(const std::string &name) const {
  std::lock_guard lock(mutex);
  auto symbol = linker().session.lookup({library}, name);
  if (!symbol)
    fail("cannot link the compiled code: {0} {1}", llvm::toString(symbol.takeError()),
         std::exchange(linker().lastError, {}));
  return entryAt(symbol->getAddress().getValue());
}

} // namespace sdfuse
