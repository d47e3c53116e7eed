// How loops are dealt to blocks, threads and registers.

#pragma once

#include "lowering/backend/Dependence.h"
#include "lowering/backend/Index.h"

#include "llvm/ADT/bit.h"

namespace sdfuse::sd::gpu {

/// The most that one instruction loads or stores.
inline constexpr int64_t vectorBytes = 16;
inline constexpr int64_t usualThreads = 256;
inline constexpr int64_t registersPerMultiprocessor = 65536;
/// Of `usualThreads`, on one multiprocessor. This many keep the memory busy.
inline constexpr int64_t blocksInFlight = 8;

inline int64_t ceilToPowerOfTwo(int64_t n) { return llvm::bit_ceil<uint64_t>(n); }
/// At least 1.
inline int64_t floorToPowerOfTwo(int64_t n) {
  return llvm::bit_floor<uint64_t>(std::max<int64_t>(n, 1));
}

/// A power of two that `index` is known to be a multiple of.
int64_t alignmentOf(Index index);

/// Loops that run as one. In each step a block takes `unroll` runs of `threads` vectors, so that
/// neighbouring threads have neighbouring vectors.
struct Dimension {
  Dimension() = default;
  /// `allExtents` has one for each loop of the stage. Loops of extent 1 are left out.
  Dimension(llvm::ArrayRef<unsigned> wanted, llvm::ArrayRef<Index> allExtents);

  /// The outermost first.
  llvm::SmallVector<unsigned, 4> loops;
  llvm::SmallVector<Index, 4> extents;
  Index extent = 1;

  /// A power of two that divides the extent.
  int64_t vector = 1;
  /// A power of two.
  int64_t threads = 1;
  int64_t unroll = 1;
  /// The difference between the ids of two threads that are neighbours here: a power of two.
  int64_t threadStride = 1;

  Index blocks = 1;
  /// What one block takes: a whole number of steps, or else the extent.
  Index span = 1;

  LoopMask mask() const;
  /// With a guess for each dynamic loop.
  int64_t typical() const;
  int64_t registers() const { return vector * unroll; }
  int64_t step() const { return registers() * threads; }
  /// The bits of a thread's id that tell its place here.
  int64_t threadBits() const { return (threads - 1) * threadStride; }
  /// Whether a block takes more than one step.
  bool isSerial() const {
    return std::min(span.valueOr(INT64_MAX), extent.valueOr(INT64_MAX)) > step();
  }
  /// Whether a step may reach past the end.
  bool isRagged() const;
  /// The typical number of vectors for each thread.
  int64_t vectorsPerThread() const;
  /// Whether all the elements of a vector are at one point of the `given` loops.
  bool isUniform(LoopMask given) const;

  // Each of these sets `blocks` and `span`, once the step is settled.

  void giveOneBlockAll();
  void giveEachBlock(int64_t elements);
  /// About `wanted` blocks, each with at least `fewestSteps`.
  void divideAmong(Index wanted, int64_t fewestSteps);
};

/// Gives the dimensions neighbouring bits of a thread's id, from `stride` up. Returns the next.
int64_t assignThreadBits(llvm::ArrayRef<Dimension *> fastestFirst, int64_t stride = 1);

/// A mixed-radix number, the most significant digit first.
llvm::SmallVector<Index> digitsOf(Index number, llvm::ArrayRef<Index> radices);

} // namespace sdfuse::sd::gpu
