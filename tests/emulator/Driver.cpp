// The driver's functions for devices, memory, streams and events.

#include "Machine.h"

#include <chrono>
#include <cstring>

namespace sdfuse::cuda {

using namespace emulator;

struct EventObject {
  struct Record {
    Queue *queue;
    uint64_t position;
    std::chrono::steady_clock::time_point time;
  };

  bool isComplete() const { return !record || record->queue->hasReached(record->position); }

  EventFlags flags;
  std::shared_ptr<Record> record;
};

namespace {

Context contextOf(int device) {
  static auto *contexts = new ContextObject[settings().devices];
  require(device >= 0 && device < settings().devices, "invalid device ordinal",
          Result::InvalidDevice);
  return &contexts[device];
}

Result onDevice(const char *function, int device, const std::function<void()> &work) {
  return enterInitialized(function, [&] {
    contextOf(device);
    work();
  });
}

} // namespace

Result cuInit(unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    initialize();
  });
}

Result cuDriverGetVersion(int *version) {
  return enter(__func__, [&] { *version = settings().driverVersion; });
}

Result cuGetErrorName(Result result, const char **name) {
  thread_local std::string text;
  text = "emulated error " + std::to_string(static_cast<unsigned>(result));
  *name = text.c_str();
  return Result::Success;
}

Result cuGetErrorString(Result, const char **text) {
  *text = lastMessage().c_str();
  return Result::Success;
}

Result cuDeviceGetCount(int *count) {
  return enterInitialized(__func__, [&] { *count = settings().devices; });
}

Result cuDeviceGet(int *device, int ordinal) {
  return onDevice(__func__, ordinal, [&] { *device = ordinal; });
}

Result cuDeviceGetName(char *name, int capacity, int device) {
  return onDevice(__func__, device, [&] { std::snprintf(name, capacity, "sdfuse's emulator"); });
}

Result cuDeviceGetAttribute(int *value, DeviceAttribute attribute, int device) {
  return onDevice(__func__, device, [&] {
    if (attribute == DeviceAttribute::Major)
      *value = settings().sm / 10;
    else if (attribute == DeviceAttribute::Minor)
      *value = settings().sm % 10;
    else if (attribute == DeviceAttribute::Multiprocessors)
      *value = settings().multiprocessors;
    else
      fault(Result::InvalidValue, "an unknown attribute");
  });
}

Result cuDeviceTotalMem_v2(size_t *bytes, int device) {
  return onDevice(__func__, device, [&] { *bytes = settings().memoryBytes; });
}

Result cuDevicePrimaryCtxRetain(Context *context, int device) {
  return enterInitialized(__func__, [&] { *context = contextOf(device); });
}

Result cuCtxPushCurrent_v2(Context context) {
  return enterInitialized(__func__, [&] {
    require(context, "the context is null");
    contextStack().push_back(context);
  });
}

Result cuCtxPopCurrent_v2(Context *context) {
  return enterInitialized(__func__, [&] {
    require(!contextStack().empty(), "the thread has no current context", Result::InvalidContext);
    if (context)
      *context = contextStack().back();
    contextStack().pop_back();
  });
}

Result cuCtxSynchronize() {
  return enterContext(__func__, [](ContextObject &context) {
    for (Queue &queue : context.streams)
      queue.finish();
  });
}

Result cuMemAlloc_v2(Address *address, size_t bytes) {
  return enterContext(__func__,
                      [&](ContextObject &context) { *address = context.allocate(bytes); });
}

/// It waits for nothing, since the real one only "may".
Result cuMemFree_v2(Address address) {
  return enterContext(__func__, [&](ContextObject &context) { context.free(address); });
}

/// From pageable memory, it may return before the data has reached the device.
Result cuMemcpyHtoD_v2(Address to, const void *from, size_t bytes) {
  return enterContext(__func__, [&](ContextObject &context) {
    context.at(to, bytes);
    context.queue(defaultStream)
        .push([&context, to, staged = std::string(static_cast<const char *>(from), bytes)] {
          std::memcpy(context.at(to, staged.size()), staged.data(), staged.size());
        });
  });
}

Result cuMemcpyDtoH_v2(void *to, Address from, size_t bytes) {
  return enterContext(__func__, [&](ContextObject &context) {
    context.queue(defaultStream).finish();
    std::memcpy(to, context.at(from, bytes), bytes);
  });
}

Result cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, Stream stream) {
  return enterContext(__func__, [&](ContextObject &context) {
    require(to + bytes <= from || from + bytes <= to, "the two ranges overlap");
    context.queue(stream).push(
        [=, &context] { std::memcpy(context.at(to, bytes), context.at(from, bytes), bytes); });
  });
}

Result cuMemsetD32Async(Address to, unsigned value, size_t count, Stream stream) {
  return enterContext(__func__, [&](ContextObject &context) {
    require(to % sizeof value == 0, "the address is misaligned");
    context.queue(stream).push([=, &context] {
      for (size_t index = 0; index < count; ++index)
        std::memcpy(context.at(to + index * sizeof value, sizeof value), &value, sizeof value);
    });
  });
}

Result cuStreamCreate(Stream *stream, unsigned flags) {
  return enterContext(__func__, [&](ContextObject &context) {
    require(flags == 1, "the emulator has only CU_STREAM_NON_BLOCKING streams");
    *stream = &context.streams.emplace_back();
  });
}

Result cuStreamSynchronize(Stream stream) {
  return enterContext(__func__, [&](ContextObject &context) { context.queue(stream).finish(); });
}

Result cuStreamWaitEvent(Stream stream, Event event, unsigned flags) {
  return enterContext(__func__, [&](ContextObject &context) {
    require(flags == 0, "unknown flags");
    if (auto record = handles<EventObject>().get(event, nullptr)->record)
      context.queue(stream).push([record] { record->queue->runTo(record->position); });
  });
}

Result cuEventCreate(Event *event, EventFlags flags) {
  return enterContext(__func__, [&](ContextObject &context) {
    *event = handles<EventObject>().add(&context, {flags});
  });
}

Result cuEventDestroy_v2(Event event) {
  return enterContext(
      __func__, [&](ContextObject &context) { handles<EventObject>().remove(event, &context); });
}

Result cuEventRecord(Event event, Stream stream) {
  return enterContext(__func__, [&](ContextObject &context) {
    Queue &queue = context.queue(stream);
    auto record =
        std::make_shared<EventObject::Record>(EventObject::Record{&queue, queue.end() + 1});
    handles<EventObject>().get(event, &context)->record = record;
    queue.push([record] { record->time = std::chrono::steady_clock::now(); });
  });
}

Result cuEventQuery(Event event) {
  return enterContext(__func__, [&](ContextObject &context) {
    require(handles<EventObject>().get(event, &context)->isComplete(), "device not ready",
            Result::NotReady);
  });
}

Result cuEventElapsedTime(float *milliseconds, Event start, Event end) {
  return enterContext(__func__, [&](ContextObject &context) {
    auto timeOf = [&](Event handle) {
      auto event = handles<EventObject>().get(handle, &context);
      require(event->record && event->flags == EventFlags::Timed, "the event has no time",
              Result::InvalidHandle);
      require(event->isComplete(), "device not ready", Result::NotReady);
      return event->record->time;
    };
    *milliseconds = std::chrono::duration<float, std::milli>(timeOf(end) - timeOf(start)).count();
  });
}

} // namespace sdfuse::cuda
