#include "Support.h"

#include <dlfcn.h>
#include <filesystem>

namespace sdfuse::test {

void *Driver::symbol(const char *name) {
  static void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library)
    throw Error("there is no libcuda.so.1");
  return dlsym(library, name);
}

Driver::Driver() {
  int device = 0;
  Context context = nullptr;
  succeed(cuInit(0));
  succeed(cuDeviceGet(&device, 0));
  succeed(cuDevicePrimaryCtxRetain(&context, device));
  succeed(cuCtxPushCurrent_v2(context));
}

Driver::~Driver() {
  Context context = nullptr;
  cuCtxPopCurrent_v2(&context);
}

Stream Driver::newStream() const {
  constexpr unsigned nonBlocking = 1;
  Stream stream = nullptr;
  succeed(cuStreamCreate(&stream, nonBlocking));
  return stream;
}

std::optional<uint64_t> Driver::count(std::initializer_list<const char *> functions) {
  auto *countOf = reinterpret_cast<uint64_t (*)(const char *)>(symbol("emulatorCallCount"));
  if (!countOf)
    return std::nullopt;
  return std::transform_reduce(functions.begin(), functions.end(), uint64_t{0}, std::plus(),
                               countOf);
}

void succeed(Result result) {
  if (result == Result::Success)
    return;
  const char *text = "";
  reinterpret_cast<Result (*)(Result, const char **)>(Driver::symbol("cuGetErrorString"))(result,
                                                                                          &text);
  throw Error(text ? text : "an unknown error");
}

void expectCalls(std::initializer_list<const char *> functions, uint64_t times,
                 const std::function<void()> &action) {
  std::optional<uint64_t> before = Driver::count(functions);
  action();
  if (before)
    EXPECT_EQ(*Driver::count(functions) - *before, times) << *functions.begin();
}

void expectEmulatedError(const Environment &environment, const std::function<void()> &action,
                         const std::string &pattern) {
  // The loader reads its path only when a process starts, which this style of test has it do.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const char *path = "LD_LIBRARY_PATH";
  std::string original = std::getenv(path) ? std::getenv(path) : "";
  auto root = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  setenv(path, ((root / "emulator").string() + ":" + original).c_str(), /*replace=*/1);
  for (const auto &[name, value] : environment)
    setenv(name.c_str(), value.c_str(), /*replace=*/1);
  EXPECT_EXIT((std::cerr << ERROR_OF(action()), std::exit(0)), testing::ExitedWithCode(0), pattern);
  for (const auto &[name, value] : environment)
    unsetenv(name.c_str());
  setenv(path, original.c_str(), /*replace=*/1);
}

Array random(const Shape &shape, uint64_t seed, DType dtype) {
  return init::normal(shape, 0, 1, seed, dtype);
}

} // namespace sdfuse::test
