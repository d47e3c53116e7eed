#include "lowering/cpu/tile/Grid.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

Grid::Grid(ArrayRef<Index> extents, ArrayRef<int64_t> tileSizes, ArrayRef<unsigned> order)
    : order(order) {
  for (auto [extent, size] : llvm::zip_equal(extents, tileSizes)) {
    if (order.empty())
      this->order.push_back(all.size());
    all.push_back({extent, size, ceilDiv(extent, size)});
    total = total * all.back().count;
  }
}

Grid::Tile Grid::tile(Index number) const {
  Tile tile{SmallVector<Range>(all.size()), SmallVector<Index>(all.size())};
  const auto *outermost = llvm::find_if(order, [&](unsigned axis) { return all[axis].count != 1; });
  for (const unsigned &axis : llvm::reverse(order)) {
    auto [extent, size, count] = all[axis];
    if (count == 1) {
      tile.ranges[axis] = {0, extent};
      continue;
    }
    tile.ordinals[axis] = &axis == outermost ? number : number % count;
    if (&axis != outermost)
      number = number / count;
    Index offset = tile.ordinals[axis] * size;
    bool isEven = size == 1 || (extent.isStatic() && extent % size == 0);
    tile.ranges[axis] = {offset, isEven ? size : min(extent - offset, size)};
  }
  return tile;
}

int64_t balancedTileSize(Index extent, int64_t limit, int64_t granule) {
  int64_t size = std::max(limit / granule, int64_t{1}) * granule;
  if (!extent.isStatic())
    return size;
  int64_t whole = std::max<int64_t>(extent.valueOr(0), 1);
  int64_t balanced = llvm::divideCeilSigned(whole, llvm::divideCeilSigned(whole, size));
  return std::min(whole, llvm::divideCeilSigned(balanced, granule) * granule);
}

} // namespace sdfuse::sd::cpu
