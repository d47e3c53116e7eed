// A block computes one tile of a product. Tiles of the operands stream through shared memory, the
// result stays in registers, and at the end it passes through shared memory to the epilogue, which
// can then deal it to threads in its own way.

#include "lowering/backend/Arithmetic.h"
#include "lowering/gpu/schedule/Feeder.h"
#include "lowering/gpu/schedule/LoopEmitter.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::gpu {
namespace {

/// Three tiles in flight cover the latency of memory.
constexpr int64_t mostSlots = 4;
/// For each thread.
constexpr int64_t mostSumsOfSmallTile = 16, mostLoadsOfSmallTile = 8, registersOfSmallTile = 128;

class ProductEmitter {
public:
  ProductEmitter(Kernel &kernel, linalg::ContractOp product, Guess guess)
      : kernel(kernel), b(kernel.builder), product(product), stage(kernel.analysisOf(product)),
        result(stage.outputs.front().place), plan(planProduct(kernel, product, guess)),
        multiplier(createMultiplier()),
        feeders{Feeder(plan.operands[0], *multiplier, kernel.target),
                Feeder(plan.operands[1], *multiplier, kernel.target)} {
    for (LinalgOp each : kernel.stages())
      if (each != product)
        epilogue.push_back(&kernel.analysisOf(each));
    kernel.countsUpTo(plan.rows.extent * plan.resultPitch());
  }

  const ProductPlan &getPlan() const { return plan; }

  /// Whether one launch does all the kernel's work.
  bool isOneLaunch() const {
    LoopMask shared = kernel.sharedLoops();
    return plan.depth.blocks == 1 && epilogueFitsTile() &&
           llvm::all_of(epilogue, [&](const Stage *later) {
             return (later->reductionLoops & shared).none();
           });
  }

  /// The launch has no blocks unless `flag`, which is 0 or 1.
  void runIf(Index flag) {
    isWanted = flag;
    run();
  }

  Sequels run() {
    bool isTemporary = kernel.isTemporary(result.buffer);
    if (plan.depth.blocks != 1)
      return runInParts();
    if (!epilogueFitsTile()) {
      if (isTemporary)
        result.buffer.getDefiningOp()->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
      launch(Strided::of(b, result.buffer), nullptr);
      kernel.eraseWithPrologues(product);
      for (Operation *user : llvm::to_vector(result.buffer.getUsers()))
        if (isa<linalg::FillOp>(user))
          user->erase();
      return {kernel.op()};
    }
    std::optional<LoopEmitter> loops;
    if (!epilogue.empty())
      loops.emplace(kernel, planEpilogue(kernel, epilogue, sharedDimensions(), plan.shape.threads),
                    kernel.target.sharedBytes() - tileElements() * bytesOf(result.elementType()));
    launch(isTemporary ? std::nullopt : std::optional(kernel.whole(result.buffer)),
           loops ? &*loops : nullptr);
    return loops ? loops->finish() : Sequels();
  }

private:
  std::unique_ptr<Multiplier> createMultiplier() const {
    if (plan.arithmetic == Arithmetic::Plain)
      return createPlainMultiplier(plan.shape, result.elementType());
    if (plan.usesWarpgroups)
      return createWarpgroupMultiplier(plan.shape, plan.arithmetic);
    return createTensorCoreMultiplier(plan.shape, plan.arithmetic, kernel.target);
  }

  bool needsFewRegisters() const {
    int64_t loads = 0;
    for (const OperandPlan &operand : plan.operands)
      loads += operand.outer.unroll * operand.depth.unroll;
    return plan.arithmetic == Arithmetic::Plain && loads <= mostLoadsOfSmallTile &&
           plan.shape.sumsPerThread() <= mostSumsOfSmallTile;
  }

  int64_t tileElements() const { return plan.shape.rows * plan.resultPitch(); }

  SmallVector<Dimension> sharedDimensions() const {
    SmallVector<Dimension> dimensions = {plan.batch, plan.rows};
    if ((plan.columns.mask() & ~kernel.sharedLoops()).none())
      dimensions.push_back(plan.columns);
    return dimensions;
  }

  /// Whether the stages after the product can run on its tiles.
  bool epilogueFitsTile() const {
    SmallVector<Dimension> shared = sharedDimensions();
    LoopMask loops;
    for (const Dimension &dimension : shared)
      loops |= dimension.mask();
    bool hasWholeRows = shared.size() == 3 || plan.columns.blocks == 1;
    return llvm::all_of(epilogue, [&](const Stage *later) {
      return hasWholeRows && loops == kernel.sharedLoops() &&
             llvm::all_of(later->outputs, [&](const Output &output) {
               return llvm::all_of(shared, [&](const Dimension &dimension) {
                 return !keeps(output, dimension) ||
                        (dimension.mask() & ~output.place.loops).none();
               });
             });
    });
  }

  /// What is left of the kernel starts by adding up the parts.
  Sequels runInParts() {
    SmallVector<Index> sizes = {plan.depth.blocks};
    llvm::append_range(sizes, kernel.whole(result.buffer).sizes);
    Strided parts = Strided::allocate(b, sizes, result.elementType());
    kernel.countsUpTo(sd::product(sizes));
    Strided first = parts;
    first.sizes.erase(first.sizes.begin());
    first.strides.erase(first.strides.begin());
    launch(first, nullptr, parts.strides.front());

    Value view = parts.asMemRef(b);
    unsigned resultLoops = result.axisLoops.size();
    b.setInsertionPoint(product);
    emitSumOfParts(
        b, view, result.buffer,
        AffineMap::getMultiDimMapWithTargets(resultLoops, result.axisLoops, b.getContext()));
    kernel.op().setShared(std::min(kernel.numShared(), resultLoops));
    kernel.eraseWithPrologues(product);
    return {kernel.op()};
  }

  /// Stores the result in `destination`, if any, each part of the sum `partStride` further on.
  void launch(std::optional<Strided> destination, LoopEmitter *loops, Index partStride = 0) {
    SmallVector<Index> blocks = {plan.depth.blocks, plan.batch.blocks, plan.rows.blocks,
                                 plan.columns.blocks};
    ThreadBlock::Options options = kernel.launchOptions;
    // ptxas would fill any registers that are left with operands that it loads far ahead.
    if (needsFewRegisters())
      options.residentBlocks =
          registersPerMultiprocessor / registersOfSmallTile / plan.shape.threads;
    ThreadBlock block(b, sd::product(blocks) * isWanted, plan.shape.threads, options);
    SmallVector<Index> all = digitsOf(block.block(), blocks);
    Index part = all.front();
    ArrayRef<Index> ordinals = ArrayRef(all).drop_front();
    Carried sums = multiply(block, part, ordinals);
    Strided tile = depositResult(block, sums, ordinals);
    if (destination) {
      destination->offset = destination->offset + part * partStride;
      store(block, tile, *destination, ordinals);
    }
    if (loops) {
      loops->place(result.buffer, tile);
      loops->emit(block, ordinals.take_front(loops->getPlan().shared.size()));
    }
  }

  Carried multiply(ThreadBlock &block, Index part, ArrayRef<Index> ordinals) {
    bool isAsynchronous = llvm::any_of(feeders, std::mem_fn(&Feeder::isAsynchronous));
    int64_t slots = 2;
    if (llvm::all_of(feeders, std::mem_fn(&Feeder::isAsynchronous)))
      slots = std::min(mostSlots, kernel.target.sharedBytes() /
                                      (feeders[0].bytesPerSlot() + feeders[1].bytesPerSlot()));
    feeders[0].begin(block, slots, ordinals[0], ordinals[1] * plan.shape.rows);
    feeders[1].begin(block, slots, ordinals[0], ordinals[2] * plan.shape.columns);
    Index start = part * plan.depth.span;
    Index steps = ceilDiv(min(plan.depth.span, plan.depth.extent - start), plan.shape.depth);

    // Fetching goes on past the last tile, which keeps the loop free of branches. It takes that
    // tile again, into a slot that is not read.
    auto feed = [&](Index step, function_ref<void()> meanwhile) {
      Index depth = start + min(step, steps - 1) * plan.shape.depth;
      for (Feeder &feeder : feeders)
        feeder.fetch(depth, step % slots);
      if (isAsynchronous)
        NVVM::CpAsyncCommitGroupOp::create(b);
      meanwhile();
      for (Feeder &feeder : feeders)
        feeder.deposit();
    };
    int64_t ahead = slots - (multiplier->isAsynchronous() ? 2 : 1);
    emitLoop(b, 0, min(steps, 1) * ahead, 1, [&](Index step) { feed(step, [] {}); });
    Carried sums(plan.shape.sumsPerThread(), emitZero(b, result.elementType()));
    emitLoop(b, 0, steps, 1, sums, [&](Index step) {
      if (isAsynchronous)
        NVVM::CpAsyncWaitGroupOp::create(b, ahead - 1);
      multiplier->publishTiles(b);
      // This step's tiles are complete, and nobody still reads the slots that are filled next.
      block.barrier();
      feed(step + ahead, [&] {
        Index slot = step % slots;
        multiplier->multiply(block, feeders[0].tileIn(slot), feeders[1].tileIn(slot), sums);
      });
    });
    multiplier->finish(b);
    if (isAsynchronous)
      NVVM::CpAsyncWaitGroupOp::create(b, 0);
    return sums;
  }

  /// Returns the tile as a view of the whole result.
  Strided depositResult(ThreadBlock &block, ArrayRef<Value> sums, ArrayRef<Index> ordinals) {
    block.reuseSharedMemory();
    Strided tile = kernel.whole(result.buffer);
    tile.flat = block.allocateShared(result.elementType(), tileElements());
    multiplier->distribute(block, sums, [&](Index row, Index column, ArrayRef<Value> elements) {
      storeVector(b, elements, tile.flat, row * plan.resultPitch() + column);
    });
    block.barrier();
    tile.offset = 0;
    tile.strides.assign(tile.sizes.size(), 0);
    layOutAlong(tile, result.axisLoops, plan.rows, ordinals[1] * plan.shape.rows,
                plan.resultPitch());
    layOutAlong(tile, result.axisLoops, plan.columns, ordinals[2] * plan.shape.columns, 1);
    return tile;
  }

  void store(ThreadBlock &block, const Strided &tile, const Strided &destination,
             ArrayRef<Index> ordinals) {
    Dimension rows = plan.rows, columns = plan.columns;
    layOutTile(rows, columns, plan.shape.threads, vectorBytes / bytesOf(result.elementType()));
    Coordinates example = block.locate(plan.batch, ordinals[0]);
    Coordinates across = block.locate(columns, ordinals[2] * columns.span);
    Place from = result.movedTo(tile), to = result.movedTo(destination);
    Carried nothing;
    block.forEachStep(rows, ordinals[1], nothing, [&](Index start) {
      Batch batch(b, stage, {example, block.locate(rows, start), across});
      batch.store(to, batch.load(from), Value());
    });
  }

  Kernel &kernel;
  Emitter &b;
  linalg::ContractOp product;
  const Stage &stage;
  const Place &result;
  ProductPlan plan;
  std::unique_ptr<Multiplier> multiplier;
  std::array<Feeder, 2> feeders;
  SmallVector<const Stage *> epilogue;
  Index isWanted = 1;
};

} // namespace

Sequels scheduleProduct(Kernel &kernel, linalg::ContractOp product) {
  ProductEmitter usual(kernel, product, Guess::Typical);
  if (usual.getPlan().tiles().isStatic() || !usual.isOneLaunch())
    return usual.run();
  ProductEmitter large(kernel, product, Guess::Large);
  auto areaOf = [](const ProductEmitter &emitter) {
    return emitter.getPlan().shape.rows * emitter.getPlan().shape.columns;
  };
  if (areaOf(large) == areaOf(usual) || !large.isOneLaunch())
    return usual.run();
  // Each call picks by its extents. Large tiles win once they keep half the device busy.
  Index isLarge = min(large.getPlan().tiles() / ceilDiv(kernel.target.multiprocessors, 2), 1);
  usual.runIf(Index(1) - isLarge);
  large.runIf(isLarge);
  return {};
}

} // namespace sdfuse::sd::gpu
