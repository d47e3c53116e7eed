#include "lowering/cpu/tile/TiledKernel.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::cpu {

double cyclesPerElement(LinalgOp stage, int64_t vectorBits) {
  // Instructions for each vector. A core finishes about three in a cycle.
  constexpr double access = 3, transcendental = 24, division = 12, instructionsPerCycle = 3;
  double instructions = 0;
  unsigned bits = 32;
  for (OpOperand &operand : stage->getOpOperands()) {
    if (loopsOf(operand).size() == stage.getNumLoops()) {
      instructions += access;
      bits = std::max(bits, getElementTypeOrSelf(operand.get()).getIntOrFloatBitWidth());
    }
  }
  for (Operation &op : stage.getBlock()->without_terminator()) {
    if (isa<arith::DivFOp, math::SqrtOp, ReadOp, AddToOp>(op))
      instructions += division;
    else if (isa<math::MathDialect>(op.getDialect()) && !isa<math::AbsFOp>(op))
      instructions += transcendental;
    else if (!isa<arith::ConstantOp>(op))
      instructions += 1;
  }
  return std::max(instructions, 1.0) / instructionsPerCycle * bits /
         static_cast<double>(vectorBits);
}

bool TiledKernel::isConstant(Value operand) const {
  LinalgOp prologue = prologueOf(operand);
  if (!prologue)
    return constants.contains(operand);
  llvm::SetVector<Value> inputs(llvm::from_range, prologue.getDpsInputs());
  getUsedValuesDefinedAbove(prologue->getRegions(), inputs);
  return llvm::all_of(inputs, [&](Value input) { return constants.contains(input); });
}

Index TiledKernel::cycles(int64_t vectorBits) const {
  constexpr int64_t fixedPoint = 64;
  Index total = 0;
  for (LinalgOp stage : mainStages)
    if (!isa<linalg::ContractOp>(stage))
      total =
          total + product(extentsOf(stage)) *
                      static_cast<int64_t>(cyclesPerElement(stage, vectorBits) * fixedPoint + 1);
  return total / fixedPoint;
}

Index TiledKernel::bytesMoved() const {
  Index bytes = 0;
  for (const auto &[buffer, view] : buffers)
    if (!isTemporary(buffer))
      bytes = bytes + product(view.sizes) * bytesOf(view.elementType());
  return bytes;
}

bool TiledKernel::isWriteOnly(OpOperand &operand) const {
  auto stage = cast<LinalgOp>(operand.getOwner());
  auto isHere = [&](Operation *user) { return user->getParentOp() == kernel; };
  return stage.isDpsInit(&operand) && !isTemporary(operand.get()) &&
         llvm::count_if(operand.get().getUsers(), isHere) == 1 &&
         llvm::all_of(mainStages,
                      [&](LinalgOp other) { return other.getNumLoops() <= stage.getNumLoops(); });
}

void TiledKernel::launch(Index tiles, Index cycles, bool once,
                         function_ref<void(Index, Index)> body) {
  Value count = tiles.value(builder), work = cycles.value(builder);
  auto op = LaunchOp::create(builder, count, work, once || runsOnce, kernel.getOrigin());
  OpBuilder::InsertionGuard guard(builder);
  Type index = builder.getIndexType();
  builder.createBlock(&op.getRegion(), {}, {index, index}, {op.getLoc(), op.getLoc()});
  body(tiles == 1 ? 0 : Index(builder, op.getTile()),
       tiles == 1 ? -1 : Index(builder, op.getPreviousTile()));
  placed.clear();
}

void TiledKernel::splitReductions(const Grid &grid) {
  for (LinalgOp stage : mainStages) {
    for (OpOperand &result : stage.getDpsInitsMutable()) {
      SplitReduction split;
      SmallVector<Index> sizes;
      for (auto [loop, axis] : llvm::enumerate(grid.axes())) {
        if (axis.count != 1 && !llvm::is_contained(loopsOf(result), loop)) {
          split.splitLoops.push_back(loop);
          sizes.push_back(axis.count);
        }
      }
      if (split.splitLoops.empty())
        continue;
      const Strided &total = whole(result.get());
      sizes = {product(sizes)};
      llvm::append_range(sizes, total.sizes);
      split.partials = Strided::allocate(builder, sizes, total.elementType());
      splits[result.get()] = split;
    }
  }
}

static SmallVector<Range> rangesOf(OpOperand &operand, ArrayRef<Range> loops) {
  return llvm::map_to_vector(loopsOf(operand), [&](unsigned loop) { return loops[loop]; });
}

Strided TiledKernel::partOf(OpOperand &operand, ArrayRef<Range> loops) const {
  auto found = placed.find(operand.get());
  return found != placed.end() ? found->second
                               : whole(operand.get()).slice(rangesOf(operand, loops));
}

void TiledKernel::placeTemporary(OpOperand &operand, const Grid &grid, ArrayRef<Range> loops) {
  // The scratch is sized before the launch, so its size must be computed there.
  OpBuilder::InsertPoint here = builder.saveInsertionPoint();
  builder.setInsertionPoint(here.getBlock()->getParentOp());
  SmallVector<Index> capacities;
  for (unsigned loop : loopsOf(operand)) {
    if (loop >= shared)
      capacities.push_back(loops[loop].size);
    else if (const Grid::Axis &axis = grid.axes()[loop]; capacities.empty())
      capacities.push_back(min(axis.extent, axis.tileSize));
    else // An inner axis keeps a static size, for the sake of static strides.
      capacities.push_back(axis.capacity());
  }
  Strided view = Strided::allocate(builder, capacities, getElementTypeOrSelf(operand.get()));
  view.flat.getDefiningOp()->moveBefore(here.getBlock(), here.getPoint());
  builder.restoreInsertionPoint(here);
  for (auto [size, range] : llvm::zip_equal(view.sizes, rangesOf(operand, loops)))
    size = range.size;
  place(operand.get(), view);
}

void TiledKernel::placePartial(OpOperand &operand, const Grid &grid, const Grid::Tile &tile,
                               ArrayRef<Range> loops) {
  if (!splits.contains(operand.get()))
    return;
  const SplitReduction &split = splits[operand.get()];
  Index position = 0;
  for (unsigned loop : split.splitLoops)
    position = position * grid.axes()[loop].count + tile.ordinals[loop];
  SmallVector<Range> ranges = {{position, 1}};
  llvm::append_range(ranges, rangesOf(operand, loops));
  Strided view = split.partials.slice(ranges);
  view.sizes.erase(view.sizes.begin());
  view.strides.erase(view.strides.begin());
  place(operand.get(), view);
}

void TiledKernel::emitOnTile(LinalgOp stage, const Grid &grid, const Grid::Tile &tile) {
  SmallVector<Range> loops = tile.ranges;
  for (Index extent : ownExtentsOf(stage))
    loops.push_back({0, extent});
  for (OpOperand &operand : stage->getOpOperands()) {
    Value buffer = operand.get();
    if (!isBuffer(buffer) || placed.contains(buffer))
      continue;
    if (isTemporary(buffer))
      placeTemporary(operand, grid, loops);
    else
      placePartial(operand, grid, tile, loops);
    if (stage.isDpsInit(&operand) && isReduction(buffer))
      emitFill(identities[buffer], partOf(operand, loops));
  }
  emitOnRanges(stage, loops);
}

void TiledKernel::emitOnRanges(LinalgOp stage, ArrayRef<Range> loops) {
  auto operands = llvm::map_to_vector(stage->getOpOperands(), [&](OpOperand &operand) {
    if (!isBuffer(operand.get()))
      return operand.get();
    Value view = partOf(operand, loops).asMemRef(builder);
    if (streamedAmong && isWriteOnly(operand))
      view = StreamOp::create(builder, view.getType(), view, streamedAmong->value(builder));
    if (fetched.contains(&operand))
      view = FetchNextOp::create(builder, view.getType(), view);
    return view;
  });
  Operation *tiled = builder.clone(*stage);
  tiled->setOperands(operands);
  OpBuilder::InsertionGuard guard(builder);
  for (auto index : llvm::to_vector(tiled->getRegion(0).getOps<linalg::IndexOp>())) {
    builder.setInsertionPointAfter(index);
    Value shifted =
        (Index(builder, index.getResult()) + loops[index.getDim()].offset).value(builder);
    if (shifted != index)
      index.getResult().replaceAllUsesExcept(shifted, shifted.getDefiningOp());
  }
}

void TiledKernel::emitFill(Value scalar, const Strided &view) {
  linalg::FillOp::create(builder, scalar, view.asMemRef(builder));
}

void TiledKernel::emitCopy(const Strided &from, const Strided &to) {
  Value source = from.asMemRef(builder);
  linalg::CopyOp::create(builder, source, to.asMemRef(builder));
}

SmallVector<KernelOp> TiledKernel::finish() {
  SmallVector<KernelOp> combiners;
  for (auto &[result, split] : splits)
    combiners.push_back(combinePartials({{result, split.partials}}));
  kernel.erase();
  return combiners;
}

} // namespace sdfuse::sd::cpu
