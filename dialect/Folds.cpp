// The primitives' folds and canonical forms. Each keeps every bit of the result, the sign of a zero
// included.

#include "dialect/Primitives.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd {

TypedAttr getSplatValue(Value tensor) {
  while (isa_and_present<ViewOp, ReinterpretOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  auto constant = tensor.getDefiningOp<ConstantOp>();
  if (!constant || constant.getValue().empty() || !constant.getValue().isSplat())
    return {};
  return cast<TypedAttr>(constant.getValue().getSplatValue<Attribute>());
}

static bool isSplatOf(Value tensor, double number) {
  return getSplatValue(tensor) == scalarAttr(getElementTypeOrSelf(tensor), number);
}

LogicalResult ExtentOp::canonicalize(ExtentOp op, PatternRewriter &rewriter) {
  Extent extent(op.getMap().getResult(0));
  if (!extent.isStatic())
    return failure();
  rewriter.replaceOpWithNewOp<ConstantOp>(op, DenseElementsAttr::get(op.getType(), extent.size()));
  return success();
}

OpFoldResult MapOp::fold(FoldAdaptor) {
  Value first = getInputs().front(), last = getInputs().back();
  auto producer = first.getDefiningOp<MapOp>();
  switch (getFn()) {
  case Fn::convert:
    return first.getType() == getType() ? first : Value();
  case Fn::neg:
    return producer && producer.getFn() == Fn::neg ? producer.getInputs()[0] : Value();
  case Fn::mul:
    return isSplatOf(last, 1) ? first : isSplatOf(first, 1) ? last : Value();
  case Fn::div:
    return isSplatOf(last, 1) ? first : Value();
  case Fn::sub:
    return isSplatOf(last, 0) ? first : Value();
  case Fn::select:
    if (getInputs()[1] == last || isSplatOf(first, 0))
      return last;
    return isSplatOf(first, 1) ? getInputs()[1] : Value();
  default:
    return {};
  }
}

OpFoldResult ReduceOp::fold(FoldAdaptor) {
  return getInput().getType() == getType() ? getInput() : Value();
}

OpFoldResult ViewOp::fold(FoldAdaptor) {
  // The canonical view reads no other view, and drops every axis of extent 1.
  SmallVector<int64_t> axes(getAxes());
  Value input = getInput();
  while (auto inner = input.getDefiningOp<ViewOp>()) {
    SmallVector<int64_t> composed;
    for (int64_t axis : inner.getAxes())
      composed.push_back(axis == dropped ? dropped : axes[axis]);
    axes = composed;
    input = inner.getInput();
  }
  bool isIdentity = input.getType() == getType();
  for (auto [index, size] : llvm::enumerate(cast<ShapedType>(input.getType()).getShape())) {
    if (size == 1)
      axes[index] = dropped;
    else
      isIdentity &= std::cmp_equal(axes[index], index);
  }
  if (isIdentity)
    return input;
  if (input == getInput() && getAxes() == ArrayRef(axes))
    return {};
  getInputMutable().assign(input);
  setAxes(axes);
  return getResult();
}

OpFoldResult ReinterpretOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType())
    return getInput();
  auto inner = getInput().getDefiningOp<ReinterpretOp>();
  if (!inner)
    return {};
  getInputMutable().assign(inner.getInput());
  return getResult();
}

/// One that only adds or drops axes of extent 1, or that reads a repeated scalar, is a view. Fusion
/// sees through views.
LogicalResult ReinterpretOp::canonicalize(ReinterpretOp op, PatternRewriter &rewriter) {
  if (auto view = op.getInput().getDefiningOp<ViewOp>(); view && view.getAxes().empty()) {
    rewriter.replaceOpWithNewOp<ViewOp>(op, op.getType(), view.getInput(), view.getAxes());
    return success();
  }
  Shape to = shapeOf(op.getType());
  auto isLong = [](Extent extent) { return extent != 1; };
  SmallVector<int64_t> axes;
  Extent *next = to.begin();
  for (Extent extent : shapeOf(op.getInput())) {
    if (extent == 1) {
      axes.push_back(ViewOp::dropped);
      continue;
    }
    next = std::find_if(next, to.end(), isLong);
    if (next == to.end() || *next != extent)
      return failure();
    axes.push_back(next++ - to.begin());
  }
  if (std::any_of(next, to.end(), isLong))
    return failure();
  rewriter.replaceOpWithNewOp<ViewOp>(op, op.getType(), op.getInput(), axes);
  return success();
}

OpFoldResult JoinOp::fold(FoldAdaptor) {
  return getInputs().size() == 1 ? getInputs()[0] : Value();
}

OpFoldResult LoadOp::fold(FoldAdaptor) {
  return getPosition().isIdentity() && getIndices().empty() && getSource().getType() == getType()
             ? getSource()
             : Value();
}

} // namespace sdfuse::sd
