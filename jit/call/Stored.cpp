#include "jit/call/Stored.h"

#include "jit/call/Layout.h"
#include "jit/cuda/Driver.h"
#include "jit/runtime/Fork.h"

namespace sdfuse {

/// In a forked child this throws, rather than wait for a thread that the child does not have.
static std::unique_lock<std::mutex> lockForCopying(std::mutex &mutex) {
  cuda::driver();
  return std::unique_lock(mutex);
}

void Stored::countChangeOnHost() {
  // A child forked between the two stores would look for the elements on a device.
  runtime::ForkDelay delay;
  hostVersion.store(++version, std::memory_order_relaxed);
}

void Stored::updateHost() const {
  if (hostVersion == version)
    return;
  copyElements(std::ranges::find(mirrors, version, &Mirror::version)->array, host.mutableView());
  hostVersion = version;
}

Stored::Mirror &Stored::updatedMirror(int device) const {
  auto mirror = std::ranges::find(mirrors, device, [](auto &each) { return each.array.device(); });
  if (mirror == mirrors.end())
    mirror = mirrors.insert(mirror, {DeviceArray::uninitialized(dtype(), shape(), device)});
  if (mirror->version != version) {
    updateHost();
    copyElements(host, mirror->array.mutableView());
    mirror->version = version;
  }
  return *mirror;
}

void Stored::download() const {
  auto lock = lockForCopying(mutex);
  updateHost();
}

ArrayView Stored::readOn(int device) const {
  auto lock = lockForCopying(mutex);
  return updatedMirror(device).array;
}

MutableView Stored::writeOn(int device) {
  auto lock = lockForCopying(mutex);
  Mirror &mirror = updatedMirror(device);
  mirror.version = ++version;
  return mirror.array.mutableView();
}

} // namespace sdfuse
