#include "Block.h"

#include <algorithm>

namespace sdfuse::emulator {
namespace {

/// The driver's lock guards it.
Time clock = 0;

/// The first of each three in `specialRegisters`, and the last one.
constexpr Register threadIndices = 0, blockExtents = 3, blockIndices = 6, gridExtents = 9,
                   laneIndex = 12;

std::array<unsigned, 3> coordinates(uint64_t index, const std::array<unsigned, 3> &extents) {
  return {static_cast<unsigned>(index % extents[0]),
          static_cast<unsigned>(index / extents[0] % extents[1]),
          static_cast<unsigned>(index / extents[0] / extents[1])};
}

uint64_t volume(const std::array<unsigned, 3> &extents) {
  return uint64_t{extents[0]} * extents[1] * extents[2];
}

void runBlock(Block &block, std::vector<Warp> &warps) {
  for (const Instruction *barrier = nullptr;; barrier = nullptr) {
    block.barrier = ++clock;
    for (Warp &warp : warps) {
      const Instruction *reached = warp.run();
      if (barrier && reached && reached != barrier)
        fault(Result::LaunchFailed, "warps wait at different barriers, on lines " +
                                        std::to_string(barrier->line) + " and " +
                                        std::to_string(reached->line));
      barrier = reached ? reached : barrier;
    }
    if (!barrier)
      return;
  }
}

} // namespace

Warp::Warp(Block &block, unsigned firstThread, unsigned count)
    : block(block), firstThread(firstThread), present(~Mask{0} >> (warpSize - count)),
      registers(block.launch.code->registers) {
  for (const auto &[value, index] : block.launch.code->immediates)
    registers[index].fill(value);
  for (int lane = 0; lane < warpSize; ++lane) {
    registers[laneIndex][lane] = lane;
    std::array<unsigned, 3> index = coordinates(firstThread + lane, block.launch.block);
    for (int axis = 0; axis < 3; ++axis) {
      registers[threadIndices + axis][lane] = index[axis];
      registers[blockExtents + axis][lane] = block.launch.block[axis];
      registers[gridExtents + axis][lane] = block.launch.grid[axis];
    }
  }
}

void Warp::start(const std::array<unsigned, 3> &blockIndex) {
  for (int axis = 0; axis < 3; ++axis)
    registers[blockIndices + axis].fill(blockIndex[axis]);
  for (Thread &thread : threads) {
    thread.local.assign(block.launch.code->localBytes, std::byte{0xff});
    thread.copies.clear();
    thread.groupsCommitted = 0;
  }
  tileReads.clear();
  alive = present;
  place(0, alive);
}

Accessor Warp::accessor(int lane, bool isShared) const {
  return {.now = clock,
          .origin = isShared || block.hasSeenAtomic ? block.start : block.launchStart,
          .blockStart = block.start,
          .blockBarrier = block.barrier,
          .warpBarrier = barrier,
          .thread = static_cast<uint16_t>(firstThread + lane)};
}

void Warp::orderMemory() { barrier = ++clock; }

void Warp::place(size_t position, Mask lanes, bool isWaiting) {
  if (!lanes)
    return;
  auto path = std::ranges::find(paths, position, &Path::position);
  if (path == paths.end())
    paths.push_back({position, lanes, isWaiting});
  else
    *path = {position, path->lanes | lanes, false};
}

Mask Warp::guarded(const Instruction &instruction, Mask lanes) {
  if (!instruction.guard)
    return lanes;
  Mask set = 0;
  for (int lane = 0; lane < warpSize; ++lane)
    set |= static_cast<Mask>(registers[*instruction.guard][lane] & 1) << lane;
  return lanes & (instruction.isGuardNegated ? ~set : set);
}

Mask Warp::awaited(const Instruction &instruction, Mask active) {
  if (!instruction.members)
    return instruction.flow == Flow::Barrier ? alive : ~Mask{0};
  Mask members = 0;
  forEachLane(active, [&](int lane) {
    auto named = static_cast<Mask>(registers[*instruction.members][lane]);
    if (!(named >> lane & 1))
      fault(Result::LaunchFailed, "lane " + std::to_string(lane) + " is not in its own mask");
    members |= named;
  });
  return members & alive;
}

bool Warp::step(const Instruction &instruction, Path path) {
  Mask active = guarded(instruction, path.lanes);
  size_t next = path.position + 1;
  place(next, path.lanes & ~active);
  if (!active)
    return false;
  switch (instruction.flow) {
  case Flow::Branch:
    place(instruction.target, active);
    return false;
  case Flow::Exit:
    alive &= ~active;
    for (Path &other : paths)
      other.isWaiting = false;
    return false;
  case Flow::Collective:
  case Flow::Barrier:
    if (awaited(instruction, active) & ~active) {
      place(path.position, active, /*isWaiting=*/true);
      return false;
    }
    break;
  case Flow::Next:
    break;
  }
  if (instruction.action)
    instruction.action(*this, active);
  place(next, active);
  return instruction.flow == Flow::Barrier;
}

const Instruction *Warp::run() {
  while (!paths.empty()) {
    // The lanes furthest behind go first, so that diverged ones meet again.
    auto earliest = std::ranges::min_element(
        paths, {}, [](const Path &path) { return path.isWaiting ? SIZE_MAX : path.position; });
    Path path = *earliest;
    *earliest = paths.back();
    paths.pop_back();
    const Instruction &instruction = block.launch.code->instructions[path.position];
    try {
      if (path.isWaiting)
        fault(Result::LaunchFailed, "lanes wait for others that never arrive");
      if (step(instruction, path))
        return &instruction;
    } catch (Fault &caught) {
      caught.message += ", at " + instruction.opcode + " on line " +
                        std::to_string(instruction.line) + ", in thread " +
                        std::to_string(firstThread + currentLane);
      throw;
    }
  }
  return nullptr;
}

void runKernel(const Launch &launch, const FindRegion &findRegion) {
  Block block{launch,
              findRegion,
              {"static shared memory", launch.code->staticSharedBytes},
              {"shared memory", launch.dynamicSharedBytes},
              ++clock};
  std::vector<Warp> warps;
  for (unsigned first = 0, count = volume(launch.block); first < count; first += warpSize)
    warps.emplace_back(block, first, std::min<unsigned>(count - first, warpSize));
  for (uint64_t index = 0; index < volume(launch.grid); ++index) {
    block.start = ++clock;
    block.hasSeenAtomic = false;
    for (Warp &warp : warps)
      warp.start(coordinates(index, launch.grid));
    try {
      runBlock(block, warps);
    } catch (Fault &caught) {
      caught.message += " of block " + std::to_string(index) + " of " + launch.code->name;
      throw;
    }
  }
}

} // namespace sdfuse::emulator
