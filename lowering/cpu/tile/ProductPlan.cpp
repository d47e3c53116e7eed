#include "lowering/cpu/tile/ProductPlan.h"

#include "lowering/Heuristics.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd::cpu {
namespace {

constexpr int64_t stripsToTry[] = {64, 44, 32, 24, 20, 16, 12, 8, 4, 3, 2, 1};
constexpr int64_t mostRowsInTile = 384, mostVectorsOfColumns = 32;
/// To start a tile and its epilogue.
constexpr double cyclesPerTile = 300;
/// For each vector that is read in place from beyond the second cache.
constexpr double fetchedVector = 0.7;
/// To store a vector of a partial result, and add it on another core.
constexpr double cyclesPerPartial = 8;
/// To start reading at a new place in memory.
constexpr double cyclesPerRun = 12;
/// The prefetcher runs past the end of a part of a row, into lines that another core is to write.
constexpr double cyclesPerCutRow = 40;
/// Cores never run quite alike, so one finishes later by this part of a tile.
constexpr double lateness = 0.06;
/// The same where an extent is dynamic, and may be shorter than is typical.
constexpr double guessedLateness = 1;
/// Less work than this does not keep a core busy for long enough to plan for it.
constexpr double cyclesPerCore = 5000;
/// On a larger machine a process mostly has a share of the cores.
constexpr int64_t mostCores = 16;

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
      if (llvm::is_contained(plan.k, loop))
        bytes *= plan.capacity(loop);
      else if (!llvm::is_contained(plan.batch, loop))
        bytes *= plan.extents[loop].valueOr(typicalExtent);
    return bytes <= target.l1Bytes;
  };
  // Unpacked, each step of the sum would touch a new cache line and use little of it.
  bool isReused = plan.capacity(plan.n) > plan.panel;
  plan.packsA = !plan.windows &&
                (mustPack(plan.a, plan.m) ||
                 (!plan.aRunsAlongSum && (plan.takesDots || (isReused && !isCompact(plan.a)))));
  // A strip of columns has a cache line for each step of the sum, and those must stay in cache.
  bool columnsStay = plan.capacity(plan.k) * lineBytes <= target.l1Bytes / 2;
  plan.packsRowsOfA =
      plan.aRunsAlongSum || plan.takesDots || (!columnsStay && !kernel.prologueOf(plan.a->get()));

  plan.prepacksB = plan.bIsConstant && !plan.tilesSum;
  bool isInOrder = loopsOf(*plan.b).back() == (plan.takesDots ? plan.k : plan.n).back();
  plan.packsB = plan.prepacksB || mustPack(plan.b, plan.n) || !isInOrder || plan.padsColumns() ||
                !(plan.takesDots || plan.bIsLittleUsed() || isCompact(plan.b));
}

/// The time until the last core is done, over the time of an even share. Constant weights often
/// meet a single example, so beside them a dynamic extent counts as one tile.
double imbalance(const ProductPlan &plan, double cores) {
  double tiles = 1, work = 1;
  for (auto [loop, extent, size] : llvm::enumerate(plan.extents, plan.tileSizes)) {
    if (plan.tilesSum || !llvm::is_contained(plan.k, loop)) {
      int64_t length = extent.valueOr(plan.bIsConstant ? size : typicalExtent);
      double share = static_cast<double>(length) / static_cast<double>(size);
      tiles *= std::ceil(share);
      work *= share;
    }
  }
  // A guessed extent says nothing of how evenly its tiles divide.
  bool isGuessed = !plan.bIsConstant && !plan.isStatic(plan.m);
  if (isGuessed)
    return 1 + (cores - 1) * guessedLateness / work;
  return cores == 1 ? 1 : (std::ceil(tiles / cores) + lateness) / (work / cores);
}

/// What follows a product's sum.
struct Epilogue {
  Epilogue(const TiledKernel &kernel, const ProductPlan &plan, const CpuTarget &target)
      : matrices(kernel.isTemporary(plan.c->get()) ? 0 : 1) {
    size_t rank = loopsOf(*plan.c).size();
    for (linalg::LinalgOp stage : kernel.stages()) {
      if (isa<linalg::ContractOp>(stage) || stage.getNumLoops() != rank)
        continue;
      cycles += cyclesPerElement(stage, target.vectorBits) * static_cast<double>(plan.lanes);
      for (OpOperand &operand : stage->getOpOperands())
        if (loopsOf(operand).size() == rank && !kernel.isTemporary(operand.get()))
          ++matrices;
    }
  }

  /// For each vector of C.
  double cycles = 0;
  /// Of C's size, that it reads or writes in memory.
  double matrices;
};

/// Large tiles meet each operand fewer times, and small ones keep all cores busy to the end.
double estimatedCycles(const ProductPlan &plan, const Epilogue &epilogue, const CpuTarget &target) {
  auto typicalTiles = [&](ArrayRef<unsigned> loops) {
    int64_t tiles = 1;
    for (unsigned loop : loops)
      tiles *= llvm::divideCeilSigned(plan.typicalVolume(loop), plan.tileSizes[loop]);
    return static_cast<double>(tiles);
  };
  double rowTiles = typicalTiles(plan.m), columnTiles = typicalTiles(plan.n);
  double sumTiles = plan.tilesSum ? typicalTiles(plan.k) : 1;
  // Each tile ends with a shorter strip of its own.
  int64_t height = plan.capacity(plan.m), rows = plan.typicalVolume(plan.m);
  int64_t wholeTiles = rows / height;
  double inRegisters = static_cast<double>(wholeTiles) * plan.cyclesInRegisters(height) +
                       plan.cyclesInRegisters(rows % height);
  double work = inRegisters + epilogue.cycles * plan.vectorsIn(plan.m, plan.n);
  double batches = typicalTiles(plan.batch);
  double cores = std::clamp(batches * work / cyclesPerCore, 1.0,
                            static_cast<double>(std::min(target.cores, mostCores)));

  // A worker keeps a whole B from one tile to the next.
  bool keepsB = plan.tilesSum || typicalTiles(plan.k) == 1;
  double passesOverB =
      keepsB ? std::clamp(cores / (batches * sumTiles * columnTiles), 1.0, rowTiles) : rowTiles;
  double perVectorOfA =
      plan.packsA ? cyclesToPack(plan.packsRowsOfA == plan.aRunsAlongSum) : fetchedVector;
  if (plan.windows) {
    // A patch is smaller than the windows in it.
    perVectorOfA += cyclesToPack(/*keepsOrientation=*/true) *
                    static_cast<double>(plan.windows->patchSize(plan.spans())) /
                    static_cast<double>(height * plan.typicalVolume(plan.k));
  } else if (!plan.aRunsAlongSum) {
    // Rows that fill no square block are transposed element by element.
    int64_t singles = plan.packsA && plan.packsRowsOfA ? height % plan.lanes : 0;
    perVectorOfA += (cyclesPerRun + 2 * static_cast<double>(singles)) *
                    static_cast<double>(plan.lanes) /
                    static_cast<double>(plan.packsA ? height : plan.rows);
  }
  double perVectorOfB =
      plan.packsB && !plan.prepacksB ? cyclesToPack(plan.bRunsAlongVectors) : fetchedVector;
  double partials = sumTiles > 1 ? sumTiles * plan.vectorsIn(plan.m, plan.n) : 0;
  double cutRows = (columnTiles - 1) * static_cast<double>(rows) * epilogue.matrices;
  double total = work + cutRows * cyclesPerCutRow + partials * cyclesPerPartial +
                 cyclesPerTile * rowTiles * columnTiles * sumTiles +
                 columnTiles * perVectorOfA * plan.vectorsIn(plan.m, plan.k) +
                 passesOverB * perVectorOfB * plan.vectorsIn(plan.k, plan.n);
  return total * imbalance(plan, std::floor(cores));
}

void chooseTiles(ProductPlan &plan, const TiledKernel &kernel, const CpuTarget &target) {
  auto always = [](unsigned) { return true; };
  auto isShared = [&](unsigned loop) { return loop < kernel.numShared(); };
  int64_t elementBytes = bytesOf(getElementTypeOrSelf(plan.c->get()));
  fitBox(plan, plan.batch, 1, 1, isShared);

  // One block of the sum needs no second pass over C, so it may be longer than several would be.
  int64_t longestSum = target.l1Bytes / (8 * elementBytes);
  bool isOneBlock = plan.isStatic(plan.k) && plan.typicalVolume(plan.k) <= longestSum;
  // A constant B shares the second cache with its next block, which is being fetched. A dynamic sum
  // is mostly short.
  int64_t deepest = longestSum / (isOneBlock                                   ? 1
                                  : plan.bIsConstant || !plan.isStatic(plan.k) ? 4
                                                                               : 2);
  // A block that nearly holds a window's row is better stretched than followed by a short one.
  if (int64_t row = plan.windows ? plan.typicalVolume(ArrayRef(plan.k).drop_front()) : 0;
      2 * row <= 3 * deepest)
    deepest = std::max(deepest, row);
  Epilogue epilogue(kernel, plan, target);

  ProductPlan trial = plan;
  double fewest = HUGE_VAL;
  auto tryStrips = [&](int64_t strips) {
    fitBox(trial, plan.m, std::min(strips * plan.rows, mostRowsInTile), plan.rows, isShared);
    // An epilogue should find its tile near, unless that means reading B more often.
    int64_t tileBytes = trial.capacity(plan.m) * trial.capacity(plan.n) * elementBytes;
    if (epilogue.cycles > 0 && plan.typicalVolume(plan.k) <= longestSum && strips > 1 &&
        tileBytes > 2 * target.l1Bytes)
      return;
    if (plan.windows && strips > 1 &&
        plan.windows->patchSize(trial.spans()) * elementBytes > target.l2Bytes / 3)
      return;
    choosePacking(trial, kernel, elementBytes, target);
    if (double cycles = estimatedCycles(trial, epilogue, target); cycles < fewest) {
      fewest = cycles;
      plan = trial;
    }
  };
  for (int64_t depth = deepest; depth >= (plan.tilesSum ? deepest / 8 : deepest); depth /= 2) {
    fitBox(trial, plan.k, depth, plan.takesDots ? plan.lanes : 1, always);
    // B's block takes half the second cache, or a little more if A is then read only once.
    int64_t columns = target.l2Bytes / 2 / elementBytes / trial.capacity(plan.k);
    if (int64_t all = llvm::alignTo(plan.typicalVolume(plan.n), plan.panel); 4 * all <= 5 * columns)
      columns = std::max(columns, all);
    columns = std::min(columns, mostVectorsOfColumns * plan.lanes);
    for (int64_t panels = std::max<int64_t>(columns / plan.panel, 1); panels > 0; panels /= 2) {
      fitBox(trial, plan.n, panels * plan.panel, plan.panel, isShared);
      llvm::for_each(stripsToTry, tryStrips);
    }
  }
}

} // namespace

ProductPlan::ProductPlan(const TiledKernel &kernel, linalg::ContractOp product, Emitter &builder,
                         const CpuTarget &target)
    : ProductForm(chooseProductForm(kernel, product, builder, target)),
      tileSizes(extents.size(), 1), tilesSum(kernel.numShared() == extents.size()) {
  chooseTiles(*this, kernel, target);
}

int64_t ProductPlan::capacity(ArrayRef<unsigned> loops) const {
  int64_t points = 1;
  for (unsigned loop : loops)
    points *= capacity(loop);
  return points;
}

SmallVector<int64_t> ProductPlan::spans() const {
  return llvm::map_to_vector(llvm::seq<unsigned>(extents.size()), [&](unsigned loop) {
    return llvm::is_contained(k, loop) ? extents[loop].valueOr(0) : capacity(loop);
  });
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
