// The hand-off is our own, because a launch must never wait for a thread that has not begun: on a
// busy machine that takes milliseconds. So a thread that cannot be started costs only speed.

#include "jit/runtime/Workers.h"

#include "jit/runtime/Fork.h"
#include "jit/runtime/Processors.h"

#include "llvm/Support/Errno.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <pthread.h>
#include <semaphore.h>
#include <thread>

namespace sdfuse::runtime {
namespace {

using Clock = std::chrono::steady_clock;

/// Claiming a chunk of tiles is one atomic operation, of about 20 cycles when nobody steals.
constexpr int64_t minChunkCycles = 2000;
/// Enough that workers finish within a percent of each other.
constexpr int64_t maxChunksPerWorker = 128;
/// Long enough to bridge the gap between calls in a loop, since waking a thread takes tens of
/// microseconds.
constexpr std::chrono::microseconds patience(300);

/// Shorter kernels write too little to bypass the cache.
constexpr int64_t minStreamingCycles = 100'000;

/// Large kernels use non-temporal stores, which a release does not order.
void publishStores() { std::atomic_thread_fence(std::memory_order_seq_cst); }

/// Spins for a few microseconds at most, and says whether `condition` came true.
bool spinBriefly(auto condition) {
  for (int spin = 0; spin < 256; ++spin) {
    if (condition())
      return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }
  return false;
}

/// The chunks that one worker has left. It takes from the front, and the others from the back.
class Share {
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
  abi::Kernel kernel;
  const abi::Word *arguments;
  std::byte *scratch;
  int64_t tiles;
  int32_t chunks;
  int32_t workers;

  int64_t firstTile(int64_t chunk) const { return chunk * tiles / chunks; }
};

/// The caller moves a helper to `Posted`, and back to `Idle` if it has not begun. The helper makes
/// every other move, once it has been started.
enum class State : uint8_t { Unstarted, Asleep, Idle, Posted, Working };

/// All that a worker needs while it is awake is in the first cache line. Processors fetch those in
/// pairs.
struct alignas(2 * abi::alignment) Slot {
  Slot() { sem_init(&alarm, /*pshared=*/0, /*value=*/0); }

  Job job;
  Share share;
  std::atomic<State> state = State::Unstarted;
  sem_t alarm;

  bool move(State from, State to) {
    return state.load(std::memory_order_relaxed) == from && state.compare_exchange_strong(from, to);
  }
};

/// Worker 0 is the caller. Each of the others is a thread that lasts as long as the process.
class Pool {
public:
  explicit Pool(int size) : size(size), slots(std::make_unique<Slot[]>(size)) {}

  void run(const Launch &launch, int workers) {
    int64_t chunksEach =
        std::clamp<int64_t>(launch.cycles / workers / minChunkCycles, 1, maxChunksPerWorker);
    int64_t chunks = std::min(launch.tiles, chunksEach * workers);
    // A worker starts on the same tiles in every call, so it finds their data in its own cache.
    for (int worker = 0; worker < workers; ++worker) {
      std::byte *scratch =
          worker == 0 ? launch.scratch : launch.furtherScratch + (worker - 1) * launch.scratchBytes;
      slots[worker].job = {
          launch.kernel, launch.arguments, scratch, launch.tiles, static_cast<int32_t>(chunks),
          workers};
      slots[worker].share.reset(worker * chunks / workers, (worker + 1) * chunks / workers);
    }
    for (int helper = 1; helper < workers; ++helper)
      post(helper);
    work(0);
    for (int helper = 1; helper < workers; ++helper)
      if (!slots[helper].move(State::Posted, State::Idle))
        waitFor(slots[helper]);
  }

  const int size;
  /// Whoever sets this may `run`. Its cache line is its own, since the helpers read `slots`.
  alignas(2 * abi::alignment) std::atomic_flag isBusy;

private:
  void post(int helper) {
    State before = slots[helper].state.exchange(State::Posted);
    if (before == State::Asleep)
      sem_post(&slots[helper].alarm);
    else if (before == State::Unstarted)
      start(helper);
  }

  /// If there is no room for a thread, the others take its share, and the next launch tries again.
  void start(int helper) {
    try {
      std::thread([this, helper] { help(helper); }).detach();
    } catch (const std::exception &) {
      slots[helper].state = State::Unstarted;
    }
  }

  void work(int worker) {
    Job job = slots[worker].job;
    int64_t previous = -1;
    for (int offset = 0; offset < job.workers; ++offset) {
      Share &share = slots[(worker + offset) % job.workers].share;
      while (std::optional<uint32_t> chunk = share.take(/*fromFront=*/offset == 0)) {
        int64_t end = job.firstTile(*chunk + 1);
        for (int64_t tile = job.firstTile(*chunk); tile < end; previous = tile++)
          job.kernel(job.arguments, tile, previous, job.scratch);
      }
    }
    publishStores();
  }

  [[noreturn]] void help(int worker) {
    Slot &slot = slots[worker];
    std::optional<Clock::time_point> deadline;
    while (true) {
      if (spinBriefly([&] { return slot.move(State::Posted, State::Working); })) {
        work(worker);
        slot.state.store(State::Idle, std::memory_order_release);
        deadline.reset();
        continue;
      }
      deadline = deadline.value_or(Clock::now() + patience);
      if (Clock::now() > *deadline && slot.move(State::Idle, State::Asleep)) {
        llvm::sys::RetryAfterSignal(-1, sem_wait, &slot.alarm);
        deadline.reset();
      } else {
        std::this_thread::yield();
      }
    }
  }

  /// Yields only late: the helper is on its last chunk, and another process may keep the core.
  static void waitFor(const Slot &slot) {
    auto isDone = [&] { return slot.state.load(std::memory_order_acquire) != State::Working; };
    if (spinBriefly(isDone))
      return;
    for (Clock::time_point deadline = Clock::now() + patience; !spinBriefly(isDone);)
      if (Clock::now() > deadline)
        std::this_thread::yield();
  }

  alignas(2 * abi::alignment) std::unique_ptr<Slot[]> slots;
};

/// Never destroyed, so that no exit waits for its threads.
std::atomic<Pool *> pool;

/// A forked child has none of the threads, and may get an affinity of its own.
void forgetPool() { pool = nullptr; }

[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, forgetPool);

/// Null if memory has run out: generated code calls this, and nothing may be thrown through that.
Pool *currentPool() noexcept {
  Pool *known = pool.load(std::memory_order_acquire);
  if (known)
    return known;
  try {
    ForkDelay delay;
    auto made = std::make_unique<Pool>(availableProcessors());
    return pool.compare_exchange_strong(known, made.get()) ? made.release() : known;
  } catch (const std::bad_alloc &) {
    return nullptr;
  }
}

} // namespace

int usableThreads(int limit) {
  const Pool *threads = currentPool();
  int size = threads ? threads->size : 1;
  return limit == 0 ? size : std::min(limit, size);
}

void runOnCaller(const Launch &launch) {
  for (int64_t tile = 0; tile < launch.tiles; ++tile)
    launch.kernel(launch.arguments, tile, tile - 1, launch.scratch);
  if (launch.cycles >= minStreamingCycles)
    publishStores();
}

void runOnWorkers(const Launch &launch, int workers) {
  Pool *threads = currentPool();
  if (!threads || threads->isBusy.test_and_set(std::memory_order_acquire))
    return runOnCaller(launch);
  threads->run(launch, std::min(workers, threads->size));
  threads->isBusy.clear(std::memory_order_release);
}

} // namespace sdfuse::runtime
