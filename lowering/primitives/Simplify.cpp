// Local rules that save work, applied until none fits. Each is a function below.
//
// Expects: primitives with unified extents.
// Ensures: no op is dead or repeated, and no computation has a loop that is statically empty.
// Skips:   identities that NaN, infinity or the sign of a zero would break, such as `x * 0 = 0`.

#include "lowering/Passes.h"

#include "lowering/primitives/FoldScalars.h"
#include "lowering/primitives/Loops.h"
#include "lowering/primitives/SlideWindows.h"
#include "ops/Tensor.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_SIMPLIFYPASS
#include "lowering/Passes.h.inc"

namespace {

/// Each rule takes an op and its result, and returns a replacement or null.
template <typename Op>
using Rule = Tensor (*)(Op op, Tensor result);

template <typename Op, Rule<Op> rule>
LogicalResult apply(Op op, PatternRewriter &rewriter) {
  ImplicitLocOpBuilder builder(op.getLoc(), op, rewriter.getListener());
  Tensor replacement = rule(op, Tensor(builder, op.getResult()));
  if (!replacement)
    return failure();
  rewriter.replaceOp(op, replacement.value());
  return success();
}

bool isEmpty(Value tensor) { return product(shapeOf(tensor)) == 0; }

Tensor filledWith(Tensor model, TypedAttr value) {
  auto scalar = DenseElementsAttr::get(tensorType({}, model.dtype()), Attribute(value));
  return broadcastTo(model.create<ConstantOp>(scalar), model.shape());
}

/// Afterwards no computation has a loop that is statically empty.
template <typename Op>
Tensor dropEmptyWork(Op op, Tensor result) {
  if (!isEmpty(op.getResult()) && llvm::none_of(op->getOperands(), isEmpty))
    return {};
  if constexpr (std::is_same_v<Op, ReduceOp>)
    return filledWith(result, identityAttr(op.getCombiner(), result.dtype()));
  if constexpr (std::is_same_v<Op, LoadOp>)
    return filledWith(result, op.getOutside());
  if constexpr (std::is_same_v<Op, JoinOp>)
    if (!isEmpty(op.getResult()))
      return result.create<JoinOp>(
          op.getType(), llvm::filter_to_vector(op.getInputs(), std::not_fn(isEmpty)), op.getAxis());
  return result.filled(0);
}

/// The loops of extent above 1 along which no operand of `op` varies.
Axes repeatedLoops(Operation *op) {
  Shape shape = loopShape(op);
  Axes repeated = axisRange(0, std::ssize(shape));
  llvm::erase_if(repeated, [&](int64_t loop) { return shape[loop] == 1; });
  for (OpOperand &operand : op->getOpOperands())
    for (int64_t loop : readAccess(operand).loops)
      llvm::erase(repeated, loop);
  return repeated;
}

/// `operand` over the given loops of its op, which include all that it varies along.
Tensor readOver(ImplicitLocOpBuilder &builder, OpOperand &operand, ArrayRef<int64_t> loops) {
  Access access = readAccess(operand);
  Shape all = loopShape(operand.getOwner());
  auto axisOf = [&](int64_t loop) {
    return loop == noLoop ? ViewOp::dropped : positionIn(loops, loop);
  };
  return placeAxes(Tensor(builder, access.tensor), llvm::map_to_vector(access.loops, axisOf),
                   llvm::map_to_vector(loops, [&](int64_t loop) { return all[loop]; }));
}

Tensor computeBeforeBroadcast(MapOp op, Tensor result) {
  Axes repeated = repeatedLoops(op);
  if (repeated.empty())
    return {};
  SmallVector<int64_t> kept = otherAxes(result.rank(), repeated);
  llvm::erase_if(kept, [&](int64_t axis) { return result.extent(axis) == 1; });
  SmallVector<Value> inputs;
  for (OpOperand &operand : op->getOpOperands())
    inputs.push_back(readOver(result.builder(), operand, kept).value());
  Type type = tensorType(shapeOf(inputs.front()), result.dtype());
  return placeAxes(result.create<MapOp>(type, op.getFn(), inputs), kept, result.shape());
}

Tensor foldConstants(MapOp op, Tensor result) {
  TypedAttr value = foldScalars(op);
  return value ? filledWith(result, value) : Tensor();
}

Tensor multiplyOutPower(MapOp op, Tensor result) {
  auto exponent = dyn_cast_if_present<FloatAttr>(getSplatValue(op.getInputs().back()));
  if (op.getFn() != Fn::pow || !exponent)
    return {};
  Tensor x(result.builder(), op.getInputs()[0]);
  double power = exponent.getValueAsDouble();
  return power == 1 ? x : power == 2 ? square(x) : power == -1 ? 1 / x : Tensor();
}

Tensor countInNarrowType(MapOp op, Tensor result) {
  bool narrowsPositions = op.getFn() == Fn::convert && result.dtype().isInteger(32) &&
                          op.getInputs()[0].getDefiningOp<IotaOp>();
  return narrowsPositions ? result.create<IotaOp>(result.type()) : Tensor();
}

Tensor reduceBeforeBroadcast(ReduceOp op, Tensor result) {
  Tensor input(result.builder(), op.getInput());
  Axes repeated = repeatedLoops(op);
  bool onlyUnitAxes = countAlong(input, op.getAxes()) == 1;
  if (input.dtype() != result.dtype() ||
      (!onlyUnitAxes && (repeated.empty() || op.getCombiner() == Combiner::prod)))
    return {};

  Axes varying = readAccess(op.getInputMutable()).longLoops(), reduced, placed;
  llvm::sort(varying);
  SmallVector<int64_t> resultLoops = otherAxes(input.rank(), op.getAxes());
  for (auto [axis, loop] : llvm::enumerate(varying)) {
    if (llvm::is_contained(op.getAxes(), loop))
      reduced.push_back(static_cast<int64_t>(axis));
    else
      placed.push_back(positionIn(resultLoops, loop));
  }
  Tensor once = readOver(result.builder(), op.getInputMutable(), varying);
  once = reduce(op.getCombiner(), once, reduced);

  llvm::erase_if(repeated, [&](int64_t loop) { return !llvm::is_contained(op.getAxes(), loop); });
  Extent repeats = countAlong(input, repeated);
  if (op.getCombiner() == Combiner::sum && repeats != 1)
    once = once * once.scalarOf(repeats);
  if (!repeats.isStatic()) {
    Tensor count = convert(once.scalar(0), once.builder().getI64Type()).scalarOf(repeats);
    once = select(equal(count, 0), filledWith(once, identityAttr(op.getCombiner(), once.dtype())),
                  once);
  }
  return placeAxes(once, placed, result.shape());
}

/// The gradient of weights that a batched product broadcast would otherwise be one matrix for each
/// entry of the batch.
Tensor sumInsideContraction(ReduceOp op, Tensor result) {
  auto product = op.getInput().getDefiningOp<ContractOp>();
  if (!product || !product->hasOneUse() || op.getCombiner() != Combiner::sum ||
      product.getType().getElementType() != result.dtype())
    return {};
  for (int64_t axis : op.getAxes())
    if (!llvm::is_contained(product.getLhsLoops(), axis) ||
        !llvm::is_contained(product.getRhsLoops(), axis))
      return {};
  return contractInOrder({result.builder(), product.getLhs()}, product.getLhsLoops(),
                         {result.builder(), product.getRhs()}, product.getRhsLoops(),
                         otherAxes(product.getType().getRank(), op.getAxes()), result.rank());
}

/// Register blocking pays by reusing operands. A dot product or an outer product reuses nothing,
/// a matrix times a vector is best read along its rows, and windows are not worth packing for one
/// filter, as in a depthwise convolution.
Tensor expandThinContraction(ContractOp op, Tensor result) {
  LoopList lhs = readAccess(op.getLhsMutable()).longLoops();
  LoopList rhs = readAccess(op.getRhsMutable()).longLoops();
  auto isSummed = [&](int64_t loop) { return loop >= result.rank(); };
  auto hasOwnLoop = [&](ArrayRef<int64_t> own, ArrayRef<int64_t> other) {
    return llvm::any_of(
        own, [&](int64_t loop) { return !isSummed(loop) && !llvm::is_contained(other, loop); });
  };
  Shape shape = op.getLoopShape();
  bool lhsIsMatrix = hasOwnLoop(lhs, rhs), rhsIsMatrix = hasOwnLoop(rhs, lhs);
  auto isReadAcross = [&](Value matrix, ArrayRef<int64_t> loops) {
    return !isSummed(loops.back()) && !viewedTensor(matrix).getDefiningOp<LoadOp>();
  };
  bool reuses = (lhsIsMatrix && (rhsIsMatrix || isReadAcross(op.getLhs(), lhs))) ||
                (rhsIsMatrix && isReadAcross(op.getRhs(), rhs));
  if (reuses && product(ArrayRef(shape).drop_front(result.rank())) != 1)
    return {};
  Axes all = axisRange(0, std::ssize(shape));
  return sum(readOver(result.builder(), op.getLhsMutable(), all) *
                 readOver(result.builder(), op.getRhsMutable(), all),
             ArrayRef(all).drop_front(result.rank()));
}

/// The gradient of a slice is a pad, which fuses with its consumers.
Tensor invertSpread(SpreadOp op, Tensor result) {
  if (!op.getIndices().empty())
    return {};
  Tensor updates(result.builder(), op.getUpdates());
  MLIRContext *context = op.getContext();
  SmallVector<AffineExpr> inverse(updates.rank());
  for (auto [axis, expr] : llvm::enumerate(op.getPosition().getResults())) {
    LinearForm form = *asLinearForm(expr, updates.rank());
    auto loops = llvm::filter_to_vector(updates.axes(),
                                        [&](int64_t loop) { return form.coefficients[loop] != 0; });
    if (loops.empty() && result.extent(axis) == 1 && form.offset == 0)
      continue;
    if (loops.size() != 1 || std::abs(form.coefficients[loops[0]]) != 1 || inverse[loops[0]])
      return {};
    inverse[loops[0]] =
        (getAffineDimExpr(axis, context) - form.offset.expr(context)) * form.coefficients[loops[0]];
  }
  for (auto [expr, extent] : llvm::zip(inverse, updates.shape())) {
    if (!expr && extent != 1)
      return {};
    if (!expr)
      expr = getAffineConstantExpr(0, context);
  }
  return load(updates, inverse, result.shape());
}

template <typename... Ops>
void addEmptyWorkRules(RewritePatternSet &patterns) {
  (patterns.add(apply<Ops, dropEmptyWork<Ops>>, /*benefit=*/2), ...);
}

struct Simplify : impl::SimplifyPassBase<Simplify> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    ExtentOp::getCanonicalizationPatterns(set, context);
    ReinterpretOp::getCanonicalizationPatterns(set, context);
    addEmptyWorkRules<IotaOp, MapOp, ReduceOp, ScanOp, ContractOp, ReinterpretOp, JoinOp, LoadOp,
                      SpreadOp>(set);
    set.add(apply<MapOp, foldConstants>);
    set.add(apply<MapOp, multiplyOutPower>);
    set.add(apply<MapOp, computeBeforeBroadcast>);
    set.add(apply<MapOp, countInNarrowType>);
    set.add(apply<ReduceOp, reduceBeforeBroadcast>);
    set.add(apply<ReduceOp, sumInsideContraction>);
    set.add(apply<ContractOp, expandThinContraction>);
    set.add(apply<SpreadOp, invertSpread>);
    set.add(apply<SpreadOp, convolveInPlaceOfSpread>);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    // The rules count uses, so the forward halves that gradients repeated must merge first.
    eliminateRepeats();
    if (failed(applyPatternsGreedily(getOperation(), patterns,
                                     GreedyRewriteConfig().setUseTopDownTraversal())))
      return signalPassFailure();
    eliminateRepeats();
  }

  void eliminateRepeats() {
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, getOperation());
  }

  FrozenRewritePatternSet patterns;
};

} // namespace
} // namespace sdfuse::sd
