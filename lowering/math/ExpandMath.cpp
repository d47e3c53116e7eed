// Replaces the ops that LLVM would turn into calls to libm, one lane at a time, with arithmetic.
//
// Expects: 16-bit floats have been widened.
// Ensures: no call and no access to memory is added, so the code suits any target.
// Skips:   sqrt and the roundings, which are instructions.

#include "lowering/Passes.h"

#include "lowering/math/Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_EXPANDMATHPASS
#include "lowering/Passes.h.inc"

namespace {

using elementary::Real;

bool isExpandable(Type type) {
  if (auto vector = dyn_cast<VectorType>(type); vector && !vector.isScalable())
    type = vector.getElementType();
  return isa<Float32Type, Float64Type>(type);
}

LogicalResult replace(Operation *op, function_ref<Real(ImplicitLocOpBuilder *)> expand) {
  Value result = op->getResult(0);
  if (!isExpandable(result.getType()))
    return op->emitOpError() << "is expanded only for f32, f64 and fixed vectors of them, not for "
                             << result.getType();
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  result.replaceAllUsesWith(expand(&builder).value);
  op->erase();
  return success();
}

LogicalResult unary(Operation *op, Real (*function)(Real)) {
  return replace(op, [&](auto *builder) { return function({{builder, op->getOperand(0)}}); });
}

LogicalResult binary(Operation *op, Real (*function)(Real, Real)) {
  return replace(op, [&](auto *builder) {
    return function({{builder, op->getOperand(0)}}, {{builder, op->getOperand(1)}});
  });
}

LogicalResult expand(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([](math::ExpOp op) { return unary(op, elementary::exp); })
      .Case([](math::ExpM1Op op) { return unary(op, elementary::expm1); })
      .Case([](math::TanhOp op) { return unary(op, elementary::tanh); })
      .Case([](math::LogOp op) { return unary(op, elementary::log); })
      .Case([](math::Log1pOp op) { return unary(op, elementary::log1p); })
      .Case([](math::SinOp op) { return unary(op, elementary::sin); })
      .Case([](math::CosOp op) { return unary(op, elementary::cos); })
      .Case([](math::ErfOp op) { return unary(op, elementary::erf); })
      .Case([](math::PowFOp op) { return binary(op, elementary::pow); })
      .Case([](math::Atan2Op op) { return binary(op, elementary::atan2); })
      .Case([](arith::RemFOp op) { return binary(op, elementary::fmod); })
      .Default(success());
}

struct ExpandMath : impl::ExpandMathPassBase<ExpandMath> {
  using Base::Base;

  void runOnOperation() override {
    if (getOperation().walk([](Operation *op) { return WalkResult(expand(op)); }).wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace sdfuse::sd
