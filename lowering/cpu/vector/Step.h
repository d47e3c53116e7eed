// A stage's body, evaluated at one place in its loops.

#pragma once

#include "lowering/cpu/vector/Lanes.h"
#include "lowering/cpu/vector/Schedule.h"

namespace sdfuse::sd::cpu {

/// Which of a step's two directions a value varies in. Its lanes are row-major over those, and with
/// neither it is a scalar.
struct Directions {
  bool rows = false;
  bool columns = false;

  bool isScalar() const { return !rows && !columns; }
  friend bool operator==(Directions, Directions) = default;
};

/// Copied on entering each loop, so that what was computed outside stays visible and what is
/// computed inside is forgotten.
class Step {
public:
  Step(const Stage &stage, const Schedule &schedule, Emitter &builder);

  /// Each of these enters a loop at `position`.
  Step at(unsigned loop, Index position) const;
  Step atRows(Index position, int64_t count) const;
  /// With a mask, `count` is one vector.
  Step atColumns(Index position, int64_t count, mlir::Value mask = {}) const;

  /// Computes all that does not depend on a loop still to be entered.
  Step &hoist();

  Directions directionsOf(LoopMask loops) const;
  Directions full() const { return directionsOf(stage->loops); }
  int64_t numRows() const { return rows; }
  int64_t numColumns() const { return columns; }
  int64_t numPieces(Directions directions) const;
  bool hasWholePieces() const { return !mask && numLanes(full()) % schedule->lanes == 0; }
  /// Null if all lanes of the piece count.
  mlir::Value validLanes(Directions directions, int64_t piece) const;

  /// One piece of `value`, repeated as `directions` need.
  mlir::Value get(mlir::Value value, Directions directions, int64_t piece);

  Run runOf(const Stream &stream, int64_t piece) const;
  mlir::Value load(const Stream &stream, int64_t piece) const;
  void store(const Stream &stream, int64_t piece, mlir::Value value) const;
  /// Runs one piece of an `sd.add_to`.
  void addTo(mlir::Operation *op, int64_t piece);

private:
  /// One piece of an `sd.read` or `sd.add_to` whose lanes are evenly spaced.
  struct Place {
    Run run;
    /// Null if the axes that do not change across the lanes need no check.
    mlir::Value isInside;
    /// Null if the others need none: the lanes that are inside, and whether all are.
    mlir::Value lanesInside, allInside;
  };

  int64_t numLanes(Directions directions) const;
  mlir::Value own(mlir::Value value, int64_t piece);
  mlir::Value compute(mlir::Value value, int64_t piece);
  mlir::Value computeTogether(mlir::Operation *op, int64_t piece);
  /// For an index that is linear in the loops: its value in the step's first lane.
  Index firstLaneOf(mlir::Value index);
  mlir::Value countAlong(mlir::Value index, mlir::Type type, int64_t piece);
  Place locate(mlir::Operation *access, Directions directions, int64_t piece);
  mlir::Value read(mlir::Operation *op, Directions directions, int64_t piece);
  /// For a scan whose lanes lie along its axis.
  mlir::Value scanAcrossLanes(mlir::Operation *sum, int64_t piece);
  mlir::Value gather(mlir::Operation *op, int64_t piece);

  const Stage *stage;
  const Schedule *schedule;
  Emitter *builder;
  Lanes lanes;
  llvm::SmallVector<Index> positions;
  LoopMask entered;
  int64_t rows = 1, columns = 1;
  mlir::Value mask;
  llvm::DenseMap<std::pair<mlir::Value, int64_t>, mlir::Value> pieces;
  llvm::DenseMap<mlir::Value, mlir::Value> splats;
};

} // namespace sdfuse::sd::cpu
