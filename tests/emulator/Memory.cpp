#include "Memory.h"

#include <bit>
#include <cstring>

namespace sdfuse::emulator {
namespace {

/// Marks of a reader that stands for several.
constexpr uint16_t severalLanes = 1 << 14, severalWarps = 1 << 15;

bool isInWarp(uint16_t thread, const Accessor &accessor) {
  return (thread & ~severalLanes) / warpSize == accessor.thread / warpSize;
}

bool happensBefore(Time time, uint16_t thread, const Accessor &accessor) {
  if (time < accessor.blockStart)
    return time < accessor.origin;
  return time < accessor.blockBarrier || thread == accessor.thread ||
         (time < accessor.warpBarrier && isInWarp(thread, accessor));
}

} // namespace

std::byte *Region::at(uint64_t offset, size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    fault(Result::IllegalAddress, std::string("out of bounds: ") + std::to_string(size) +
                                      " bytes at offset " + std::to_string(offset) + " of " +
                                      std::to_string(bytes.size()) + " bytes of " + name);
  return bytes.data() + offset;
}

void Region::forEachTrace(uint64_t offset, size_t size, auto visit) {
  if (traces.empty())
    traces.resize((bytes.size() + grain - 1) / grain);
  for (; size < grain; grain /= 2) {
    traces.resize(traces.size() * 2);
    for (size_t index = traces.size(); index-- > 0;)
      traces[index] = traces[index / 2];
  }
  Trace *trace = &traces[offset >> std::countr_zero(grain)];
  for (uint64_t end = offset + size; offset < end; offset += grain)
    visit(*trace++, offset);
}

void Region::reportRace(uint64_t offset, const char *earlierKind, uint16_t other,
                        bool isInBlock) const {
  std::string who = !isInBlock              ? "another block"
                    : other >= severalLanes ? "other threads"
                                            : "thread " + std::to_string(other);
  fault(Result::LaunchFailed, "race: " + who + " " + earlierKind + " offset " +
                                  std::to_string(offset) + " of " + name +
                                  " with no barrier in between");
}

const std::byte *Region::read(uint64_t offset, size_t size, const Accessor &accessor) {
  const std::byte *data = at(offset, size);
  forEachTrace(offset, size, [&](Trace &trace, uint64_t place) {
    if (!happensBefore(trace.written, trace.writer, accessor))
      reportRace(place, "wrote", trace.writer, trace.written >= accessor.blockStart);
    // A later write must follow every read that this one does not.
    if (happensBefore(trace.read, trace.reader, accessor))
      trace.reader = accessor.thread;
    else if (trace.read < accessor.blockStart)
      return;
    else
      trace.reader |= isInWarp(trace.reader, accessor) ? severalLanes : severalWarps;
    trace.read = accessor.now;
  });
  return data;
}

void Region::write(uint64_t offset, const void *source, size_t size, const Accessor &accessor) {
  std::byte *data = at(offset, size);
  // Threads may all store one value: whichever lands last, the result is the same.
  bool changes = std::memcmp(data, source, size) != 0;
  forEachTrace(offset, size, [&](Trace &trace, uint64_t place) {
    if (changes && !happensBefore(trace.written, trace.writer, accessor))
      reportRace(place, "wrote", trace.writer, trace.written >= accessor.blockStart);
    if (!happensBefore(trace.read, trace.reader, accessor))
      reportRace(place, "read", trace.reader, trace.read >= accessor.blockStart);
    trace.written = accessor.now;
    trace.writer = accessor.thread;
  });
  std::memcpy(data, source, size);
}

size_t Region::writtenSince(Time start, uint64_t offset, size_t size) {
  size_t count = 0;
  forEachTrace(offset, size,
               [&](const Trace &trace, uint64_t) { count += trace.written >= start ? grain : 0; });
  return count;
}

void Region::forgetWrites(uint64_t offset, size_t size) {
  forEachTrace(offset, size, [](Trace &trace, uint64_t) { trace.written = 0; });
}

} // namespace sdfuse::emulator
