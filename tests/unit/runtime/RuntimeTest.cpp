#include "jit/runtime/CallRuntime.h"
#include "jit/runtime/Processors.h"
#include "jit/support/BoundedCache.h"

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace sdfuse::runtime {
namespace {

struct QuietCaller : Caller {
  void *allocateResult(DType, ShapeRef) override { return nullptr; }
  void willBlock() noexcept override { hasBlocked = true; }
  bool hasBlocked = false;
};

/// Launches a kernel that notes what the runtime tells it.
struct Trace {
  Trace(int64_t tiles, int64_t cycles, int maxThreads = 0) : visits(tiles) {
    CallRuntime runtime(nullptr, {maxThreads}, caller);
    runtime.reserve(&runtime, 100, 100);
    auto self = reinterpret_cast<abi::Word>(this);
    runtime.launch(&runtime, kernel, &self, tiles, cycles);
  }

  static void kernel(const abi::Word *arguments, int64_t tile, int64_t previous, void *scratch) {
    Trace &trace = *reinterpret_cast<Trace *>(arguments[0]);
    std::lock_guard lock(trace.mutex);
    ++trace.visits.at(tile);
    trace.threads.insert(std::this_thread::get_id());
    EXPECT_EQ(reinterpret_cast<uintptr_t>(scratch) % abi::alignment, 0U);
    EXPECT_EQ(std::exchange(trace.lastTile.try_emplace(scratch, -1).first->second, tile), previous);
  }

  QuietCaller caller;
  std::mutex mutex;
  std::vector<int> visits;
  std::set<std::thread::id> threads;
  std::map<void *, int64_t> lastTile;
};

TEST(Launch, RunsEachTileOnce) {
  for (int64_t tiles : {0, 1, 2, 3, 255, 257, 10007})
    for (int64_t cycles : {1, 20'000, 1'000'000'000})
      EXPECT_THAT(Trace(tiles, cycles).visits, testing::Each(1));
}

TEST(Launch, KeepsSmallWorkOnTheCaller) {
  Trace trace(10000, 9000);
  EXPECT_THAT(trace.threads, testing::ElementsAre(std::this_thread::get_id()));
  EXPECT_FALSE(trace.caller.hasBlocked);
}

TEST(Launch, UsesAWorkerForEachProcessorUnlessLimited) {
  EXPECT_EQ(Trace(10000, 1'000'000'000, /*maxThreads=*/1).threads.size(), 1U);
  // A worker that wakes late finds its tiles stolen, so one launch proves nothing.
  size_t wanted = std::min(availableProcessors(), 2), most = 0;
  for (int attempt = 0; attempt < 1000 && most < wanted; ++attempt)
    most = std::max(most, Trace(100000, 1'000'000'000).threads.size());
  EXPECT_GE(most, wanted);
}

TEST(Launch, ReportsAnArenaThatCannotBeHad) {
  QuietCaller caller;
  CallRuntime runtime(nullptr, {}, caller);
  EXPECT_EQ(runtime.reserve(&runtime, INT64_MAX, 64), nullptr);
}

TEST(BufferPool, ReusesLargeBlocks) {
  for (size_t bytes : {100'000, 5'000'000}) {
    allocateBuffer(bytes).get()[bytes - 1] = std::byte{42};
    Buffer again = allocateBuffer(bytes + 1);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(again.get()) % abi::alignment, 0U);
    EXPECT_EQ(again.get()[bytes - 1], std::byte{42});
  }
}

TEST(BufferPool, LetsGoOfItsOldestBlocks) {
  constexpr size_t bytes = size_t{64} << 20;
  std::vector<Buffer> buffers(20);
  auto countMarked = [&] {
    int marked = 0;
    for (Buffer &buffer : buffers) {
      buffer = allocateBuffer(bytes);
      marked += std::exchange(*buffer, std::byte{1}) == std::byte{1} ? 1 : 0;
    }
    std::ranges::for_each(buffers, [](Buffer &buffer) { buffer.reset(); });
    return marked;
  };
  EXPECT_EQ(countMarked(), 0);
  EXPECT_THAT(countMarked(), testing::AllOf(testing::Gt(0), testing::Le(16)));
}

TEST(BoundedCache, ForgetsTheLeastRecentlyUsed) {
  std::array<CacheKey, 3> keys;
  for (size_t index = 0; index < keys.size(); ++index)
    keys[index].add(index);
  BoundedCache<int> cache(2);
  EXPECT_EQ(cache.store(keys[0], 10), 0);
  EXPECT_EQ(cache.store(keys[1], 11), 0);
  EXPECT_THAT(cache.find(keys[0]), testing::Pointee(10));
  EXPECT_EQ(cache.store(keys[2], 12), 11);
  EXPECT_EQ(cache.find(keys[1]), nullptr);
}

/// A made-up /proc and /sys.
class Quota : public testing::Test {
protected:
  ~Quota() override { std::filesystem::remove_all(root); }

  void write(const std::string &path, const std::string &text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  }

  std::filesystem::path root = testing::TempDir() + "sdfuse-quota-" + std::to_string(getpid());
};

TEST_F(Quota, IsTheTightestOfAGroupAndItsAncestorsInVersion2) {
  write("proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  write("proc/self/cgroup", "0::/pod/job\n");
  write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(processorQuota(root), std::nullopt);
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(processorQuota(root), 3);
}

TEST_F(Quota, IsReadAtAContainersMountInVersion1) {
  write("proc/self/mountinfo",
        "35 32 0:32 /box /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "33 32 0:30 /box /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct\n");
  write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/box\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(processorQuota(root), std::nullopt);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
  EXPECT_EQ(processorQuota(root), 1);
  EXPECT_EQ(availableProcessors(root), 1);
}

} // namespace
} // namespace sdfuse::runtime
