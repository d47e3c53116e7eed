// Replaces the ops that LLVM would turn into calls to libm, one lane at a time, with arithmetic.
//
// Expects: 16-bit floats have been widened.
// Ensures: no call and no access to memory is added, so the code suits any target.
// Skips:   sqrt and the roundings, which are instructions; but see the `baseline` option.

#include "lowering/Passes.h"

#include "lowering/math/Baseline.h"
#include "lowering/math/Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_EXPANDMATHPASS
#include "lowering/Passes.h.inc"

namespace {

using elementary::Lanes;
using elementary::Real;

bool isExpandable(Type type) {
  if (auto vector = dyn_cast<VectorType>(type); vector && !vector.isScalable())
    type = vector.getElementType();
  return isa<Float32Type, Float64Type>(type);
}

using Expansion = function_ref<Lanes(ArrayRef<Real> operands)>;

void replace(Operation *op, Expansion expansion) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  auto operands =
      llvm::map_to_vector<3>(op->getOperands(), [&](Value x) { return Real{{&builder, x}}; });
  op->getResult(0).replaceAllUsesWith(expansion(operands).value);
  op->erase();
}

LogicalResult checkAndReplace(Operation *op, Expansion expansion) {
  if (Type type = op->getResult(0).getType(); !isExpandable(type))
    return op->emitOpError() << "is expanded only for f32, f64 and fixed vectors of them, not for "
                             << type;
  replace(op, expansion);
  return success();
}

LogicalResult unary(Operation *op, Real (*function)(Real)) {
  return checkAndReplace(op, [&](ArrayRef<Real> x) { return function(x[0]); });
}

LogicalResult binary(Operation *op, Real (*function)(Real, Real)) {
  return checkAndReplace(op, [&](ArrayRef<Real> x) { return function(x[0], x[1]); });
}

LogicalResult expand(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([](math::ExpOp op) { return unary(op, elementary::exp); })
      .Case([](math::ExpM1Op op) { return unary(op, elementary::expm1); })
      .Case([](math::SinhOp op) { return unary(op, elementary::sinh); })
      .Case([](math::CoshOp op) { return unary(op, elementary::cosh); })
      .Case([](math::TanhOp op) { return unary(op, elementary::tanh); })
      .Case([](math::LogOp op) { return unary(op, elementary::log); })
      .Case([](math::Log1pOp op) { return unary(op, elementary::log1p); })
      .Case([](math::AsinhOp op) { return unary(op, elementary::asinh); })
      .Case([](math::AcoshOp op) { return unary(op, elementary::acosh); })
      .Case([](math::AtanhOp op) { return unary(op, elementary::atanh); })
      .Case([](math::SinOp op) { return unary(op, elementary::sin); })
      .Case([](math::CosOp op) { return unary(op, elementary::cos); })
      .Case([](math::TanOp op) { return unary(op, elementary::tan); })
      .Case([](math::AsinOp op) { return unary(op, elementary::asin); })
      .Case([](math::AcosOp op) { return unary(op, elementary::acos); })
      .Case([](math::ErfOp op) { return unary(op, elementary::erf); })
      .Case([](math::PowFOp op) { return binary(op, elementary::pow); })
      .Case([](math::Atan2Op op) { return binary(op, elementary::atan2); })
      .Case([](arith::RemFOp op) { return binary(op, elementary::fmod); })
      .Default(success());
}

LogicalResult expandForBaseline(Operation *op) {
  namespace baseline = elementary::baseline;
  auto convertsBetween = [](Type narrow, Type wide) {
    return getElementTypeOrSelf(narrow).isF16() && getElementTypeOrSelf(wide).isF32();
  };
  if (auto cast = dyn_cast<arith::ExtFOp>(op);
      cast && convertsBetween(cast.getIn().getType(), cast.getType())) {
    replace(op, [](ArrayRef<Real> x) { return baseline::fromFloat16(x[0]); });
    return success();
  }
  if (auto cast = dyn_cast<arith::TruncFOp>(op);
      cast && convertsBetween(cast.getType(), cast.getIn().getType())) {
    replace(op, [](ArrayRef<Real> x) { return baseline::toFloat16(x[0]); });
    return success();
  }
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([](math::FloorOp op) { return unary(op, baseline::roundDown); })
      .Case([](math::CeilOp op) { return unary(op, baseline::roundUp); })
      .Case([](math::RoundEvenOp op) { return unary(op, baseline::roundToEven); })
      .Case([](math::FmaOp op) {
        return checkAndReplace(
            op, [](ArrayRef<Real> x) { return baseline::multiplyAdd(x[0], x[1], x[2]); });
      })
      .Default(success());
}

struct ExpandMath : impl::ExpandMathPassBase<ExpandMath> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(applyToAll(expand)) || (baseline && failed(applyToAll(expandForBaseline))))
      signalPassFailure();
  }

  LogicalResult applyToAll(LogicalResult (*rewrite)(Operation *)) {
    return failure(getOperation()
                       .walk([&](Operation *op) { return WalkResult(rewrite(op)); })
                       .wasInterrupted());
  }
};

} // namespace
} // namespace sdfuse::sd
