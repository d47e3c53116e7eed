// What the schedules know of a linalg op on buffers.

#pragma once

#include "lowering/backend/BufferKernel.h"
#include "lowering/gpu/schedule/Dimension.h"

namespace sdfuse::sd::gpu {

/// Where each iteration of a stage finds an element.
struct Place {
  /// An axis of an `sd.read` or an `sd.add_to` whose index must be computed.
  struct Axis {
    mlir::Value index;
    Index size;
    /// Zero if `strides` already has this axis.
    Index stride;
    bool isChecked;
  };

  mlir::Value buffer;
  /// A temporary has none until it is placed.
  mlir::Value flat;
  Index offset;
  /// For each loop. A stride is zero for one that the place does not follow.
  llvm::SmallVector<Index> strides, extents;
  /// The loops that it changes with.
  LoopMask loops;
  /// Or else the buffer of an `sd.read` or an `sd.add_to`.
  bool isOperand = false;
  /// For an operand: the loop of each axis.
  llvm::SmallVector<unsigned> axisLoops;
  llvm::SmallVector<Axis, 0> computedAxes;
  /// The loops that those change with.
  LoopMask irregular;

  mlir::Type elementType() const;
  /// The same operand, held in `view`.
  Place movedTo(const Strided &view) const;
  /// Whether a step of `outer` moves just as far as all of `inner` does.
  bool continues(unsigned outer, unsigned inner) const;
  /// How many elements, up to `most`, one aligned instruction can move along `dimension`.
  int64_t widthAlong(const Dimension &dimension, int64_t most) const;
};

/// Sets the axes of `view` that follow the loops of `dimension`, so that its elements are `stride`
/// apart and the one at `start` comes first.
void layOutAlong(Strided &view, llvm::ArrayRef<unsigned> axisLoops, const Dimension &dimension,
                 Index start, Index stride);

struct Output {
  Place place;
  /// What each iteration stores or contributes. For a sum that widens its terms, the narrow term.
  mlir::Value value;
  /// Null unless it is a reduction.
  mlir::Operation *combiner = nullptr;
  mlir::Value identity;
};

class Stage {
public:
  /// `builder` points outside any launch.
  Stage(mlir::linalg::LinalgOp op, const BufferKernel &kernel, Emitter &builder);

  mlir::Block *body() const { return block; }
  /// The loops that a value of the body changes with.
  LoopMask dependenceOf(mlir::Value value) const { return dependence.lookup(value); }
  /// The keys of `sources` that `values` need, each after those that its position needs.
  llvm::SmallVector<mlir::Value> sourcesOf(llvm::ArrayRef<mlir::Value> values) const;
  /// The inputs and outputs that are in device memory.
  llvm::SmallVector<const Place *> placesInMemory() const;
  /// Roughly the instructions of one iteration.
  int64_t cost() const;
  /// Roughly the elements that `loops` visit.
  double typicalVolume(LoopMask given) const;

  llvm::SmallVector<Index> extents;
  /// The loops that may run more than once.
  LoopMask loops;
  LoopMask reductionLoops;
  /// By the argument or the `sd.read` that holds the element.
  llvm::MapVector<mlir::Value, Place> sources;
  /// The body's arguments that are one scalar throughout.
  llvm::DenseMap<mlir::Value, mlir::Value> scalars;
  /// An `sd.add_to` counts as one.
  std::vector<Output> outputs;

private:
  Place placeOf(mlir::OpOperand &operand, const BufferKernel &kernel) const;
  template <typename Op>
  Place placeOf(Op access, Emitter &builder) const;

  mlir::Block *block;
  Dependence dependence;
};

/// The loop along which most of a stage's memory is contiguous, among `candidates`.
std::optional<unsigned> fastestLoop(const Stage &stage, LoopMask candidates);

/// A dimension of `loops`, which ends with the fastest of them.
Dimension dimensionOf(const Stage &stage, LoopMask loops);

} // namespace sdfuse::sd::gpu
