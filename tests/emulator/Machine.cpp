#include "Machine.h"

#include <cstdlib>
#include <mutex>
#include <pthread.h>
#include <utility>

namespace sdfuse::emulator {
namespace {

struct DriverState {
  std::mutex mutex;
  std::map<std::string, uint64_t, std::less<>> calls;
  bool isInitialized = false, isInherited = false;
  uint64_t allocationsMade = 0;
};

DriverState &state() {
  static auto *instance = new DriverState;
  return *instance;
}

thread_local std::string message;

/// A global address has this tag, so that the host crashes on it, and then its allocation's number.
constexpr uint64_t globalTag = uint64_t{1} << 56;

size_t allocationOf(cuda::Address address) { return (address - globalTag) >> 32; }

} // namespace

const char *setting(const std::string &name) {
  return std::getenv(("SDFUSE_EMULATOR_" + name).c_str());
}

const Settings &settings() {
  auto number = [](const char *name, int fallback) {
    return setting(name) ? std::stoi(setting(name)) : fallback;
  };
  static const Settings given{number("DRIVER", cuda::oldestDriver), number("DEVICES", 1),
                              number("SM", 90), number("MULTIPROCESSORS", 132),
                              static_cast<size_t>(number("MEBIBYTES", 2048)) << 20};
  return given;
}

void Queue::push(std::function<void()> work) {
  // A real queue is finite too.
  constexpr size_t capacity = 1024;
  if (pending.size() == capacity)
    runTo(done + 1);
  pending.push_back(std::move(work));
}

void Queue::runTo(uint64_t position) {
  for (; done < position; ++done, pending.pop_front()) {
    try {
      pending.front()();
    } catch (const Fault &caught) {
      contextStack().back()->failure = caught;
      throw;
    }
  }
}

std::vector<cuda::Context> &contextStack() {
  // Destructors may call the driver after a thread's own objects have gone.
  thread_local auto *stack = new std::vector<cuda::Context>;
  return *stack;
}

Result enter(const char *function, const std::function<void()> &work) {
  std::lock_guard lock(state().mutex);
  ++state().calls[function];
  try {
    work();
    return Result::Success;
  } catch (const Fault &caught) {
    message = caught.message;
    return caught.result;
  }
}

Result enterInitialized(const char *function, const std::function<void()> &work) {
  return enter(function, [&] {
    require(state().isInitialized && !state().isInherited, "initialization error",
            Result::NotInitialized);
    work();
  });
}

Result enterContext(const char *function, const std::function<void(cuda::ContextObject &)> &work) {
  return enterInitialized(function, [&] {
    require(!contextStack().empty(), "the thread has no current context", Result::InvalidContext);
    cuda::ContextObject &context = *contextStack().back();
    if (context.failure)
      fault(context.failure->result, context.failure->message);
    work(context);
  });
}

void initialize() {
  require(!state().isInherited, "initialization error", Result::NotInitialized);
  require(settings().devices > 0, "no CUDA-capable device is detected", Result::NoDevice);
  if (!std::exchange(state().isInitialized, true))
    pthread_atfork(nullptr, nullptr, [] { state().isInherited = true; });
}

const std::string &lastMessage() { return message; }

} // namespace sdfuse::emulator

namespace sdfuse::cuda {

using namespace emulator;

Address ContextObject::allocate(size_t bytes) {
  require(bytes > 0, "an allocation of no bytes");
  require(bytes <= std::min<size_t>(settings().memoryBytes - bytesInUse, UINT32_MAX),
          "out of memory", Result::OutOfMemory);
  bytesInUse += bytes;
  // No address is given twice, so that a use after `free` always shows.
  uint64_t number = ++state().allocationsMade;
  allocations.resize(number + 1);
  allocations[number] = std::make_unique<Region>("global memory", bytes);
  return globalTag + (number << 32);
}

void ContextObject::free(Address address) {
  require(offsetOf(address) == 0, "the address is not that of an allocation");
  bytesInUse -= find(address).size();
  allocations[allocationOf(address)].reset();
}

Region &ContextObject::find(Address address) {
  size_t number = allocationOf(address);
  require(number < allocations.size() && allocations[number],
          "out of bounds: the address is in no allocation of this device", Result::IllegalAddress);
  return *allocations[number];
}

StreamObject &ContextObject::queue(Stream stream) {
  // 1 is CU_STREAM_LEGACY.
  if (reinterpret_cast<uintptr_t>(stream) <= 1)
    return streams.front();
  for (StreamObject &own : streams)
    if (&own == stream)
      return own;
  fault(Result::InvalidHandle, "the stream is not one of this context's");
}

uint64_t emulatorCallCount(const char *function) {
  std::lock_guard lock(state().mutex);
  return state().calls[function];
}

} // namespace sdfuse::cuda
