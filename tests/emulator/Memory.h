// Device memory that knows who last touched each part of it.

#pragma once

#include "Fault.h"

#include <vector>

namespace sdfuse::emulator {

inline constexpr int warpSize = 32;

/// Time advances at each launch, block and barrier.
using Time = uint32_t;

/// A thread about to access memory, and when it last synchronized with the threads around it.
struct Accessor {
  Time now;
  /// Everything before this is complete.
  Time origin;
  Time blockStart, blockBarrier, warpBarrier;
  uint16_t thread;
};

/// Bytes that report races: two threads' accesses to one place, at least one of them a write, with
/// no barrier between them. The order in which the emulator runs them makes no difference.
class Region {
public:
  /// Every bit starts set, which is a NaN in each float type.
  Region(const char *name, size_t bytes) : name(name), bytes(bytes, std::byte{0xff}) {}

  /// Checks the bounds, and no more.
  std::byte *at(uint64_t offset, size_t size);

  const std::byte *read(uint64_t offset, size_t size, const Accessor &accessor);
  void write(uint64_t offset, const void *source, size_t size, const Accessor &accessor);

  /// How many of the bytes have been written since `start`.
  size_t writtenSince(Time start, uint64_t offset, size_t size);
  /// Makes the bytes count as never written.
  void forgetWrites(uint64_t offset, size_t size);

  size_t size() const { return bytes.size(); }

private:
  struct Trace {
    Time written, read;
    uint16_t writer, reader;
  };

  /// Calls `visit` with the trace and the offset of each grain of an access.
  void forEachTrace(uint64_t offset, size_t size, auto visit);
  [[noreturn]] void reportRace(uint64_t offset, const char *earlierKind, uint16_t other,
                               bool isInBlock) const;

  const char *name;
  std::vector<std::byte> bytes;
  /// The bytes to a trace, which halve when an access is smaller.
  size_t grain = 4;
  std::vector<Trace> traces;
};

} // namespace sdfuse::emulator
