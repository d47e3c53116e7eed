// The iterations of a stage that one thread runs in one step, as straight-line code.

#pragma once

#include "lowering/gpu/schedule/Stage.h"
#include "lowering/gpu/schedule/ThreadBlock.h"

#include <map>

namespace sdfuse::sd::gpu {

/// Values are computed on demand and kept, so the builder must stay in one block.
class Batch {
public:
  /// One iteration: a mixed-radix number whose digits are a register of each dimension.
  using Point = int64_t;

  struct Address {
    Index offset;
    /// Whether the place has an element there. Null means true.
    mlir::Value isPresent;
  };

  using Combine = llvm::function_ref<mlir::Value(mlir::Value old, mlir::Value)>;

  /// `coordinates` cover the loops of everything that will be asked for.
  Batch(Emitter &builder, const Stage &stage, llvm::ArrayRef<Coordinates> coordinates);

  /// The points that differ only in the dimensions that have any of `loops`, in order.
  llvm::SmallVector<Point> pointsOf(LoopMask loops) const;
  /// Whether no dimension that has any of `loops` is past its end at `point`. Null means true.
  mlir::Value isInside(Point point, LoopMask loops);

  /// A value of the stage's body.
  mlir::Value at(mlir::Value value, Point point);
  /// At each of `pointsOf(loops)`.
  llvm::SmallVector<mlir::Value> valuesOf(mlir::Value value, LoopMask loops);
  /// Issues all the loads that `values` need, so that they are in flight together.
  void loadFor(llvm::ArrayRef<mlir::Value> values);
  /// Gives a source the result of a `valuesOf`, so that it is not loaded.
  void provide(mlir::Value source, llvm::ArrayRef<mlir::Value> values);
  /// Has a source loaded from another place.
  void redirect(mlir::Value source, const Place &place) { redirected.try_emplace(source, place); }

  Address addressOf(const Place &place, Point point);
  /// A value for each of `pointsOf(place.loops)`. The place is an operand.
  llvm::SmallVector<mlir::Value> load(const Place &place);
  /// Stores a value for each of `pointsOf(place.loops)` that is inside, where `guard` holds. With
  /// `combine`, the values are combined with what is there.
  void store(const Place &place, llvm::ArrayRef<mlir::Value> values, mlir::Value guard,
             Combine combine = nullptr);

private:
  /// An index whose constant part can go into an instruction's address.
  struct Sum {
    Index varying;
    int64_t fixed = 0;
  };
  /// The points that one instruction moves: `width` of them, `distance` apart.
  struct Run {
    int64_t width = 1, distance = 1;
  };

  int64_t registerAt(size_t dimension, Point point) const;
  /// The first point that has the same values of `loops`.
  Point firstLike(Point point, LoopMask loops) const;
  /// The position within the dimension's loops `begin` to `end`, taken as one.
  Sum digit(size_t dimension, Point point, size_t begin, size_t end);
  mlir::Value loopIndex(unsigned loop, Point point);
  /// As an i64, which no value in the data can overflow.
  mlir::Value wideIndex(mlir::Value index, Point point);
  Run runOf(const Place &place) const;
  void loadSource(mlir::Value source, Point point);

  Emitter &b;
  const Stage &stage;
  llvm::SmallVector<Coordinates> coordinates;
  /// The weight of each dimension's digit in a point.
  llvm::SmallVector<int64_t> weights;
  llvm::DenseMap<std::pair<mlir::Value, Point>, mlir::Value> known;
  std::map<std::array<int64_t, 4>, Index> digits;
  llvm::DenseMap<mlir::Value, Place> redirected;
};

} // namespace sdfuse::sd::gpu
