// The primitives' verifiers and accessors.

#include "dialect/Primitives.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

static ParseResult parseScalarIndexType(OpAsmParser &parser, Type &type) {
  type = RankedTensorType::get({}, parser.getBuilder().getI64Type());
  return success();
}

static void printScalarIndexType(OpAsmPrinter &, Operation *, Type) {}

#define GET_OP_CLASSES
#include "dialect/Primitives.cpp.inc"

namespace sdfuse::sd {

void SDDialect::addPrimitives() {
  addOperations<
#define GET_OP_LIST
#include "dialect/Primitives.cpp.inc"
      >();
}

Shape dropAxes(ArrayRef<Extent> shape, ArrayRef<int64_t> axes) {
  Shape kept;
  for (int64_t axis : otherAxes(std::ssize(shape), axes))
    kept.push_back(shape[axis]);
  return kept;
}

SmallVector<int64_t> otherAxes(int64_t rank, ArrayRef<int64_t> axes) {
  return llvm::to_vector(llvm::make_filter_range(
      llvm::seq(rank), [&](int64_t axis) { return !llvm::is_contained(axes, axis); }));
}

static LogicalResult verifyShape(Operation *op, const Twine &what, Value value,
                                 ArrayRef<Extent> expected) {
  if (ArrayRef<Extent>(shapeOf(value)) == expected)
    return success();
  return op->emitOpError() << what << " has type " << value.getType() << ", expected "
                           << tensorType(expected, getElementTypeOrSelf(value));
}

static LogicalResult verifyAxis(Operation *op, int64_t axis, int64_t rank) {
  if (axis >= 0 && axis < rank)
    return success();
  return op->emitOpError() << "axis " << axis << " is out of range for rank " << rank;
}

LogicalResult ExtentOp::verify() {
  if (getMap().getNumDims() != 0 || getMap().getNumResults() != 1)
    return emitOpError("needs a map with no dimensions and one result");
  return success();
}

static bool accepts(Fn fn, Type element) {
  if (fn == Fn::convert || fn == Fn::select || isComparison(fn))
    return true;
  if (isTranscendental(fn) || (fn >= Fn::floor && fn <= Fn::sqrt))
    return isa<FloatType>(element);
  if (fn >= Fn::bit_and && fn <= Fn::shift_right)
    return isa<IntegerType>(element);
  return fn == Fn::max || fn == Fn::min || !element.isInteger(1);
}

LogicalResult MapOp::verify() {
  Fn fn = getFn();
  StringRef name = stringifyFn(fn);
  if (getInputs().size() != arity(fn))
    return emitOpError() << name << " takes " << arity(fn) << " operands, not "
                         << getInputs().size();

  Type boolean = IntegerType::get(getContext(), 1);
  Type element = getElementTypeOrSelf(getInputs().back());
  if (!accepts(fn, element))
    return emitOpError() << name << " is not defined on " << element;
  for (auto [index, input] : llvm::enumerate(getInputs())) {
    Type expected =
        tensorType(shapeOf(getType()), fn == Fn::select && index == 0 ? boolean : element);
    if (input.getType() != expected)
      return emitOpError() << "operand " << index << " has type " << input.getType()
                           << ", expected " << expected;
  }
  Type produced = isComparison(fn) ? boolean : element;
  if (fn != Fn::convert && getType().getElementType() != produced)
    return emitOpError() << name << " gives " << produced << ", not " << getType().getElementType();
  return success();
}

LogicalResult ReduceOp::verify() {
  RankedTensorType input = getInput().getType();
  for (auto [index, axis] : llvm::enumerate(getAxes())) {
    if (failed(verifyAxis(*this, axis, input.getRank())))
      return failure();
    if (index > 0 && axis <= getAxes()[index - 1])
      return emitOpError("axes must increase");
  }
  Type from = input.getElementType(), to = getType().getElementType();
  bool widens = getCombiner() == Combiner::sum && from.isF32() && to.isF64();
  if (from != to && !widens)
    return emitOpError() << "cannot reduce " << from << " to " << to;
  return verifyShape(*this, "the result", getResult(), dropAxes(shapeOf(input), getAxes()));
}

LogicalResult ScanOp::verify() {
  return verifyAxis(*this, getAxisAttr().getInt(), getType().getRank());
}

Shape ContractOp::getLoopShape() {
  Shape loops = shapeOf(getType());
  for (auto [loop, extent] : llvm::zip(getLhsLoops(), shapeOf(getLhs()))) {
    if (loop < getType().getRank())
      continue;
    loops.resize(std::max<size_t>(loops.size(), loop + 1));
    loops[loop] = extent;
  }
  return loops;
}

LogicalResult ContractOp::verify() {
  int64_t rank = getType().getRank();
  int64_t numLoops =
      rank + llvm::count_if(getLhsLoops(), [&](int64_t loop) { return loop >= rank; });
  for (ArrayRef<int64_t> loops : {getLhsLoops(), getRhsLoops()})
    if (std::ssize(otherAxes(numLoops, loops)) + std::ssize(loops) != numLoops)
      return emitOpError() << "an operand's loops must be distinct and below " << numLoops;
  for (int64_t loop : llvm::seq(numLoops)) {
    bool inLhs = llvm::is_contained(getLhsLoops(), loop);
    bool inRhs = llvm::is_contained(getRhsLoops(), loop);
    if (loop < rank ? !inLhs && !inRhs : !inRhs)
      return emitOpError() << "loop " << loop << " is missing from an operand";
  }
  Shape extents = getLoopShape();
  auto verifyOperand = [&](StringRef name, Value operand, ArrayRef<int64_t> loops) {
    Shape expected;
    for (int64_t loop : loops)
      expected.push_back(loop < std::ssize(extents) ? extents[loop] : 0);
    return verifyShape(*this, name, operand, expected);
  };
  return success(succeeded(verifyOperand("lhs", getLhs(), getLhsLoops())) &&
                 succeeded(verifyOperand("rhs", getRhs(), getRhsLoops())));
}

SmallVector<int64_t> ViewOp::getRepeatedAxes() {
  SmallVector<int64_t> axes = otherAxes(getType().getRank(), getAxes());
  llvm::erase_if(axes, [&](int64_t axis) { return getType().getDimSize(axis) == 1; });
  return axes;
}

LogicalResult ViewOp::verify() {
  Shape result = shapeOf(getType()), expected;
  for (int64_t axis : getAxes()) {
    if (axis != dropped && failed(verifyAxis(*this, axis, std::ssize(result))))
      return failure();
    if (axis != dropped && llvm::count(getAxes(), axis) > 1)
      return emitOpError() << "axis " << axis << " is named twice";
    expected.push_back(axis == dropped ? 1 : result[axis]);
  }
  return verifyShape(*this, "the input", getInput(), expected);
}

LogicalResult ReinterpretOp::verify() {
  Extent from = product(shapeOf(getInput())), to = product(shapeOf(getType()));
  if (!mayBeEqual(from, to))
    return emitOpError() << "the input has " << from.str() << " elements but the result has "
                         << to.str();
  return success();
}

LogicalResult JoinOp::verify() {
  int64_t axis = getAxisAttr().getInt();
  if (failed(verifyAxis(*this, axis, getType().getRank())))
    return failure();
  Shape expected = shapeOf(getType());
  Extent total = 0;
  for (auto [index, input] : llvm::enumerate(getInputs())) {
    Shape shape = shapeOf(input);
    if (axis < std::ssize(shape))
      expected[axis] = shape[axis];
    if (Type type = tensorType(expected, getType().getElementType()); input.getType() != type)
      return emitOpError() << "operand " << index << " has type " << input.getType()
                           << ", expected " << type;
    total = total + shape[axis];
  }
  expected[axis] = total;
  return verifyShape(*this, "the result", getResult(), expected);
}

/// `loops` is the tensor that is visited in order, and `addressed` the one that `position` indexes.
static LogicalResult verifyPosition(Operation *op, AffineMap position, RankedTensorType loops,
                                    ValueRange indices, RankedTensorType addressed) {
  size_t numDims = loops.getRank() + indices.size();
  if (position.getNumDims() != numDims || position.getNumResults() != addressed.getRank())
    return op->emitOpError() << "the position needs " << numDims << " dimensions and "
                             << addressed.getRank() << " results";
  for (AffineExpr expr : position.getResults())
    if (!asLinearForm(expr, numDims))
      return op->emitOpError("the position must be linear in its dimensions");
  for (Value index : indices)
    if (failed(verifyShape(op, "an index", index, shapeOf(loops))))
      return failure();
  return success();
}

LogicalResult LoadOp::verify() {
  if (getOutside().getType() != getType().getElementType())
    return emitOpError() << "the value outside has type " << getOutside().getType() << ", expected "
                         << getType().getElementType();
  return verifyPosition(*this, getPosition(), getType(), getIndices(), getSource().getType());
}

LogicalResult SpreadOp::verify() {
  return verifyPosition(*this, getPosition(), getUpdates().getType(), getIndices(), getType());
}

LogicalResult AssumeShapeOp::verify() {
  Shape from = shapeOf(getInput()), to = shapeOf(getType());
  if (!mayBeEqual(from, to))
    return emitOpError() << "shape " << toString(from) << " can never be " << toString(to);
  return success();
}

} // namespace sdfuse::sd
