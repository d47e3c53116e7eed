// A function's object files are mapped one by one, so they may end up more than 2 GiB apart. This
// program replaces mmap, to see that they do.

#include "Support.h"

#include "jit/runtime/Workers.h"

#include <cmath>
#include <fstream>
#include <set>

#include <dlfcn.h>
#include <sys/mman.h>

namespace {

constexpr size_t gapBytes = size_t{4} << 30;

thread_local bool spreadsMappings = false;

} // namespace

/// Leaves a gap after each mapping that may go anywhere.
extern "C" void *mmap(void *address, size_t bytes, int protection, int flags, int file,
                      off_t offset) noexcept {
  auto *original = reinterpret_cast<decltype(&mmap)>(dlsym(RTLD_NEXT, "mmap"));
  if (!spreadsMappings || address)
    return original(address, bytes, protection, flags, file, offset);
  void *room = original(nullptr, bytes + gapBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room == MAP_FAILED ? room
                            : original(room, bytes, protection, flags | MAP_FIXED, file, offset);
}

namespace sdfuse::test {
namespace {

/// Where each executable mapping that is not of a file starts; see proc_pid_maps(5).
std::set<uint64_t> generatedCode() {
  std::set<uint64_t> starts;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);)
    if (line.find(" r-xp ") != std::string::npos && line.find_first_of("/[") == std::string::npos)
      starts.insert(std::stoull(line, nullptr, 16));
  return starts;
}

TEST(Linking, ReachesAKernelThatIsFarFromItsLaunch) {
  if (runtime::usableThreads(0) < 2)
    GTEST_SKIP() << "one thread makes one object file";
  // Inputs of different shapes share no kernel, and these are long enough to be compiled apart.
  Graph graph;
  Value x = graph.placeholder("x", DType::Float32, {dynamic});
  Value y = graph.placeholder("y", DType::Float32, {dynamic, 3});
  spreadsMappings = true;
  Function function = graph.compile({graph.math().sin(x), graph.math().cos(y)});
  spreadsMappings = false;

  std::set<uint64_t> starts = generatedCode();
  ASSERT_GE(starts.size(), 2U);
  ASSERT_GT(*starts.rbegin() - *starts.begin(), gapBytes);
  EXPECT_THAT(
      function(counting({2}), counting({1, 3})),
      ElementsAre(holds({0, std::sin(1)}, 1e-6), holds({1, std::cos(1), std::cos(2)}, 1e-6)));
}

} // namespace
} // namespace sdfuse::test
