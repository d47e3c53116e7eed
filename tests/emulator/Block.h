// Runs a kernel: the blocks one after another, and within a block each warp as far as a barrier.

#pragma once

#include "Code.h"
#include "Memory.h"

#include <bit>
#include <deque>

namespace sdfuse::emulator {

struct Launch {
  const KernelCode *code;
  std::array<unsigned, 3> grid, block;
  size_t dynamicSharedBytes;
  std::vector<std::byte> parameters;
};

/// The allocation that holds a global address. Faults if there is none.
using FindRegion = std::function<Region &(uint64_t address)>;
/// The offset of a global address in its allocation.
inline uint64_t offsetOf(uint64_t address) { return static_cast<uint32_t>(address); }

void runKernel(const Launch &launch, const FindRegion &findRegion);

/// What the warps of a block share.
struct Block {
  const Launch &launch;
  const FindRegion &findRegion;
  Region staticShared, dynamicShared;
  Time launchStart, start, barrier;
  /// An atomic may tell a block that others have finished, so from one on it may use their work.
  bool hasSeenAtomic;
};

class Warp {
public:
  using Lanes = std::array<uint64_t, warpSize>;

  /// A `cp.async` that has read its source and not yet written.
  struct Copy {
    uint64_t address;
    size_t bytes;
    std::array<std::byte, 16> data;
    /// How many groups the thread had committed.
    uint64_t group;
  };
  struct Thread {
    std::vector<std::byte> local;
    std::deque<Copy> copies;
    uint64_t groupsCommitted;
  };

  /// 16 bytes of shared memory that a `wgmma` may be reading until the warp waits for it.
  struct TileRead {
    uint64_t address;
    std::array<uint16_t, 8> data;
    /// How many groups the warp had committed.
    uint64_t group;
  };

  Warp(Block &block, unsigned firstThread, unsigned count);

  void start(const std::array<unsigned, 3> &blockIndex);
  /// Returns the barrier that all its live lanes have reached, or null once all have exited.
  const Instruction *run();

  Lanes &operator[](Register index) { return registers[index]; }
  Accessor accessor(int lane, bool isShared) const;
  /// Orders the lanes' accesses so far before their later ones.
  void orderMemory();

  Block &block;
  std::array<Thread, warpSize> threads;
  std::deque<TileRead> tileReads;
  uint64_t productGroups = 0;
  /// For messages: the lane that is accessing memory.
  int currentLane = 0;

private:
  /// Lanes that are at the same instruction.
  struct Path {
    size_t position;
    Mask lanes;
    bool isWaiting;
  };

  void place(size_t position, Mask lanes, bool isWaiting = false);
  Mask guarded(const Instruction &instruction, Mask lanes);
  Mask awaited(const Instruction &instruction, Mask active);
  /// Returns whether the warp has reached a barrier.
  bool step(const Instruction &instruction, Path path);

  unsigned firstThread;
  Mask present, alive = 0;
  std::vector<Lanes> registers;
  std::vector<Path> paths;
  Time barrier = 0;
};

void forEachLane(Mask lanes, auto visit) {
  for (; lanes; lanes &= lanes - 1)
    visit(std::countr_zero(lanes));
}

} // namespace sdfuse::emulator
