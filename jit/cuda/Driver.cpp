#include "jit/cuda/Driver.h"

#include "jit/support/Fail.h"

#include <dlfcn.h>
#include <pthread.h>

namespace sdfuse::cuda {
namespace {

/// The name without a version belongs to the toolkit, and may be a stub.
constexpr const char *libraryName = "libcuda.so.1";

bool isInherited = false;

std::string versionText(int version) {
  return llvm::formatv("{0}.{1}", version / 1000, version % 1000 / 10);
}

template <typename Signature>
void resolve(void *library, EntryPoint<Signature> &entry) {
  entry.attempt = reinterpret_cast<Signature *>(dlsym(library, entry.name));
  if (!entry.attempt)
    fail("the NVIDIA driver's {0} has no function {1}", libraryName, entry.name);
}

std::string describe(const Driver &api, Result result) {
  const char *name = nullptr, *text = nullptr;
  api.cuGetErrorName.attempt(result, &name);
  api.cuGetErrorString.attempt(result, &text);
  return name && text ? llvm::formatv("{0}: {1}", name, text).str()
                      : llvm::formatv("error {0}", static_cast<unsigned>(result)).str();
}

Driver load() {
  void *library = dlopen(libraryName, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail("the target 'cuda' needs the NVIDIA driver, which cannot be loaded: {0}", dlerror());

  // An old driver lacks some of the other functions.
  Driver api;
  resolve(library, api.cuDriverGetVersion);
  int version = 0;
  if (Result result = api.cuDriverGetVersion.attempt(&version); result != Result::Success)
    fail("{0} is not a working NVIDIA driver (error {1})", libraryName, static_cast<int>(result));
  if (version < oldestDriver)
    fail("the NVIDIA driver is too old: it supports CUDA {0}, but sdfuse needs {1} or later",
         versionText(version), versionText(oldestDriver));
#define SDFUSE_RESOLVE(name, ...) resolve(library, api.name);
  SDFUSE_CUDA_FUNCTIONS(SDFUSE_RESOLVE)
#undef SDFUSE_RESOLVE

  Result result = api.cuInit.attempt(0);
  if (result == Result::NoDevice)
    fail("the target 'cuda' needs an NVIDIA GPU, but the driver finds none");
  if (result != Result::Success)
    fail("the NVIDIA driver cannot start ({0}){1}", describe(api, result),
         result == Result::NotInitialized
             ? "; it never does in a child forked after CUDA's first use"
             : "");
  pthread_atfork(nullptr, nullptr, [] { isInherited = true; });
  return api;
}

} // namespace

bool isForkedChild() { return isInherited; }

const Driver &driver() {
  if (isInherited)
    fail("CUDA cannot be used in a child that was forked after its first use; start the process "
         "by spawning instead");
  static const Driver instance = load();
  return instance;
}

std::string describe(Result result) { return describe(driver(), result); }

void check(Result result, const char *function) {
  if (result != Result::Success)
    fail("the GPU failed in {0} ({1})", function, describe(result));
}

} // namespace sdfuse::cuda
