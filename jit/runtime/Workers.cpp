#include "jit/runtime/Workers.h"

#include "jit/runtime/Processors.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <pthread.h>
#include <pthreadpool.h>
#include <vector>

namespace sdfuse::runtime {
namespace {

/// Claiming a chunk of tiles is one atomic operation, of about 20 cycles when nobody steals.
constexpr int64_t minChunkCycles = 2000;
/// Enough that workers finish within a percent of each other.
constexpr int64_t maxChunksPerWorker = 128;

/// The chunks that one worker has left. It takes from the front, and the others from the back.
class alignas(2 * abi::alignment) Share {
public:
  void reset(uint32_t front, uint32_t back) {
    range.store({front, back}, std::memory_order_relaxed);
  }

  std::optional<uint32_t> take(bool fromFront) {
    Range seen = range.load(std::memory_order_relaxed);
    while (seen.front < seen.back) {
      Range rest = fromFront ? Range{seen.front + 1, seen.back} : Range{seen.front, seen.back - 1};
      if (range.compare_exchange_weak(seen, rest, std::memory_order_relaxed))
        return fromFront ? seen.front : rest.back;
    }
    return std::nullopt;
  }

private:
  struct alignas(uint64_t) Range {
    uint32_t front, back;
  };
  std::atomic<Range> range;
};

struct Job {
  Launch launch;
  Share *shares;
  int64_t workers;
  int64_t chunks;

  void work(int64_t worker) const {
    std::byte *scratch =
        worker == 0 ? launch.scratch : launch.furtherScratch + (worker - 1) * launch.scratchBytes;
    int64_t previous = -1;
    for (int64_t offset = 0; offset < workers; ++offset) {
      Share &share = shares[(worker + offset) % workers];
      while (std::optional<uint32_t> chunk = share.take(/*fromFront=*/offset == 0)) {
        int64_t end = firstTile(*chunk + 1);
        for (int64_t tile = firstTile(*chunk); tile < end; previous = tile++)
          launch.kernel(launch.arguments, tile, previous, scratch);
      }
    }
  }

  int64_t firstTile(int64_t chunk) const { return chunk * launch.tiles / chunks; }
};

struct Pool {
  explicit Pool(int size) : threads(pthreadpool_create(size)), shares(size) {}

  /// If the threads could not be created this is null, with which pthreadpool uses the caller.
  pthreadpool_t threads;
  std::vector<Share> shares;
};

std::atomic<int> cachedPoolSize;
/// Whoever sets this owns `pool`.
std::atomic_flag isBusy;
Pool *pool;

/// A forked child has none of the threads, and may get an affinity of its own.
void forgetPool() {
  pool = nullptr;
  cachedPoolSize = 0;
  isBusy.clear();
}

} // namespace

int poolSize() {
  if (cachedPoolSize == 0) {
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forgetPool);
    int unset = 0;
    cachedPoolSize.compare_exchange_strong(unset, availableProcessors());
  }
  return cachedPoolSize;
}

void runOnCaller(const Launch &launch) {
  for (int64_t tile = 0; tile < launch.tiles; ++tile)
    launch.kernel(launch.arguments, tile, tile - 1, launch.scratch);
}

void runOnWorkers(const Launch &launch, int workers) {
  workers = std::min(workers, poolSize());
  if (isBusy.test_and_set(std::memory_order_acquire))
    return runOnCaller(launch);
  if (!pool)
    pool = new Pool(poolSize());

  int64_t chunksEach =
      std::clamp<int64_t>(launch.cycles / workers / minChunkCycles, 1, maxChunksPerWorker);
  Job job{launch, pool->shares.data(), workers, std::min(launch.tiles, chunksEach * workers)};
  // A worker starts on the same tiles in every call, so it finds their data in its own cache.
  for (int64_t worker = 0; worker < workers; ++worker)
    job.shares[worker].reset(worker * job.chunks / workers, (worker + 1) * job.chunks / workers);
  pthreadpool_parallelize_1d(
      pool->threads, [](void *job, size_t worker) { static_cast<Job *>(job)->work(worker); }, &job,
      workers, /*flags=*/0);
  isBusy.clear(std::memory_order_release);
}

} // namespace sdfuse::runtime
