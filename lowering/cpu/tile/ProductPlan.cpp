#include "lowering/cpu/tile/ProductPlan.h"

#include "lowering/Heuristics.h"
#include "lowering/cpu/ProductLanes.h"
#include "lowering/linalg/Buffers.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace sdfuse::sd::cpu {
namespace {

/// More rows than this need more address registers than there are.
constexpr int64_t mostRows = 12;
/// Enough tiles for a few cores to balance.
constexpr int64_t fewestTiles = 8;
/// Strips in a tile that keeps its block of B from the tile before, and in one that packs its own.
constexpr int64_t stripsWhenReusing = 8, stripsWhenRepacking = 32;

bool isConstantBuffer(Value buffer) {
  auto argument = dyn_cast<BlockArgument>(rootBuffer(buffer));
  auto function = argument ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  return function && function.getArgAttr(argument.getArgNumber(), SDDialect::constantAttrName);
}

bool isConstant(const TiledKernel &kernel, Value operand) {
  linalg::LinalgOp prologue = kernel.prologueOf(operand);
  if (!prologue)
    return isConstantBuffer(operand);
  llvm::SetVector<Value> inputs(llvm::from_range, prologue.getDpsInputs());
  getUsedValuesDefinedAbove(prologue->getRegions(), inputs);
  return llvm::all_of(inputs, [](Value input) {
    return isConstantBuffer(input) || input.getDefiningOp<arith::ConstantOp>();
  });
}

int64_t typicalVolume(const ProductPlan &plan, ArrayRef<unsigned> loops) {
  int64_t volume = 1;
  for (unsigned loop : loops)
    volume *= plan.extents[loop].valueOr(typicalExtent);
  return volume;
}

/// Vectors run along the result's innermost loop, so that it is written without a transposition.
void assignRoles(ProductPlan &plan, linalg::ContractOp product) {
  plan.a = &product->getOpOperand(0);
  plan.b = &product->getOpOperand(1);
  plan.c = &product->getOpOperand(2);
  SmallVector<unsigned> inA = loopsOf(*plan.a), inB = loopsOf(*plan.b), inC = loopsOf(*plan.c);
  for (unsigned loop : inC) {
    bool fromA = llvm::is_contained(inA, loop), fromB = llvm::is_contained(inB, loop);
    (fromA && fromB ? plan.batch : fromA ? plan.m : plan.n).push_back(loop);
  }
  if (plan.n.empty() || (!plan.m.empty() && plan.m.back() == inC.back())) {
    std::swap(plan.a, plan.b);
    std::swap(plan.m, plan.n);
  }
  plan.k = llvm::filter_to_vector(loopsOf(*plan.a),
                                  [&](unsigned loop) { return !llvm::is_contained(inC, loop); });
}

/// The block with the most useful multiply-adds in a cycle. Beside the accumulators, the registers
/// hold one row of the panel and one element of A.
void chooseRegisterBlock(ProductPlan &plan, const CpuTarget &target) {
  int64_t m = typicalVolume(plan, plan.m), n = typicalVolume(plan, plan.n);
  double best = 0;
  for (int64_t vectors = 1; vectors <= sumsInFlight; ++vectors) {
    int64_t spare = target.vectorRegisters - (m == 1 ? 0 : vectors) - 2;
    int64_t rows = std::min({spare / vectors, mostRows, m});
    if (rows < 1)
      continue;
    auto cyclesFor = [&](int64_t strip) {
      // Twice the cycles: two multiply-adds or two loads in each, and a latency of four.
      return strip == 0 ? 0 : std::max({strip * vectors, strip + vectors, sumsInFlight});
    };
    int64_t cycles = (m / rows * cyclesFor(rows) + cyclesFor(m % rows)) *
                     llvm::divideCeilSigned(n, vectors * plan.lanes);
    // Among equals, fewer loads leave more slack.
    double loads = static_cast<double>(rows + vectors) / static_cast<double>(rows * vectors);
    double speed = 1 / (static_cast<double>(cycles) * (1 + loads / 8));
    if (speed > best) {
      best = speed;
      plan.rows = rows;
      plan.panel = vectors * plan.lanes;
    }
  }
}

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
  bool isStatic =
      llvm::all_of(plan.k, [&](unsigned loop) { return plan.extents[loop].isStatic(); });
  bool isOneBlock = isStatic && typicalVolume(plan, plan.k) <= longestSum;
  fitBox(plan, plan.k, isOneBlock ? longestSum : longestSum / 2, 1, always);

  // B's block takes half the second cache, and C's tile no more than the first if B is kept.
  int64_t strips = isOneBlock ? stripsWhenReusing : stripsWhenRepacking;
  int64_t columns = std::min(target.l2Bytes / 2 / elementBytes / plan.capacity(plan.k),
                             16 * plan.lanes * (isOneBlock ? 2 : 1));
  int64_t panels = std::max<int64_t>(columns / plan.panel, 1);
  // Cutting only the rows leaves each worker the rows that it wrote in the layer before.
  bool isTall = isOneBlock && typicalVolume(plan, plan.m) >= typicalVolume(plan, plan.n);
  int64_t fewestStrips = isTall ? 2 : 4;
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
  bool aRunsAlongSum = llvm::is_contained(plan.k, loopsOf(*plan.a).back());
  plan.packsA = mustPack(plan.a, plan.m) ||
                (!aRunsAlongSum && !isCompact(plan.a) && plan.capacity(plan.n) > 2 * plan.panel);

  bool isStatic =
      llvm::all_of(loopsOf(*plan.b), [&](unsigned loop) { return plan.extents[loop].isStatic(); });
  plan.prepacksB =
      isStatic && plan.batch.empty() && !plan.tilesSum && isConstant(kernel, plan.b->get());
  Index columns = plan.extents[plan.n.back()];
  bool hasWholePanels =
      loopsOf(*plan.b).back() == plan.n.back() && columns.isStatic() && columns % plan.panel == 0;
  bool isLittleUsed = typicalVolume(plan, plan.m) <= 2 * plan.rows;
  plan.packsB = plan.prepacksB || mustPack(plan.b, plan.n) || !hasWholePanels ||
                !(isLittleUsed || isCompact(plan.b));
}

} // namespace

ProductPlan::ProductPlan(const TiledKernel &kernel, linalg::ContractOp product,
                         const CpuTarget &target)
    : extents(kernel.extentsOf(product)), tileSizes(extents.size(), 1) {
  assignRoles(*this, product);
  tilesSum = kernel.numShared() == extents.size();
  int64_t elementBytes = bytesOf(getElementTypeOrSelf(c->get()));
  lanes = productLanes(target, elementBytes);
  chooseRegisterBlock(*this, target);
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

} // namespace sdfuse::sd::cpu
