#include "jit/cuda/Device.h"

#include "jit/call/Layout.h"
#include "jit/support/Fail.h"

#include <cstring>

namespace sdfuse::cuda {
namespace {

std::string nameOf(int handle) {
  std::array<char, 256> name{};
  driver().cuDeviceGetName(name.data(), name.size() - 1, handle);
  return name.data();
}

sd::GpuTarget targetOf(int handle) {
  auto attribute = [&](DeviceAttribute which) -> int64_t {
    int value = 0;
    driver().cuDeviceGetAttribute(&value, which, handle);
    return value;
  };
  sd::GpuTarget target{.sm = 10 * attribute(DeviceAttribute::Major) +
                             attribute(DeviceAttribute::Minor),
                       .multiprocessors = attribute(DeviceAttribute::Multiprocessors)};
  if (target.sm < target.oldestSm)
    fail("the GPU '{0}' is too old: it is an sm_{1}, but sdfuse needs sm_{2} or later",
         nameOf(handle), target.sm, target.oldestSm);
  return target;
}

Context primaryContext(int handle) {
  Context context = nullptr;
  driver().cuDevicePrimaryCtxRetain(&context, handle);
  return context;
}

int deviceCount() {
  int count = 0;
  driver().cuDeviceGetCount(&count);
  return count;
}

void upload(const void *from, const MutableView &to, size_t bytes) {
  ContextScope api = Device::at(to.device).enter();
  Address address = addressOf(to.data);
  // A copy may wait for the stream, which a training step's learning rate must not.
  constexpr size_t wordBytes = sizeof(unsigned);
  if (bytes > 2 * wordBytes || (address | bytes) % wordBytes != 0)
    return api->cuMemcpyHtoD_v2(address, from, bytes);
  for (size_t offset = 0; offset < bytes; offset += wordBytes) {
    unsigned word = 0;
    std::memcpy(&word, static_cast<const char *>(from) + offset, wordBytes);
    api->cuMemsetD32Async(address + offset, word, 1, defaultStream);
  }
}

} // namespace

Device::Device(int ordinal, int handle)
    : ordinal(ordinal), name(nameOf(handle)), target(targetOf(handle)),
      context(primaryContext(handle)), handle(handle) {}

Device &Device::at(int ordinal) {
  const Driver &api = driver();
  static std::mutex mutex;
  static auto &devices = *new std::vector<Device *>(deviceCount());
  if (ordinal < 0 || ordinal >= std::ssize(devices))
    fail("there is no device cuda:{0}; the driver finds {1}", ordinal, devices.size());
  std::lock_guard lock(mutex);
  if (!devices[ordinal]) {
    int handle = 0;
    api.cuDeviceGet(&handle, ordinal);
    devices[ordinal] = new Device(ordinal, handle);
  }
  return *devices[ordinal];
}

void Device::failForMemory(const std::string &what, size_t bytes) {
  size_t total = 0;
  driver().cuDeviceTotalMem_v2(&total, handle);
  fail("out of memory on cuda:{0} for {1}: it needs {2} bytes, and sdfuse is using {3} of the "
       "device's {4}",
       ordinal, what, bytes, memory.bytesInUse(), total);
}

void Device::dropLater(std::shared_ptr<const void> owner) noexcept {
  cleanUp(context, [&](const ContextScope &) {
    OwnedEvent end = recordEvent(context);
    std::lock_guard lock(loansMutex);
    loans.push_back({std::move(end), std::move(owner)});
  });
  dropFinished();
}

void Device::dropFinished() {
  // An owner's destructor is someone else's code, so it runs outside the lock and the context.
  std::vector<Loan> finished;
  cleanUp(context, [&](const ContextScope &api) {
    std::lock_guard lock(loansMutex);
    for (; !loans.empty() && api->cuEventQuery.attempt(loans[0].end.get()) != Result::NotReady;
         loans.pop_front())
      finished.push_back(std::move(loans[0]));
  });
}

void Device::synchronize() {
  enter()->cuStreamSynchronize(defaultStream);
  dropFinished();
}

void checkLayout(const ArrayView &view) {
  if (checkedBytes(view) > 0 && !isRowMajor(view))
    fail("an array on a GPU must be contiguous, but one of shape {0} has strides of {1} bytes",
         toString(view.shape), toString(view.strides));
}

void copyAcross(const ArrayView &from, const MutableView &to) {
  for (const ArrayView &view : {from, readOnly(to)})
    if (view.device != onHost)
      checkLayout(view);
  size_t bytes = checkedBytes(from);
  if (from.device == to.device)
    Device::at(to.device).enter()->cuMemcpyDtoDAsync_v2(addressOf(to.data), addressOf(from.data),
                                                        bytes, defaultStream);
  else if (isDense(from))
    upload(from.data, to, bytes);
  else if (isDense(readOnly(to)))
    Device::at(from.device).enter()->cuMemcpyDtoH_v2(to.data, addressOf(from.data), bytes);
  else
    copyElements(Array(from), to);
}

} // namespace sdfuse::cuda
