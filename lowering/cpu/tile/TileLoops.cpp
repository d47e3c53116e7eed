// Tile sizes for maps, reductions and row kernels.

#include "lowering/cpu/tile/Tilings.h"

#include "lowering/Heuristics.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::cpu {
namespace {

/// Long enough that starting a tile costs about 1%, and short enough to balance modest work.
constexpr double cyclesPerTile = 5000;
/// A tile takes whole cache lines, and whole unrolled steps, along a contiguous loop.
constexpr int64_t contiguousGranule = 32;
/// Values of whole rows are vectorized across the rows.
constexpr int64_t rowGranule = 16;
/// How many terms each partial result stands for, so that partials are a small part of the traffic.
/// Fewer where several stages must find the tile in cache.
constexpr int64_t termsPerPartial = 128, termsPerPartialInRows = 32;
/// The width of a tile whose columns are summed: long enough for the prefetcher.
constexpr int64_t summedColumns = 1024;

class TileSizes {
public:
  TileSizes(const TiledKernel &kernel, const CpuTarget &target)
      : kernel(kernel), extents(kernel.extentsOf(kernel.stages().front())),
        sizes(kernel.numShared(), 1), granules(kernel.numShared(), 1) {
    extents.truncate(kernel.numShared());
    double cyclesPerPoint = 0;
    int64_t row = 1;
    for (LinalgOp stage : kernel.stages()) {
      int64_t volume = 1;
      for (Index extent : kernel.ownExtentsOf(stage))
        volume *= extent.valueOr(typicalExtent);
      row = std::max(row, volume);
      cyclesPerPoint += static_cast<double>(volume) * cyclesPerElement(stage, target.vectorBits);
    }
    auto points = static_cast<int64_t>(cyclesPerTile / cyclesPerPoint);
    // Later stages should find the inputs and a temporary in the first cache.
    if (hasRows())
      points = std::min(points, target.l1Bytes / (4 * int64_t{sizeof(float)}) / row);
    if (!sizes.empty() && points >= rowGranule / 2)
      granules.back() = rowGranule;

    for (LinalgOp stage : kernel.stages())
      respectCacheLines(stage);
    for (LinalgOp stage : kernel.stages())
      for (OpOperand &result : stage.getDpsInitsMutable())
        boundPartials(stage, result);
    grow(llvm::to_vector(llvm::seq(kernel.numShared())), points);
  }

  Grid grid() const { return {extents, sizes}; }

private:
  bool hasRows() const { return kernel.stages().size() > 1; }

  int64_t span(unsigned loop) const {
    return std::min(sizes[loop], extents[loop].valueOr(typicalExtent));
  }

  void widen(unsigned loop, int64_t size) {
    sizes[loop] = std::max(sizes[loop], balancedTileSize(extents[loop], size, granules[loop]));
  }

  /// Widens the tile along `loops`, the last first, until it has about `points` points in them.
  void grow(ArrayRef<unsigned> loops, int64_t points) {
    for (unsigned loop : llvm::reverse(loops)) {
      int64_t others = 1;
      for (unsigned other : loops)
        others *= other == loop ? 1 : span(other);
      widen(loop, points / others);
    }
  }

  void respectCacheLines(LinalgOp stage) {
    if (hasRows() && stage.getNumLoops() == kernel.numShared())
      return;
    auto takeWholeLines = [&](unsigned loop) {
      if (loop >= kernel.numShared())
        return;
      granules[loop] = contiguousGranule;
      widen(loop, 2 * contiguousGranule);
    };
    for (OpOperand &operand : stage->getOpOperands()) {
      SmallVector<unsigned> loops = loopsOf(operand);
      if (!loops.empty() && loops.size() == stage.getNumLoops() &&
          !kernel.isTemporary(operand.get()))
        takeWholeLines(loops.back());
    }
    // Such as the channels of pooled windows.
    for (ReadOp read : stage.getBlock()->getOps<ReadOp>())
      if (!read.getIndices().empty())
        if (auto last = read.getIndices().back().getDefiningOp<linalg::IndexOp>())
          takeWholeLines(last.getDim());
  }

  void boundPartials(LinalgOp stage, OpOperand &result) {
    SmallVector<unsigned> kept = loopsOf(result), reduced;
    int64_t terms = 1;
    for (auto [loop, extent] : llvm::enumerate(kernel.extentsOf(stage))) {
      if (llvm::is_contained(kept, loop))
        continue;
      if (loop < kernel.numShared())
        reduced.push_back(loop);
      else
        terms *= extent.valueOr(typicalExtent);
    }
    if (kept.empty() || reduced.empty())
      return;
    grow(reduced, (hasRows() ? termsPerPartialInRows : termsPerPartial) / terms);
    if (kept.back() == kernel.numShared() - 1)
      widen(kept.back(), summedColumns);
  }

  const TiledKernel &kernel;
  SmallVector<Index> extents;
  SmallVector<int64_t> sizes;
  SmallVector<int64_t> granules;
};

/// Of the stages that read an input again, the busiest fetches its next tile.
void planPrefetches(TiledKernel &kernel, const CpuTarget &target) {
  DenseSet<Value> read;
  DenseMap<Value, OpOperand *> fetchers;
  auto costOf = [&](OpOperand *input) {
    return cyclesPerElement(cast<LinalgOp>(input->getOwner()), target.vectorBits);
  };
  for (LinalgOp stage : kernel.stages()) {
    for (OpOperand *input : stage.getDpsInputOperands()) {
      if (stage.getNumLoops() == kernel.numShared() || kernel.isTemporary(input->get()) ||
          !stage.getMatchingIndexingMap(input).isIdentity() || read.insert(input->get()).second)
        continue;
      OpOperand *&fetcher = fetchers[input->get()];
      if (!fetcher || costOf(input) > costOf(fetcher))
        fetcher = input;
    }
  }
  for (OpOperand *input : llvm::make_second_range(fetchers))
    kernel.fetchAhead(*input);
}

} // namespace

void tileLoops(TiledKernel &kernel, const CpuTarget &target) {
  Index bytes = kernel.bytesMoved();
  if (!bytes.isStatic() || bytes.valueOr(0) > target.cachedBytes())
    kernel.streamResults(bytes);
  if (!bytes.isStatic() || bytes.valueOr(0) > 4 * target.l2Bytes)
    planPrefetches(kernel, target);
  Grid grid = TileSizes(kernel, target).grid();
  kernel.splitReductions(grid);
  kernel.launch(grid.count(), kernel.cycles(target.vectorBits), /*once=*/false,
                [&](Index number, Index) {
                  Grid::Tile tile = grid.tile(number);
                  for (LinalgOp stage : kernel.stages())
                    kernel.emitOnTile(stage, grid, tile);
                });
}

} // namespace sdfuse::sd::cpu
