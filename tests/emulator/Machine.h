// The emulated devices, with their memory and their streams.

#pragma once

#include "Block.h"

#include <memory>

namespace sdfuse::emulator {

/// The environment variable SDFUSE_EMULATOR_`name`, or null.
const char *setting(const std::string &name);

struct Settings {
  int driverVersion, devices, sm, multiprocessors;
  size_t memoryBytes;
};

const Settings &settings();

/// A stream. It runs nothing until something must wait for it, so a missing wait gives stale data.
class Queue {
public:
  void push(std::function<void()> work);
  /// The position after all the work so far.
  uint64_t end() const { return done + pending.size(); }
  bool hasReached(uint64_t position) const { return done >= position; }
  void runTo(uint64_t position);
  void finish() { runTo(end()); }

private:
  std::deque<std::function<void()>> pending;
  uint64_t done = 0;
};

} // namespace sdfuse::emulator

namespace sdfuse::cuda {

struct StreamObject : emulator::Queue {};

/// A device and its primary context.
struct ContextObject {
  Address allocate(size_t bytes);
  void free(Address address);
  emulator::Region &find(Address address);
  std::byte *at(Address address, size_t bytes) {
    return find(address).at(emulator::offsetOf(address), bytes);
  }

  StreamObject &queue(Stream stream);

  /// The first is the default one.
  std::deque<StreamObject> streams{1};
  /// After a fault in its work, a context fails every call.
  std::optional<emulator::Fault> failure;

private:
  /// An address holds a position in this list, which no other device's address does.
  std::vector<std::unique_ptr<emulator::Region>> allocations;
  size_t bytesInUse = 0;
};

} // namespace sdfuse::cuda

namespace sdfuse::emulator {

/// The contexts that this thread has pushed.
std::vector<cuda::Context> &contextStack();

/// Runs `work` under the driver's lock, and turns a fault into its result.
Result enter(const char *function, const std::function<void()> &work);
/// Also needs `cuInit` to have run in this process.
Result enterInitialized(const char *function, const std::function<void()> &work);
/// Also needs a current context.
Result enterContext(const char *function, const std::function<void(cuda::ContextObject &)> &work);

void initialize();
/// The message of this thread's last fault.
const std::string &lastMessage();

inline void require(bool condition, const char *otherwise, Result result = Result::InvalidValue) {
  if (!condition)
    fault(result, otherwise);
}

/// The live objects of one kind, so that a stale handle, or one of another device, is refused.
template <typename T>
class Handles {
public:
  T *add(cuda::Context owner, T object = {}) {
    auto held = std::make_shared<T>(std::move(object));
    live[held.get()] = {owner, held};
    return held.get();
  }

  /// With no `owner`, any device's will do.
  std::shared_ptr<T> get(T *handle, cuda::Context owner) const {
    auto found = live.find(handle);
    require(found != live.end() && (!owner || found->second.first == owner),
            "the handle is not one of this context's", Result::InvalidHandle);
    return found->second.second;
  }

  void remove(T *handle, cuda::Context owner) { live.erase(get(handle, owner).get()); }

private:
  std::map<T *, std::pair<cuda::Context, std::shared_ptr<T>>> live;
};

/// Never destroyed, since the driver may be called while the process exits.
template <typename T>
Handles<T> &handles() {
  static auto *instance = new Handles<T>;
  return *instance;
}

} // namespace sdfuse::emulator

namespace sdfuse::cuda {
#pragma GCC visibility push(default)
extern "C" {
#define SDFUSE_DECLARE(name, ...) Result name(__VA_ARGS__);
SDFUSE_CUDA_FUNCTIONS(SDFUSE_DECLARE)
#undef SDFUSE_DECLARE

/// For tests that play another library, with a stream of its own.
Result cuStreamCreate(Stream *, unsigned);
/// How often a function has been called. A real driver does not have this.
uint64_t emulatorCallCount(const char *function);
}
#pragma GCC visibility pop
} // namespace sdfuse::cuda
