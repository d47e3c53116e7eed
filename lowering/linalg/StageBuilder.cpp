#include "lowering/linalg/StageBuilder.h"

#include "dialect/Structure.h"
#include "lowering/primitives/Scalars.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd {

Shape KernelContext::shapeAlong(ArrayRef<int64_t> loops) const {
  return llvm::map_to_vector<4>(loops, [&](int64_t loop) { return nest.extents[loop]; });
}

LoopList KernelContext::ordered(LoopSet loops) const {
  LoopList order = toList(loops & nest.shared);
  llvm::append_range(order, toList(loops & ~nest.shared));
  return order;
}

StageOperand KernelContext::temporary(ArrayRef<int64_t> loops, Type dtype) {
  OpBuilder::InsertionGuard guard(outside);
  outside.restoreInsertionPoint(inside.saveInsertionPoint());
  return {storage.emptyTensor(shapeAlong(loops), dtype), LoopList(loops)};
}

StageOperand KernelContext::operandFor(const Access &access) {
  if (auto found = finished.find(access.tensor); found != finished.end())
    return found->second;
  LoopList loops = access.longLoops();
  return {storage.tensor(access.tensor, shapeAlong(loops)), loops};
}

AffineMap indexingMap(ArrayRef<int64_t> stageLoops, const StageOperand &operand) {
  auto dims = llvm::map_to_vector(operand.loops, [&](int64_t loop) -> unsigned {
    return llvm::find(stageLoops, loop) - stageLoops.begin();
  });
  return AffineMap::getMultiDimMapWithTargets(stageLoops.size(), dims, operand.tensor.getContext());
}

StageBuilder::StageBuilder(KernelContext &kernel, LoopList loops)
    : kernel(kernel), loops(std::move(loops)), builder(kernel.inside) {
  builder.setInsertionPointToEnd(body.get());
}

Value StageBuilder::input(const StageOperand &operand) {
  inputs.push_back(operand);
  return body->addArgument(getElementTypeOrSelf(operand.tensor), builder.getLoc());
}

Value StageBuilder::loopIndex(int64_t loop) {
  if (loop == noLoop)
    return arith::ConstantIndexOp::create(builder, 0);
  return linalg::IndexOp::create(builder, llvm::find(loops, loop) - loops.begin());
}

Value StageBuilder::storedConstant(TypedAttr value) {
  return arith::ConstantOp::create(builder, storageAttr(value));
}

Value StageBuilder::read(const Member &member, OpOperand &operand) {
  Access access = member.read(operand);
  Type dtype = getElementTypeOrSelf(access.tensor);
  Operation *source = access.tensor.getDefiningOp();
  if (isa<IotaOp>(source))
    return arith::IndexCastOp::create(builder, dtype, loopIndex(access.loops[0]));
  if (auto extent = dyn_cast<ExtentOp>(source))
    return arith::IndexCastOp::create(builder, dtype,
                                      kernel.storage.index(Extent(extent.getMap().getResult(0))));
  if (isFree(source))
    return fromStorage(builder, storedConstant(getSplatValue(access.tensor)), dtype);

  const Member *producer = kernel.nest.producerOf(access.tensor);
  if (producer && !kernel.finished.contains(access.tensor))
    return compute(*producer);
  Value &scalar = loaded[{access.tensor, indexingMap(loops, {access.tensor, access.longLoops()})}];
  if (!scalar)
    scalar = fromStorage(builder, input(kernel.operandFor(access)), dtype);
  return scalar;
}

StageBuilder::Position StageBuilder::locate(const Member &member, AffineMap map,
                                            ArrayRef<Extent> shape) {
  Shape extents = loopShape(member.op);
  Position position;
  for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
    LinearForm form = *asLinearForm(expr, map.getNumDims());
    Value index = kernel.storage.index(form.offset);
    Extent lowest = form.offset, highest = form.offset;
    bool dependsOnData = false;
    for (auto [dim, coefficient] : llvm::enumerate(form.coefficients)) {
      if (coefficient == 0)
        continue;
      Value term;
      if (dim < extents.size()) {
        term = loopIndex(member.loops[dim]);
        Extent &bound = coefficient > 0 ? highest : lowest;
        bound = bound + (extents[dim] - 1) * coefficient;
      } else {
        Value stored = read(member, member.op->getOpOperand(1 + dim - extents.size()));
        term = arith::IndexCastOp::create(builder, builder.getIndexType(), stored);
        dependsOnData = true;
      }
      term = builder.createOrFold<arith::MulIOp>(term, kernel.storage.index(coefficient));
      index = builder.createOrFold<arith::AddIOp>(term, index);
    }
    position.indices.push_back(index);
    if (dependsOnData || lowest.sizeOr(-1) < 0 || (shape[axis] - highest).sizeOr(0) <= 0)
      position.checked.push_back(static_cast<int64_t>(axis));
  }
  return position;
}

Value StageBuilder::emitLoad(const Member &member) {
  auto load = cast<LoadOp>(member.op);
  // Each consumer got its own copy of the load, and some of them have met again.
  for (const Member &twin : kernel.nest.members)
    if (computed.contains(twin.op) && twin.loops == member.loops && load.getIndices().empty() &&
        OperationEquivalence::isEquivalentTo(twin.op, load, OperationEquivalence::exactValueMatch,
                                             nullptr, OperationEquivalence::IgnoreLocations))
      return computed.lookup(twin.op);
  Type dtype = load.getType().getElementType();
  Shape shape = shapeOf(load.getSource());
  Position position = locate(member, load.getPosition(), shape);
  Value stored =
      ReadOp::create(builder, storageType(dtype), kernel.storage.buffer(load.getSource(), shape),
                     position.indices, position.checked, storedConstant(load.getOutside()));
  return fromStorage(builder, stored, dtype);
}

Value StageBuilder::emitMap(const Member &member) {
  auto map = cast<MapOp>(member.op);
  auto operands = llvm::map_to_vector(map->getOpOperands(),
                                      [&](OpOperand &operand) { return read(member, operand); });
  return emitFn(builder, map, operands);
}

Value StageBuilder::compute(const Member &member) {
  if (Value known = computed.lookup(member.op))
    return known;
  Value scalar = isa<LoadOp>(member.op) ? emitLoad(member) : emitMap(member);
  return computed[member.op] = scalar;
}

void StageBuilder::store(Value scalar, const StageOperand &destination) {
  outputs.push_back({destination, toStorage(builder, scalar), {}});
}

void StageBuilder::accumulate(const Member &member, const StageOperand &destination) {
  auto reduce = cast<ReduceOp>(member.op);
  Value term = read(member, reduce.getInputMutable());
  Type total = reduce.getType().getElementType();
  // The flag lets a back end add short runs of terms before it widens them.
  if (total != reduce.getInput().getType().getElementType())
    term = arith::ExtFOp::create(
        builder, total, term,
        arith::FastMathFlagsAttr::get(builder.getContext(), arith::FastMathFlags::reassoc));
  outputs.push_back({destination, toStorage(builder, term), reduce});
  reducedLoops |= member.reduced;
}

void StageBuilder::addInMemory(const Member &member, Value buffer) {
  reducedLoops |= member.reduced;
  Value term = toStorage(builder, read(member, member.op->getOpOperand(0)));
  if (auto spread = dyn_cast<SpreadOp>(member.op)) {
    Position position = locate(member, spread.getPosition(), shapeOf(spread.getType()));
    AddToOp::create(builder, buffer, position.indices, position.checked, term);
    return;
  }
  auto scan = cast<ScanOp>(member.op);
  auto here = llvm::map_to_vector(member.loops, [&](int64_t loop) { return loopIndex(loop); });
  SmallVector<Value> before = here;
  int64_t axis = scan.getAxisAttr().getInt();
  before[axis] = arith::AddIOp::create(builder, here[axis], kernel.storage.index(-1));
  Type dtype = scan.getType().getElementType();
  Value total = ReadOp::create(builder, term.getType(), buffer, before, ArrayRef(axis),
                               storedConstant(scalarAttr(dtype, 0)));
  AddToOp::create(builder, buffer, here, ArrayRef<int64_t>(),
                  emitCombine(builder, Combiner::sum, total, term, dtype));
}

ValueRange StageBuilder::finish() {
  // Linalg takes each loop's extent from an operand, so a loop that only counts needs an unread
  // one.
  LoopSet bounded;
  for (const StageOperand &operand : inputs)
    bounded |= toSet(operand.loops);
  for (const Output &output : outputs)
    bounded |= toSet(output.destination.loops);
  for (int64_t loop : loops)
    if (!bounded[loop])
      input(kernel.temporary(loop, builder.getI8Type()));

  SmallVector<Value> ins, outs, yielded;
  SmallVector<AffineMap> maps;
  for (const StageOperand &operand : inputs) {
    ins.push_back(operand.tensor);
    maps.push_back(indexingMap(loops, operand));
  }
  for (auto &[destination, scalar, reduction] : outputs) {
    outs.push_back(destination.tensor);
    maps.push_back(indexingMap(loops, destination));
    Value old = body->addArgument(scalar.getType(), builder.getLoc());
    yielded.push_back(reduction ? emitCombine(builder, reduction.getCombiner(), old, scalar,
                                              reduction.getType().getElementType())
                                : scalar);
  }
  linalg::YieldOp::create(builder, yielded);

  auto iterators = llvm::map_to_vector(loops, [&](int64_t loop) {
    return reducedLoops[loop] ? utils::IteratorType::reduction : utils::IteratorType::parallel;
  });
  auto generic = linalg::GenericOp::create(kernel.inside, ValueRange(outs).getTypes(), ins, outs,
                                           maps, iterators);
  generic.getRegion().push_back(body.release());
  return generic.getResults();
}

} // namespace sdfuse::sd
