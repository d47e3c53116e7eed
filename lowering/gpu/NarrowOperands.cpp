// Moves the widening of a product's 16-bit operands right up to the product, where the schedule can
// see it and use tensor cores.
//
// Expects: widened primitives.
// Ensures: each operand has exactly the values that it had.
// Skips:   a product with any operand, or any padding, that 16 bits would round.

#include "lowering/gpu/Passes.h"

#include "dialect/Primitives.h"
#include "lowering/DeadOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_NARROWOPERANDSPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

/// How many ops may lie between a conversion and its product.
constexpr int longestChain = 8;

/// The operands whose elements `op` passes on unchanged.
SmallVector<OpOperand *, 2> movedOperands(Operation *op) {
  if (isa_and_present<ViewOp, ReinterpretOp, LoadOp>(op))
    return {&op->getOpOperand(0)};
  if (auto map = dyn_cast_if_present<MapOp>(op); map && map.getFn() == Fn::select)
    return {&op->getOpOperand(1), &op->getOpOperand(2)};
  return {};
}

/// Finds float32 tensors whose values came from a narrower type, and builds them in that type.
class Narrower {
public:
  Narrower(Operation *user, FloatType narrow) : builder(user->getLoc(), user), narrow(narrow) {}

  bool isExact(Value wide, int budget = longestChain) const {
    if (convertedFrom(wide))
      return true;
    if (TypedAttr splat = getSplatValue(wide))
      return static_cast<bool>(narrowed(splat));
    if (auto load = wide.getDefiningOp<LoadOp>(); load && !narrowed(load.getOutside()))
      return false;
    SmallVector<OpOperand *, 2> moved = movedOperands(wide.getDefiningOp());
    return budget > 0 && !moved.empty() && llvm::all_of(moved, [&](OpOperand *operand) {
             return isExact(operand->get(), budget - 1);
           });
  }

  /// A new conversion with the value of `wide`. Views stay outside it, since a product reads
  /// through those.
  Value widenAfresh(Value wide) {
    if (auto view = wide.getDefiningOp<ViewOp>())
      return ViewOp::create(builder, view.getType(), widenAfresh(view.getInput()), view.getAxes());
    return MapOp::create(builder, wide.getType(), Fn::convert, build(wide));
  }

private:
  Value convertedFrom(Value wide) const {
    auto map = wide.getDefiningOp<MapOp>();
    bool converts =
        map && map.getFn() == Fn::convert && getElementTypeOrSelf(map.getInputs()[0]) == narrow;
    return converts ? map.getInputs()[0] : Value();
  }

  /// Null if that would round.
  FloatAttr narrowed(TypedAttr wide) const {
    APFloat number = cast<FloatAttr>(wide).getValue();
    bool rounds = false;
    number.convert(FloatType(narrow).getFloatSemantics(), APFloat::rmNearestTiesToEven, &rounds);
    return rounds ? FloatAttr() : FloatAttr::get(narrow, number);
  }

  Value build(Value wide) {
    if (Value source = convertedFrom(wide))
      return source;
    Operation *original = wide.getDefiningOp();
    RankedTensorType type = tensorType(shapeOf(wide), narrow);
    if (isa<ConstantOp>(original))
      return ConstantOp::create(builder,
                                DenseElementsAttr::get(type, narrowed(getSplatValue(wide))));
    Operation *copy = original->clone();
    for (OpOperand *operand : movedOperands(copy))
      operand->set(build(operand->get()));
    if (auto load = dyn_cast<LoadOp>(copy))
      load.setOutsideAttr(narrowed(load.getOutside()));
    copy->getResult(0).setType(type);
    return builder.insert(copy)->getResult(0);
  }

  ImplicitLocOpBuilder builder;
  FloatType narrow;
};

struct NarrowOperands : impl::NarrowOperandsPassBase<NarrowOperands> {
  void runOnOperation() override {
    Builder types(&getContext());
    for (ContractOp product : getOperation().getOps<ContractOp>()) {
      if (!product.getType().getElementType().isF32())
        continue;
      for (FloatType narrow : {types.getF16Type(), types.getBF16Type()}) {
        Narrower narrower(product, narrow);
        if (narrower.isExact(product.getLhs()) && narrower.isExact(product.getRhs()))
          for (OpOperand &operand : product->getOpOperands())
            operand.set(narrower.widenAfresh(operand.get()));
      }
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace sdfuse::sd::gpu
