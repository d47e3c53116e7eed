#include "lowering/cpu/tile/ProductPlan.h"

#include "lowering/Heuristics.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd::cpu {
namespace {

/// Enough tiles for a few cores to balance.
constexpr int64_t fewestTiles = 8;
/// Strips in a tile that keeps its block of B from the tile before, and in one that packs its own.
constexpr int64_t stripsWhenReusing = 8, stripsWhenRepacking = 32;

/// Gives `loops` a box of about `budget` points: whole inner loops, a part of one, and one point of
/// each loop outside that. Loops that may not be tiled are whole.
void fitBox(ProductPlan &plan, ArrayRef<unsigned> loops, int64_t budget, int64_t granule,
            function_ref<bool(unsigned)> mayTile) {
  for (unsigned loop : llvm::reverse(loops)) {
    Index extent = plan.extents[loop];
    int64_t size = !mayTile(loop) ? extent.valueOr(0)
                   : budget > 1   ? balancedTileSize(extent, budget, std::min(granule, budget))
                                  : 1;
    plan.tileSizes[loop] = size;
    budget = extent == size ? budget / size : 1;
    granule /= std::gcd(granule, size);
  }
}

int64_t typicalTiles(const ProductPlan &plan) {
  int64_t tiles = 1;
  for (unsigned loop : llvm::seq(plan.extents.size()))
    if (plan.tilesSum || !llvm::is_contained(plan.k, loop))
      tiles *=
          llvm::divideCeilSigned(plan.extents[loop].valueOr(typicalExtent), plan.tileSizes[loop]);
  return tiles;
}

void chooseTileSizes(ProductPlan &plan, unsigned numShared, int64_t elementBytes,
                     const CpuTarget &target) {
  auto always = [](unsigned) { return true; };
  auto isShared = [&](unsigned loop) { return loop < numShared; };
  fitBox(plan, plan.batch, 1, 1, isShared);

  // One block of the sum needs no second pass over C, so it may be longer than several would be.
  int64_t longestSum = target.l1Bytes / (8 * elementBytes);
  bool isOneBlock = plan.isStatic(plan.k) && plan.typicalVolume(plan.k) <= longestSum;
  fitBox(plan, plan.k, isOneBlock ? longestSum : longestSum / 2, plan.takesDots ? plan.lanes : 1,
         always);

  // B's block takes half the second cache, and C's tile no more than the first if B is kept.
  int64_t strips = isOneBlock ? stripsWhenReusing : stripsWhenRepacking;
  int64_t columns = std::min(target.l2Bytes / 2 / elementBytes / plan.capacity(plan.k),
                             16 * plan.lanes * (isOneBlock ? 2 : 1));
  int64_t panels = std::max<int64_t>(columns / plan.panel, 1);
  // Cutting only the rows leaves each worker the rows that it wrote in the layer before.
  bool isTall = isOneBlock && plan.typicalVolume(plan.m) >= plan.typicalVolume(plan.n);
  int64_t fewestStrips = isTall && plan.aRunsAlongSum ? 2 : 4;
  while (true) {
    fitBox(plan, plan.m, strips * plan.rows, plan.rows, isShared);
    fitBox(plan, plan.n, panels * plan.panel, plan.panel, isShared);
    if (typicalTiles(plan) >= fewestTiles || (strips <= fewestStrips && panels == 1))
      return;
    if (strips > fewestStrips && (isTall || strips > panels))
      strips /= 2;
    else
      panels /= 2;
  }
}

void choosePacking(ProductPlan &plan, const TiledKernel &kernel, int64_t elementBytes,
                   const CpuTarget &target) {
  auto mustPack = [&](OpOperand *operand, ArrayRef<unsigned> own) {
    return kernel.prologueOf(operand->get()) || plan.spanned(own).size() > 1 ||
           plan.spanned(plan.k).size() > 1;
  };
  // Strided reads of anything larger miss the first cache, and the prefetcher does not follow them.
  auto isCompact = [&](OpOperand *operand) {
    int64_t bytes = elementBytes;
    for (unsigned loop : loopsOf(*operand))
      if (!llvm::is_contained(plan.batch, loop))
        bytes *= plan.extents[loop].valueOr(typicalExtent);
    return bytes <= target.l1Bytes;
  };
  // Unpacked, each step of the sum would touch a new cache line and use little of it.
  bool isReused = plan.capacity(plan.n) > plan.panel;
  plan.packsA = mustPack(plan.a, plan.m) ||
                (!plan.aRunsAlongSum && (plan.takesDots || (isReused && !isCompact(plan.a))));
  // A strip of columns has a cache line for each step of the sum, and those must stay in cache.
  bool columnsStay = plan.capacity(plan.k) * lineBytes <= target.l1Bytes / 2;
  plan.packsRowsOfA =
      plan.aRunsAlongSum || plan.takesDots ||
      (!columnsStay && !kernel.prologueOf(plan.a->get()) && plan.capacity(plan.n) > 4 * plan.panel);

  plan.prepacksB = plan.bIsConstant && !plan.tilesSum;
  bool isInOrder = loopsOf(*plan.b).back() == (plan.takesDots ? plan.k : plan.n).back();
  plan.packsB = plan.prepacksB || mustPack(plan.b, plan.n) || !isInOrder || plan.padsColumns() ||
                !(plan.takesDots || plan.bIsLittleUsed() || isCompact(plan.b));
}

} // namespace

ProductPlan::ProductPlan(const TiledKernel &kernel, linalg::ContractOp product,
                         const CpuTarget &target)
    : ProductForm(chooseProductForm(kernel, product, target)), tileSizes(extents.size(), 1),
      tilesSum(kernel.numShared() == extents.size()) {
  int64_t elementBytes = bytesOf(getElementTypeOrSelf(c->get()));
  chooseTileSizes(*this, kernel.numShared(), elementBytes, target);
  choosePacking(*this, kernel, elementBytes, target);
}

int64_t ProductPlan::capacity(ArrayRef<unsigned> loops) const {
  int64_t points = 1;
  for (unsigned loop : loops)
    points *= capacity(loop);
  return points;
}

SmallVector<unsigned> ProductPlan::spanned(ArrayRef<unsigned> loops) const {
  return llvm::filter_to_vector(loops, [&](unsigned loop) { return capacity(loop) > 1; });
}

std::optional<SmallVector<int64_t>> ProductPlan::remainders(ArrayRef<unsigned> group,
                                                            int64_t block) const {
  SmallVector<unsigned> loops = spanned(group);
  if (loops.empty())
    return block == 1 ? SmallVector<int64_t>() : SmallVector<int64_t>{1};
  Index outer = extents[loops.front()];
  auto isWhole = [&](unsigned loop) { return extents[loop] == capacity(loop); };
  if (!outer.isStatic() || !llvm::all_of(llvm::drop_begin(loops), isWhole))
    return std::nullopt;
  int64_t step = capacity(loops.front()), weight = capacity(ArrayRef(loops).drop_front());
  llvm::SmallSetVector<int64_t, 2> sizes;
  for (int64_t size : {step, outer.valueOr(0) % step})
    if (size * weight % block != 0)
      sizes.insert(size * weight % block);
  return SmallVector<int64_t>(sizes.getArrayRef());
}

} // namespace sdfuse::sd::cpu
