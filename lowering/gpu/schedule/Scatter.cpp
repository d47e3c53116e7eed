// Additions at positions that come from data, such as the gradient of an embedding.
//
// Atomics would add in a different order in each run. Instead each row of the result belongs to one
// warp. Every warp reads all the indices, 32 at a time, and adds the updates of its own rows in
// order. A small result has few rows to share out, so there the list of updates is cut into parts
// too, each with its own copy of the result.

#include "lowering/backend/Arithmetic.h"
#include "lowering/gpu/schedule/Batch.h"
#include "lowering/gpu/schedule/Kernel.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace sdfuse::sd::gpu {
namespace {

constexpr int64_t warpsPerBlock = 4, warpsPerMultiprocessor = 16;
/// A list this short is not worth searching.
constexpr int64_t longestDirectList = 8;
/// A part of the list has at least this many steps of a warp, and this many updates for each row.
constexpr int64_t stepsPerPart = 2, updatesPerRow = 4;
constexpr int64_t indicesPerLane = 4;

class ScatterEmitter {
public:
  ScatterEmitter(Kernel &kernel, AddToOp addition)
      : kernel(kernel), b(kernel.builder), stage(kernel.analysisOf(kernel.stages().front())),
        addition(addition), result(stage.outputs.front().place),
        whole(Strided::of(b, addition.getBuffer())),
        list(dimensionOf(stage, stage.reductionLoops)) {
    LoopMask rowLoops;
    for (auto [index, size] : llvm::zip_equal(addition.getIndices(), whole.sizes)) {
      if ((stage.dependenceOf(index) & stage.reductionLoops).none())
        continue;
      rowAxes.push_back({index, size});
      rows = rows * size;
      rowLoops |= stage.dependenceOf(index);
    }
    batch = dimensionOf(stage, rowLoops & ~stage.reductionLoops);
    columns = dimensionOf(stage, ~rowLoops & ~stage.reductionLoops);
  }

  Sequels run() {
    bool hasManyLists = batch.typical() >= kernel.target.multiprocessors * usualThreads;
    if (list.extent.valueOr(INT64_MAX) <= longestDirectList || hasManyLists) {
      addDirectly();
      return {};
    }
    plan();
    if (list.blocks == 1) {
      addByOwner(result);
      return {};
    }
    return addInParts();
  }

private:
  void add(const Place &place, ArrayRef<Coordinates> coordinates) {
    Batch updates(b, stage, coordinates);
    updates.store(place, updates.valuesOf(addition.getValue(), place.loops), Value(),
                  [&](Value old, Value update) { return emitAdd(b, old, update); });
  }

  /// Each thread goes through the whole list, for one point of the parallel loops.
  void addDirectly() {
    Dimension points = dimensionOf(stage, ~stage.reductionLoops);
    points.threads = usualThreads;
    points.giveEachBlock(points.step());
    ThreadBlock block(b, points.blocks, usualThreads, kernel.launchOptions);
    Coordinates mine = block.locate(points, block.block() * points.span);
    emitIf(b, mine.vectors.front().isInside, [&] {
      emitLoop(b, 0, list.extent, 1,
               [&](Index position) { add(result, {mine, block.locate(list, position)}); });
    });
  }

  void plan() {
    batch.giveEachBlock(1);
    columns.threads = warpSize;
    columns.vector = result.widthAlong(columns, floorToPowerOfTwo(columns.typical() / warpSize));
    columns.giveEachBlock(columns.step());
    int64_t warps = kernel.target.multiprocessors * warpsPerMultiprocessor / batch.typical() /
                    llvm::divideCeilSigned(columns.typical(), columns.step());
    owners = std::max(warpsPerBlock, std::min(floorToPowerOfTwo(warps),
                                              ceilToPowerOfTwo(rows.valueOr(INT32_MAX))));
    single = list;
    list.threads = warpSize;
    list.unroll = std::min(indicesPerLane, list.vectorsPerThread());
    int64_t fewestSteps = std::max(stepsPerPart, rows.valueOr(0) * updatesPerRow / list.step());
    if (!rows.isStatic() || warps < 2 * owners ||
        list.extent.valueOr(INT64_MAX) < 2 * fewestSteps * list.step())
      list.giveOneBlockAll();
    else
      list.divideAmong(warps / owners, fewestSteps);
  }

  /// Equal for the updates of one row.
  Value ownerOf(Batch &indices, Batch::Point point) {
    Type word = b.getI32Type();
    auto asWord = [&](Value index) -> Value { return arith::IndexCastOp::create(b, word, index); };
    Value row = emitZero(b, word);
    for (auto [index, size] : rowAxes)
      row = emitAdd(b, arith::MulIOp::create(b, row, asWord(size.value(b))),
                    asWord(indices.at(index, point)));
    return arith::AndIOp::create(b, row, emitInteger(b, owners - 1, 32));
  }

  /// Calls `body` with each lane where `condition` holds, the lowest first, in all lanes.
  void forEachLaneWhere(Value condition, function_ref<void(Index)> body) {
    Type word = b.getI32Type();
    Value lanes = NVVM::VoteSyncOp::create(b, word, emitInteger(b, -1, 32), condition,
                                           NVVM::VoteSyncKind::ballot);
    scf::WhileOp::create(
        b, word, lanes,
        [&](OpBuilder &, Location, ValueRange left) {
          Value any =
              arith::CmpIOp::create(b, arith::CmpIPredicate::ne, left[0], emitZero(b, word));
          scf::ConditionOp::create(b, any, left);
        },
        [&](OpBuilder &, Location, ValueRange left) {
          Value lane = math::CountTrailingZerosOp::create(b, left[0]);
          body(Index(b, arith::IndexCastOp::create(b, b.getIndexType(), lane).getResult()));
          Value below = emitAdd(b, left[0], emitInteger(b, -1, 32));
          scf::YieldOp::create(b, arith::AndIOp::create(b, left[0], below).getResult());
        });
  }

  /// Each part of the list adds `partStride` further into `place`.
  void addByOwner(Place place, Index partStride = 0) {
    SmallVector<Index> blocks = {batch.blocks, list.blocks, columns.blocks, owners / warpsPerBlock};
    ThreadBlock block(b, product(blocks), warpsPerBlock * warpSize, kernel.launchOptions);
    SmallVector<Index> ordinals = digitsOf(block.block(), blocks);
    place.offset = place.offset + ordinals[1] * partStride;
    Coordinates example = block.locate(batch, ordinals[0]);
    Coordinates mine = block.locate(columns, ordinals[2] * columns.span);
    Index warp = ordinals[3] * warpsPerBlock + block.thread() / warpSize;
    Value owner = arith::IndexCastOp::create(b, b.getI32Type(), warp.value(b));

    Carried nothing;
    block.forEachStep(list, ordinals[1], nothing, [&](Index start) {
      Batch indices(b, stage, {example, block.locate(list, start)});
      auto matches = llvm::map_to_vector(indices.pointsOf(list.mask()), [&](Batch::Point point) {
        Value isMine =
            arith::CmpIOp::create(b, arith::CmpIPredicate::eq, ownerOf(indices, point), owner);
        return emitAnd(b, isMine, indices.isInside(point, list.mask()));
      });
      for (auto [run, isMatch] : llvm::enumerate(matches)) {
        Index first = start + static_cast<int64_t>(run) * warpSize;
        forEachLaneWhere(isMatch, [&](Index lane) {
          emitIf(b, mine.vectors.front().isInside,
                 [&] { add(place, {example, block.locate(single, first + lane), mine}); });
        });
      }
    });
  }

  /// Returns the kernels that clear the copies beforehand, and sum them afterwards.
  Sequels addInParts() {
    Index size = product(whole.sizes);
    Strided copies = Strided::allocate(b, {list.blocks, size}, whole.elementType());
    kernel.countsUpTo(list.blocks * size);
    Value zero = emitZero(b, whole.elementType());
    int64_t origin = kernel.launchOptions.origin;
    KernelOp clear = createKernel(b, origin, [&] { linalg::FillOp::create(b, zero, copies.flat); });
    Place place = result;
    place.flat = copies.flat;
    addByOwner(place, size);
    Value total = Strided{whole.flat, 0, {size}, {1}}.asMemRef(b), parts = copies.asMemRef(b);
    return {clear, createKernel(b, origin, [&] {
              linalg::FillOp::create(b, zero, total);
              emitSumOfParts(b, parts, total, b.getDimIdentityMap());
            })};
  }

  Kernel &kernel;
  Emitter &b;
  const Stage &stage;
  AddToOp addition;
  const Place &result;
  Strided whole;
  /// The axes of the result that change along the list: their indices and sizes.
  SmallVector<std::pair<Value, Index>> rowAxes;
  Index rows = 1;
  /// The updates that may collide, as a warp searches them and as it takes one.
  Dimension list, single;
  /// The parallel loops that decide a row, and those that do not.
  Dimension batch, columns;
  /// How many warps share the rows: a power of two.
  int64_t owners = 1;
};

} // namespace

Sequels scheduleScatter(Kernel &kernel, AddToOp addition) {
  return ScatterEmitter(kernel, addition).run();
}

} // namespace sdfuse::sd::gpu
