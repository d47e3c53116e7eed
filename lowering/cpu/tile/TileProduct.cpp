// Emits a contraction's tile as packing and register blocks, and then the kernel's other stages.

#include "lowering/cpu/tile/ProductOperands.h"
#include "lowering/cpu/tile/Tilings.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::cpu {
namespace {

/// With more strips, the wait for a block of B costs less than the cache that a second would take.
constexpr int64_t mostWaitingStrips = 32;

/// Evenly spaced rows of A. The axes after the first are the sum's.
struct Line {
  Strided a;
  /// How many rows of B a step along each of those axes passes.
  SmallVector<int64_t> weights = {1};
  /// Within the tile.
  Index firstRow;
};

class ProductTiler : ProductOperands {
public:
  ProductTiler(TiledKernel &kernel, linalg::ContractOp product, Emitter &builder,
               const CpuTarget &target)
      : ProductOperands(kernel, product, builder, target), product(product), target(target) {}

  void run() {
    // Tiles that follow each other share their block of B.
    SmallVector<unsigned> order;
    llvm::copy_if(llvm::concat<const unsigned>(plan.batch, plan.k, plan.n, plan.m),
                  std::back_inserter(order),
                  [&](unsigned loop) { return loop < kernel.numShared(); });
    Grid grid(ArrayRef(plan.extents).take_front(kernel.numShared()),
              ArrayRef(plan.tileSizes).take_front(kernel.numShared()), order);
    rowTiles = gridOver(plan.m).count();
    if (plan.prepacksB)
      prepackB();
    kernel.splitReductions(grid);

    Index cycles = sd::product(plan.extents) / (2 * plan.lanes) + kernel.cycles(target.vectorBits) +
                   sd::product(kernel.whole(plan.b->get()).sizes) / plan.lanes;
    kernel.launch(grid.count(), cycles, /*once=*/false, [&](Index number, Index previous) {
      Grid::Tile tile = grid.tile(number);
      loops = tile.ranges;
      for (Index extent : kernel.ownExtentsOf(product))
        loops.push_back({0, extent});
      kernel.placePartial(*plan.c, grid, tile, loops);
      rowTile = number % rowTiles;
      emitProduct(number / rowTiles, previous);
      for (LinalgOp stage : kernel.stages())
        if (stage != product)
          kernel.emitOnTile(stage, grid, tile);
    });
  }

private:
  /// Whether the worker's scratch lacks this block of B. Null if it always does.
  Value isStale(Index columnTile, Index previous) {
    Index blocks = sumGrid.count();
    if (blocks.valueOr(1) != 1 || rowTiles == 1 || previous.isStatic())
      return {};
    // With several blocks of the sum, the scratch has the last and a tile needs the first.
    Index kept = (previous + rowTiles) / rowTiles * (1 / max(blocks, 1));
    return emitNot(builder, isEqual(builder, kept, columnTile + 1));
  }

  /// Calls `body` for the whole blocks among `size` points, and then for the rest if that is one of
  /// `remainders`.
  void forEachBlock(Index size, int64_t block, ArrayRef<int64_t> remainders,
                    function_ref<void(Index ordinal, int64_t points)> body) {
    Index whole = size / block, rest = size % block;
    emitLoop(builder, 0, whole, 1, [&](Index ordinal) { body(ordinal, block); });
    for (int64_t points : remainders)
      emitIf(builder, rest.isStatic() ? Value() : isEqual(builder, rest, points),
             [&] { body(whole, points); });
  }

  /// Adds to one panel of a prepacked B the hint to fetch a share of the block that follows. All
  /// the strips that meet this block share that out: those of one tile, or of all that keep the
  /// block.
  Value fetchNextBlock(Value rhs, const Matrix &b, Index row, Index panel) {
    bool staysInCache = kernel.constantBytes() <= 2 * target.l2Bytes;
    if (staysInCache || !plan.prepacksB || !hasPanels() ||
        columnGrid.count() * sumGrid.count() == 1)
      return rhs;
    Index strips = ceilDiv(mergedSize(plan.m), plan.rows), strip = row / plan.rows;
    if (sumGrid.count() == 1) {
      strip = strip + rowTile * ceilDiv(plan.capacity(plan.m), plan.rows);
      strips = strips + (rowTiles - 1) * ceilDiv(plan.capacity(plan.m), plan.rows);
    }
    Index step = min((strips + (plan.panel - 1)) / strips, mostWaitingStrips / strips * plan.panel);
    if (strips == 1 || step == 0)
      return rhs;
    Index share = step * plan.capacity(plan.k);
    Index done = min((strip * (paddedColumns / plan.panel) + panel) * share, packedSize());
    Value start = (b.offset + packedSize() + done).value(builder);
    return FetchAlongOp::create(builder, rhs.getType(), rhs, start, step.value(builder));
  }

  /// `lhs` has the rows and then the sum's axes, and `rhs` those axes and then the columns.
  void emitBlock(Value lhs, Value rhs, Value out, bool overwrites) {
    if (overwrites)
      linalg::FillOp::create(builder, zero, out);
    unsigned numLoops = cast<MemRefType>(lhs.getType()).getRank() + 1;
    auto all = llvm::to_vector(llvm::seq(numLoops));
    auto mapTo = [&](ArrayRef<unsigned> targets) {
      return AffineMap::getMultiDimMapWithTargets(numLoops, targets, builder.getContext());
    };
    ArrayAttr maps = builder.getAffineMapArrayAttr({mapTo(ArrayRef(all).drop_back()),
                                                    mapTo(ArrayRef(all).drop_front()),
                                                    mapTo({all.front(), all.back()})});
    linalg::ContractOp::create(builder, ValueRange{lhs, rhs}, out, maps);
  }

  void multiply(const Line &line, const Matrix &b, const Matrix &c, bool overwrites) {
    Index rows = line.a.sizes[0], columns = usedColumns();
    auto widths = plan.remainders(plan.n, plan.panel).value_or(SmallVector<int64_t>());
    auto strip = [&](Index start, int64_t height) {
      Strided part = line.a;
      part.offset = part.offset + start * part.strides[0];
      part.sizes[0] = height;
      Value lhs = part.asMemRef(builder);
      Index row = line.firstRow + start;
      forEachBlock(columns, plan.panel, widths, [&](Index panel, int64_t width) {
        Strided rhs{b.flat, b.offset + panel * b.panelStride};
        for (auto [size, weight] : llvm::zip_equal(llvm::drop_begin(part.sizes), line.weights)) {
          rhs.sizes.push_back(size);
          rhs.strides.push_back(b.rowStride * weight);
        }
        rhs.sizes.push_back(width);
        rhs.strides.push_back(b.columnStride);
        Value out =
            c.block(row * c.rowStride + panel * plan.panel, height, width).asMemRef(builder);
        emitBlock(lhs, fetchNextBlock(rhs.asMemRef(builder), b, row, panel), out, overwrites);
      });
    };
    std::optional<SmallVector<int64_t>> heights = plan.remainders(plan.line(), plan.rows);
    forEachBlock(rows, plan.rows, heights.value_or(SmallVector<int64_t>()),
                 [&](Index ordinal, int64_t height) { strip(ordinal * plan.rows, height); });
    if (heights)
      return;
    // Any number of rows may be left, and each of its bits is a strip.
    Index rest = rows % plan.rows, done = rows - rest;
    for (auto height = static_cast<int64_t>(llvm::bit_floor<uint64_t>(plan.rows - 1)); height > 0;
         height /= 2)
      emitIf(builder, isEqual(builder, rest / height % 2, 1),
             [&] { strip(done + roundDown(rest, 2 * height), height); });
  }

  /// The line of `windows` in `ranges`. That view has the tile's rows and the whole sum.
  Line lineOf(const Strided &windows, ArrayRef<Range> ranges) const {
    unsigned along = plan.m.back();
    Line line{{windows.flat, windows.offset, {ranges[along].size}, {windows.strides[along]}}, {}};
    for (unsigned loop : ArrayRef(plan.m).drop_back()) {
      Index position = ranges[loop].offset - loops[loop].offset;
      line.a.offset = line.a.offset + position * windows.strides[loop];
      line.firstRow = line.firstRow + position * weightIn(plan.m, loop);
    }
    for (unsigned loop : plan.k)
      line.a.offset = line.a.offset + ranges[loop].offset * windows.strides[loop];
    for (unsigned loop : plan.spanned(plan.k)) {
      Index size = ranges[loop].size, stride = windows.strides[loop];
      // A window's columns and an image's channels are one run.
      if (!line.weights.empty() && size == plan.capacity(loop) && stride.isStatic() &&
          line.a.strides.back() == stride * size) {
        size = line.a.sizes.pop_back_val() * size;
        line.a.strides.pop_back();
        line.weights.pop_back();
      }
      line.a.sizes.push_back(size);
      line.a.strides.push_back(stride);
      line.weights.push_back(weightIn(plan.k, loop));
    }
    // Each run starts a loop, so a short one changes places with a longer.
    if (size_t last = line.weights.size();
        last > 1 && line.a.sizes[last].isStatic() &&
        line.a.sizes[last].valueOr(0) < line.a.sizes[last - 1].valueOr(0)) {
      std::swap(line.a.sizes[last], line.a.sizes[last - 1]);
      std::swap(line.a.strides[last], line.a.strides[last - 1]);
      std::swap(line.weights[last - 1], line.weights[last - 2]);
    }
    return line;
  }

  /// Calls `body` with `ranges` narrowed to each point of `outer`.
  void forEachPoint(ArrayRef<unsigned> outer, MutableArrayRef<Range> ranges,
                    function_ref<void()> body) {
    if (outer.empty())
      return body();
    Range all = loops[outer.front()];
    emitLoop(builder, 0, all.size, 1, [&](Index position) {
      ranges[outer.front()] = {all.offset + position, 1};
      forEachPoint(outer.drop_front(), ranges, body);
    });
  }

  /// `block` numbers B's.
  void multiplyWindows(const Strided &windows, Matrix b, Index block, const Matrix &c,
                       bool overwrites) {
    SmallVector<Range> ranges = loops;
    forEachPoint(ArrayRef(plan.m).drop_back(), ranges, [&] {
      if (!plan.skipsPadding)
        return multiply(lineOf(windows, ranges), b, c, overwrites);
      unsigned loop = plan.k.front();
      Range all = loops[loop], inImage = plan.windows->rangeInImage(loop, plan.m.back(), ranges);
      // Zero times an infinity is NaN, which must not be lost.
      Value skips = isFinite(block);
      auto choose = [&](Index some, Index every) {
        return Index(builder, builder.createOrFold<arith::SelectOp>(skips, some.value(builder),
                                                                    every.value(builder)));
      };
      ranges[loop] = {choose(inImage.offset, all.offset), choose(inImage.size, all.size)};
      b.offset =
          b.offset + (ranges[loop].offset - all.offset) * weightIn(plan.k, loop) * b.rowStride;
      emitIf(builder, overwrites ? Value() : isLess(builder, 0, ranges[loop].size),
             [&] { multiply(lineOf(windows, ranges), b, c, overwrites); });
    });
  }

  Index usedColumns() const {
    return plan.padsColumns() ? roundUp(mergedSize(plan.n), plan.panel) : mergedSize(plan.n);
  }

  bool writesResultInPlace() const {
    return !kernel.isTemporary(plan.c->get()) && !plan.padsColumns() &&
           plan.spanned(plan.m).size() <= 1 && plan.spanned(plan.n).size() <= 1 &&
           loopsOf(*plan.c).back() == plan.n.back();
  }

  /// `columnTile` numbers the tiles that have different blocks of B.
  void emitProduct(Index columnTile, Index previous) {
    Matrix a = plan.packsA ? allocateA() : Matrix();
    Matrix b;
    if (plan.packsB && !plan.prepacksB) {
      b = packedB(Strided::allocate(builder, Index(packedSize()), element).flat, 0);
      if (plan.padsColumns())
        emitIf(builder, previous.isStatic() ? Value() : isLess(builder, previous, 0),
               [&] { clear(b); });
    }
    int64_t rows = plan.capacity(plan.m);
    Matrix c = writesResultInPlace()
                   ? inPlace(*plan.c, plan.m, plan.n)
                   : Matrix{Strided::allocate(builder, {rows, paddedColumns}, element).flat, 0,
                            paddedColumns, 1};
    Strided windows =
        plan.windows ? plan.windows->emitView(loops, plan.spans(), builder) : Strided();
    bool isOneBlock = sumGrid.count() == 1;
    if (!isOneBlock)
      kernel.emitFill(zero, c.block(0, mergedSize(plan.m), usedColumns()));

    emitLoop(builder, 0, sumGrid.count(), 1, [&](Index block) {
      enter(blockedLoops(), sumGrid.tile(block));
      Index blockOfB = columnTile * sumGrid.count() + block;
      if (plan.prepacksB)
        b = packedB(prepacked, blockOfB);
      else if (plan.packsB)
        emitIf(builder, isStale(columnTile, previous), [&] { packB(b); });
      else
        b = inPlace(*plan.b, plan.k, plan.n);
      if (plan.windows)
        return multiplyWindows(windows, b, blockOfB, c, isOneBlock);
      Matrix whole = plan.packsA ? packA(a) : inPlace(*plan.a, plan.m, plan.k);
      multiply({whole.block(0, mergedSize(plan.m), mergedSize(plan.k))}, b, c, isOneBlock);
    });

    if (writesResultInPlace())
      return;
    Strided result = unmerge(c, *plan.c, plan.m, plan.n);
    if (!kernel.isTemporary(plan.c->get()))
      kernel.emitCopy(result, kernel.partOf(*plan.c, loops));
    kernel.place(plan.c->get(), result);
  }

  linalg::ContractOp product;
  const CpuTarget &target;
  Index rowTiles, rowTile;
};

} // namespace

void tileProduct(TiledKernel &kernel, linalg::ContractOp product, Emitter &builder,
                 const CpuTarget &target) {
  ProductTiler(kernel, product, builder, target).run();
}

} // namespace sdfuse::sd::cpu
