// Solves the equations that ops assume of dynamic extents, so that equal shapes are equal types.
//
// Expects: primitives, with the dead ones still there.
// Ensures: every assumption is in the function's `sd.assumptions`, and none is an op.
// Skips:   an equation with no unique solution, whose two sides a reshape then joins.

#include "lowering/Passes.h"

#include "ops/Tensor.h"

#include "mlir/IR/IntegerSet.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_UNIFYEXTENTSPASS
#include "lowering/Passes.h.inc"

namespace {

/// What must hold of the symbols.
struct Assumptions {
  llvm::SetVector<AffineExpr> zero;
  llvm::SetVector<AffineExpr> nonNegative;
};

Assumptions collectAssumptions(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  Assumptions found;
  auto assumeEqual = [&](Extent lhs, Extent rhs) {
    if (lhs != rhs)
      found.zero.insert((lhs - rhs).expr(context));
  };
  for (Operation &op : function.front()) {
    if (auto assume = dyn_cast<AssumeShapeOp>(op))
      for (auto [from, to] : llvm::zip(shapeOf(assume.getInput()), shapeOf(assume.getType())))
        assumeEqual(from, to);
    if (auto cast = dyn_cast<ReinterpretOp>(op))
      assumeEqual(product(shapeOf(cast.getInput())), product(shapeOf(cast.getType())));
    if (auto assume = dyn_cast<AssumeNonNegativeOp>(op))
      found.nonNegative.insert(assume.getMap().getResult(0));
    // These ops choose their own extents, as in "the input's less the window's".
    if (isa<LoadOp, SpreadOp, IotaOp, ViewOp>(op))
      for (Extent extent : shapeOf(op.getResult(0)))
        if (!extent.isStatic() && !isa<AffineSymbolExpr>(extent.expr(context)))
          found.nonNegative.insert(extent.expr(context));
  }
  return found;
}

/// An expression for each symbol in terms of those that remain.
class Substitution {
public:
  Substitution(unsigned numSymbols, MLIRContext *context) : context(context) {
    for (unsigned position : llvm::seq(numSymbols))
      values.push_back(getAffineSymbolExpr(position, context));
  }

  Extent apply(AffineExpr expr) const { return Extent(expr.replaceSymbols(values)); }

  Type apply(Type type) const {
    Shape shape = shapeOf(type);
    for (Extent &extent : shape)
      if (!extent.isStatic())
        extent = apply(extent.expr(context));
    return tensorType(shape, getElementTypeOrSelf(type));
  }

  AffineMap apply(AffineMap map) const {
    auto results = llvm::map_to_vector(map.getResults(),
                                       [&](AffineExpr expr) { return apply(expr).expr(context); });
    return mapWithSymbols(map.getNumDims(), results, context);
  }

  /// Solves `zero == 0` for the last symbol that allows it.
  void eliminateOne(AffineExpr zero) {
    Extent difference = apply(zero);
    for (unsigned position : llvm::reverse(llvm::seq<unsigned>(values.size()))) {
      if (!difference.expr(context).isFunctionOfSymbol(position))
        continue;
      AffineExpr symbol = getAffineSymbolExpr(position, context);
      Extent rest(difference.expr(context).replace(symbol, getAffineConstantExpr(0, context)));
      Extent unit(difference.expr(context).replace(symbol, getAffineConstantExpr(1, context)));
      Extent factor = unit - rest;
      // Where the symbol is in a product or a quotient, one solution need not be the only one.
      if (!factor.isStatic() || factor == 0 || difference != rest + factor * Extent(symbol))
        continue;
      Extent value = (factor.size() > 0 ? rest * -1 : rest).floorDiv(std::abs(factor.size()));
      if (Extent(difference.expr(context).replace(symbol, value.expr(context))) != 0)
        continue;
      for (AffineExpr &each : values)
        each = Extent(each.replace(symbol, value.expr(context))).expr(context);
      return;
    }
  }

  bool contradicts(const Assumptions &assumptions) const {
    auto isNonzero = [&](AffineExpr expr) { return apply(expr).sizeOr(0) != 0; };
    auto isNegative = [&](AffineExpr expr) { return apply(expr).sizeOr(0) < 0; };
    return llvm::any_of(assumptions.zero, isNonzero) ||
           llvm::any_of(assumptions.nonNegative, isNegative) || llvm::any_of(values, isNegative);
  }

private:
  MLIRContext *context;
  SmallVector<AffineExpr> values;
};

void substitute(func::FuncOp function, const Substitution &substitution) {
  Block &body = function.front();
  // The arguments keep their types, so that each symbol still has an extent to be read from.
  auto builder = OpBuilder::atBlockBegin(&body);
  for (BlockArgument argument : body.getArguments()) {
    if (substitution.apply(argument.getType()) == argument.getType())
      continue;
    auto renamed = ReinterpretOp::create(builder, argument.getLoc(), argument.getType(), argument);
    argument.replaceAllUsesExcept(renamed, renamed);
  }
  for (Operation &op : llvm::make_early_inc_range(body)) {
    for (Value result : op.getResults())
      result.setType(substitution.apply(result.getType()));
    for (NamedAttribute attribute : op.getAttrDictionary())
      if (auto map = dyn_cast<AffineMapAttr>(attribute.getValue()))
        op.setAttr(attribute.getName(), AffineMapAttr::get(substitution.apply(map.getValue())));
    // An equation that could not be solved leaves two names for one shape.
    if (auto assume = dyn_cast<AssumeShapeOp>(op)) {
      builder.setInsertionPoint(assume);
      assume.replaceAllUsesWith(builder.createOrFold<ReinterpretOp>(
          assume.getLoc(), assume.getType(), assume.getInput()));
    }
    if (isa<AssumeShapeOp, AssumeNonNegativeOp>(op))
      op.erase();
  }
  function.setType(
      builder.getFunctionType(body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
}

/// For a function that no call satisfies as it stands, such as one that needs a dynamic extent to
/// broadcast against both 3 and 5. Every call is specialized, so the body need only be valid.
void returnZeros(func::FuncOp function) {
  Block &body = function.front();
  auto builder = ImplicitLocOpBuilder::atBlockTerminator(function.getLoc(), &body);
  auto unused = llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
  for (OpOperand &result : body.getTerminator()->getOpOperands())
    result.set(Tensor(builder, result.get()).filled(0).value());
  for (Operation *op : llvm::reverse(unused))
    op->erase();
}

struct UnifyExtents : impl::UnifyExtentsPassBase<UnifyExtents> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    unsigned numSymbols = 0;
    for (Type type : function.getArgumentTypes())
      numSymbols += cast<ShapedType>(type).getNumDynamicDims();
    if (numSymbols == 0)
      return;

    Assumptions assumptions = collectAssumptions(function);
    Substitution substitution(numSymbols, &getContext());
    for (AffineExpr zero : assumptions.zero)
      substitution.eliminateOne(zero);
    if (substitution.contradicts(assumptions))
      returnZeros(function);
    else
      substitute(function, substitution);

    SmallVector<AffineExpr> constraints(assumptions.zero.getArrayRef());
    SmallVector<bool> isEquality(constraints.size(), true);
    llvm::append_range(constraints, assumptions.nonNegative);
    isEquality.resize(constraints.size(), false);
    if (!constraints.empty())
      function->setAttr(
          SDDialect::assumptionsAttrName,
          IntegerSetAttr::get(IntegerSet::get(0, numSymbols, constraints, isEquality)));
  }
};

} // namespace
} // namespace sdfuse::sd
