#include "lowering/cpu/tile/ProductOperands.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::cpu {

ProductOperands::ProductOperands(TiledKernel &kernel, linalg::ContractOp product, Emitter &builder,
                                 const CpuTarget &target)
    : kernel(kernel), builder(builder), plan(kernel, product, builder, target),
      element(getElementTypeOrSelf(plan.c->get())),
      zero(arith::ConstantOp::create(builder, builder.getZeroAttr(element))),
      sumGrid(gridOver(blockedLoops())), columnGrid(gridOver(plan.n)),
      paddedColumns(llvm::alignTo(plan.capacity(plan.n), plan.panel)) {}

ArrayRef<unsigned> ProductOperands::blockedLoops() const {
  return plan.tilesSum ? ArrayRef<unsigned>() : ArrayRef(plan.k);
}

Grid ProductOperands::gridOver(ArrayRef<unsigned> group) const {
  return {llvm::map_to_vector(group, [&](unsigned loop) { return plan.extents[loop]; }),
          llvm::map_to_vector(group, [&](unsigned loop) { return plan.tileSizes[loop]; })};
}

void ProductOperands::enter(ArrayRef<unsigned> group, const Grid::Tile &tile) {
  for (auto [loop, range] : llvm::zip_equal(group, tile.ranges))
    loops[loop] = range;
}

int64_t ProductOperands::weightIn(ArrayRef<unsigned> group, unsigned loop) const {
  return plan.capacity(group.drop_until([&](unsigned each) { return each == loop; }).drop_front());
}

Index ProductOperands::mergedSize(ArrayRef<unsigned> group) const {
  SmallVector<unsigned> spanned = plan.spanned(group);
  if (spanned.size() == 1)
    return loops[spanned[0]].size;
  Index size = 1;
  for (unsigned loop : spanned)
    size = size + (loops[loop].size - 1) * weightIn(group, loop);
  return size;
}

Strided ProductOperands::unmerge(const Matrix &matrix, OpOperand &operand, ArrayRef<unsigned> rows,
                                 ArrayRef<unsigned> columns) const {
  Strided view{matrix.flat, matrix.offset};
  for (unsigned loop : loopsOf(operand)) {
    view.sizes.push_back(loops[loop].size);
    view.strides.push_back(llvm::is_contained(rows, loop) ? matrix.rowStride * weightIn(rows, loop)
                           : llvm::is_contained(columns, loop)
                               ? matrix.columnStride * weightIn(columns, loop)
                               : 1);
  }
  return view;
}

Matrix ProductOperands::inPlace(OpOperand &operand, ArrayRef<unsigned> rows,
                                ArrayRef<unsigned> columns) const {
  Strided part = kernel.partOf(operand, loops);
  auto strideAlong = [&](ArrayRef<unsigned> group) -> Index {
    for (auto [loop, stride] : llvm::zip_equal(loopsOf(operand), part.strides))
      if (llvm::is_contained(plan.spanned(group), loop))
        return stride;
    return 1;
  };
  return {part.flat, part.offset, strideAlong(rows), strideAlong(columns),
          strideAlong(columns) * plan.panel};
}

void ProductOperands::pack(OpOperand &operand, const Strided &destination) {
  LinalgOp prologue = kernel.prologueOf(operand.get());
  if (!prologue)
    return kernel.emitCopy(kernel.partOf(operand, loops), destination);
  kernel.place(operand.get(), destination);
  kernel.emitOnRanges(
      prologue, llvm::map_to_vector(loopsOf(operand), [&](unsigned loop) { return loops[loop]; }));
}

int64_t ProductOperands::skewed(int64_t elements) const {
  int64_t line = lineBytes / bytesOf(element);
  return elements % (4 * line) == 0 ? elements + line : elements;
}

Matrix ProductOperands::allocateA() {
  int64_t rows = plan.capacity(plan.m), depth = plan.capacity(plan.k);
  if (plan.packsRowsOfA)
    return {Strided::allocate(builder, {rows, skewed(depth)}, element).flat, 0, skewed(depth), 1};
  return {Strided::allocate(builder, {depth, skewed(rows)}, element).flat, 0, 1, skewed(rows)};
}

Matrix ProductOperands::packA(Matrix packed) {
  SmallVector<unsigned> spanned = plan.spanned(plan.m);
  if (plan.aRunsAlongSum || spanned.size() != 1 || !plan.isStatic(spanned)) {
    pack(*plan.a, unmerge(packed, *plan.a, plan.m, plan.k));
    return packed;
  }
  // The last tile also packs some rows before its own, so that no vector needs a mask.
  Range &rows = loops[spanned.front()], own = rows;
  int64_t most = plan.capacity(spanned);
  Index spare = most - own.size;
  rows = {own.offset - spare, most};
  pack(*plan.a, unmerge(packed, *plan.a, plan.m, plan.k));
  rows = own;
  packed.offset = packed.offset + spare * packed.rowStride;
  return packed;
}

bool ProductOperands::hasPanels() const {
  return !plan.takesDots && plan.spanned(plan.n).size() <= 1;
}

int64_t ProductOperands::packedSize() const {
  if (plan.takesDots)
    return paddedColumns * skewed(plan.capacity(plan.k));
  return plan.capacity(plan.k) * (hasPanels() ? paddedColumns : skewed(paddedColumns));
}

Matrix ProductOperands::packedB(Value flat, Index block) const {
  int64_t depth = plan.capacity(plan.k);
  if (plan.takesDots)
    return {flat, block * packedSize(), 1, skewed(depth), skewed(depth) * plan.panel};
  if (hasPanels())
    return {flat, block * packedSize(), plan.panel, 1, depth * plan.panel};
  return {flat, block * packedSize(), skewed(paddedColumns), 1, plan.panel};
}

void ProductOperands::clear(const Matrix &packed) {
  kernel.emitFill(zero, {packed.flat, packed.offset, {packedSize()}, {1}});
}

void ProductOperands::packB(const Matrix &packed) {
  auto packInto = [&](Matrix part) { pack(*plan.b, unmerge(part, *plan.b, plan.k, plan.n)); };
  if (!hasPanels() || plan.spanned(plan.n).empty())
    return packInto(packed);
  unsigned loop = plan.spanned(plan.n).front();
  Range all = loops[loop];
  auto packPanel = [&](Index panel, Index columns) {
    loops[loop] = {all.offset + panel * plan.panel, columns};
    Matrix part = packed;
    part.offset = part.offset + panel * part.panelStride;
    packInto(part);
  };
  Index wholePanels = all.size / plan.panel, rest = all.size % plan.panel;
  emitLoop(builder, 0, wholePanels, 1, [&](Index panel) { packPanel(panel, plan.panel); });
  // Only the last tile has a partial panel, so its width is known if the extent is.
  Index last = plan.extents[loop].isStatic() ? plan.extents[loop] % plan.panel : rest;
  if (last != 0)
    emitIf(builder, rest.isStatic() ? Value() : isLess(builder, 0, rest),
           [&] { packPanel(wholePanels, last); });
  loops[loop] = all;
}

void ProductOperands::prepackB() {
  Index blocks = columnGrid.count() * sumGrid.count();
  prepacked = Strided::allocate(builder, {blocks, packedSize()}, element).flat;
  if (plan.skipsPadding)
    timesZero = Strided::allocate(builder, blocks, element).flat;
  kernel.launch(blocks, blocks * packedSize(), /*once=*/true, [&](Index block, Index) {
    loops.resize(plan.extents.size());
    enter(plan.n, columnGrid.tile(block / sumGrid.count()));
    enter(plan.k, sumGrid.tile(block % sumGrid.count()));
    Matrix packed = packedB(prepacked, block);
    if (plan.padsColumns() || plan.skipsPadding)
      clear(packed);
    packB(packed);
    if (plan.skipsPadding)
      multiplyByZero(packed, block);
  });
}

void ProductOperands::multiplyByZero(const Matrix &packed, Index block) {
  Strided all{packed.flat, packed.offset, {packedSize()}, {1}}, total{timesZero, block};
  kernel.emitFill(zero, total);
  Value input = all.asMemRef(builder), output = total.asMemRef(builder);
  AffineMap each = builder.getDimIdentityMap();
  linalg::GenericOp::create(builder, input, output, ArrayRef{each, each.dropResult(0)},
                            utils::IteratorType::reduction,
                            [&](OpBuilder &body, Location location, ValueRange elements) {
                              Value term = arith::MulFOp::create(body, location, elements[0], zero);
                              Value sum = arith::AddFOp::create(body, location, elements[1], term);
                              linalg::YieldOp::create(body, location, sum);
                            });
}

Value ProductOperands::isFinite(Index block) {
  Value total = memref::LoadOp::create(builder, timesZero, block.value(builder));
  return arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, total, zero);
}

} // namespace sdfuse::sd::cpu
