// A stand-in for jit/compile/Host.cpp. With it, sdfuse finds itself on a processor of the
// instruction set that SDFUSE_TEST_TARGET names, and an emulator runs the code that it makes.

#include "jit/compile/Host.h"

#include "jit/support/Fail.h"

#include "llvm/Support/TargetSelect.h"

#include <Python.h>

#include <cstdio>
#include <cstdlib>

namespace sdfuse {
namespace {

/// The real library refuses that target, so a test cannot pass on it by mistake.
const char *instructionSet() {
  constexpr std::string_view prefix = "cpu:";
  const char *target = std::getenv("SDFUSE_TEST_TARGET");
  if (!target || !std::string_view(target).starts_with(prefix))
    fail("SDFUSE_TEST_TARGET must name an instruction set");
  return target + prefix.size();
}

/// Starts the interpreter whose packages have the emulators, and releases its lock.
bool startPython() {
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  PyConfig_SetBytesString(&config, &config.executable, SDFUSE_PYTHON);
  PyConfig_SetBytesString(&config, &config.pythonpath_env, SDFUSE_PROCESSORS_DIR);
  config.install_signal_handlers = 0;
  PyStatus status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status))
    Py_ExitStatusException(status);
  PyEval_SaveThread();
  return true;
}

/// Bochs's binding has a static destructor that frees what it does not own. A handler that is
/// registered later runs before it, and ends the process with the same status.
bool skipStaticDestructors() {
  auto leave = [](int status, void *) {
    std::fflush(nullptr);
    std::_Exit(status);
  };
  return on_exit(leave, nullptr) == 0;
}

} // namespace

Processor detectHost() { return Processor::withOnly(instructionSet()); }

void registerHostBackEnd() {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
}

abi::Entry entryAt(uint64_t address) {
  [[maybe_unused]] static const bool isRunning = Py_IsInitialized() || startPython();
  PyGILState_STATE lock = PyGILState_Ensure();
  PyObject *module = PyImport_ImportModule("emulation");
  PyObject *result =
      module ? PyObject_CallMethod(module, "entry", "sK", instructionSet(), address) : nullptr;
  if (!result) {
    PyErr_Print();
    Py_FatalError("the emulator does not start");
  }
  [[maybe_unused]] static const bool isRegistered = skipStaticDestructors();
  auto entry = reinterpret_cast<abi::Entry>(PyLong_AsVoidPtr(result));
  Py_DECREF(result);
  Py_DECREF(module);
  PyGILState_Release(lock);
  return entry;
}

} // namespace sdfuse
