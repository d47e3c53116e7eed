#pragma once

#include "lowering/backend/Strided.h"

namespace sdfuse::sd::cpu {

/// Some loops cut into tiles of a fixed size, the last of each loop perhaps shorter.
class Grid {
public:
  struct Axis {
    Index extent;
    int64_t tileSize;
    Index count;

    /// The most that a tile spans.
    int64_t capacity() const { return std::min(tileSize, extent.valueOr(tileSize)); }
  };

  struct Tile {
    llvm::SmallVector<Range> ranges;
    /// The tile's position along each axis.
    llvm::SmallVector<Index> ordinals;
  };

  /// Tiles are numbered with the axes in `order`, the last varying fastest; by default in theirs.
  Grid(llvm::ArrayRef<Index> extents, llvm::ArrayRef<int64_t> tileSizes,
       llvm::ArrayRef<unsigned> order = {});

  llvm::ArrayRef<Axis> axes() const { return all; }
  Index count() const { return total; }
  Tile tile(Index number) const;

private:
  llvm::SmallVector<Axis> all;
  llvm::SmallVector<unsigned> order;
  Index total = 1;
};

/// A size of about `limit` that cuts `extent` into nearly equal tiles, in multiples of `granule`.
int64_t balancedTileSize(Index extent, int64_t limit, int64_t granule);

} // namespace sdfuse::sd::cpu
