// What the tests of the GPU's runtime share.

#pragma once

#include "jit/cuda/DriverApi.h"
#include "tests/unit/api/Support.h"

namespace sdfuse::test {

using namespace cuda;

inline const CompileOptions onGpu{.target = "cuda"};

/// The driver as another library would use it, with the first device's context current.
class Driver {
public:
  /// Null if the driver does not have it.
  static void *symbol(const char *name);

  Driver();
  Driver(const Driver &) = delete;
  ~Driver();

#define SDFUSE_DECLARE(name, ...)                                                                  \
  Result (*const name)(__VA_ARGS__) = reinterpret_cast<decltype(name)>(symbol(#name));
  SDFUSE_CUDA_FUNCTIONS(SDFUSE_DECLARE) // NOLINT(readability-identifier-naming)
  SDFUSE_DECLARE(cuStreamCreate, Stream *, unsigned)
#undef SDFUSE_DECLARE

  /// One that does not wait for the default stream by itself.
  Stream newStream() const;

  /// How often the emulator's functions have been called. A real driver does not tell.
  static std::optional<uint64_t> count(std::initializer_list<const char *> functions);
};

/// Throws unless it is a success.
void succeed(Result result);

inline Address addressOf(const ArrayView &view) { return reinterpret_cast<Address>(view.data); }

/// Expects `action` to call the driver's `functions` that many times, where that can be known.
void expectCalls(std::initializer_list<const char *> functions, uint64_t times,
                 const std::function<void()> &action);

using Environment = std::vector<std::pair<std::string, std::string>>;

/// Runs `action` in a new process, on the emulator even where there is a GPU. Expects it to throw
/// an error that matches the regular expression, or none if that is "no error".
void expectEmulatedError(const Environment &environment, const std::function<void()> &action,
                         const std::string &pattern);

/// Normal numbers.
Array random(const Shape &shape, uint64_t seed, DType dtype = DType::Float32);

} // namespace sdfuse::test
