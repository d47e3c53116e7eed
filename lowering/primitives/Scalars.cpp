#include "lowering/primitives/Scalars.h"

#include "dialect/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;

namespace sdfuse::sd {
namespace {

using Emitter = ImplicitLocOpBuilder;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

Type registerType(Type dtype) { return dtype.isInteger(1) ? dtype : storageType(dtype); }

Value constant(Emitter &b, Type type, double number) {
  return arith::ConstantOp::create(b, scalarAttr(type, number));
}

template <typename Op, typename... Args>
Value emit(Emitter &b, Args... args) {
  return Op::create(b, args...);
}

Value select(Emitter &b, Value condition, Value whenTrue, Value whenFalse) {
  return emit<arith::SelectOp>(b, condition, whenTrue, whenFalse);
}

Value isNaN(Emitter &b, Value x) { return emit<arith::CmpFOp>(b, CmpFPredicate::UNO, x, x); }

Value decodeBFloat16(Emitter &b, Value bits) {
  Value wide = emit<arith::ExtUIOp>(b, b.getI32Type(), bits);
  return emit<arith::BitcastOp>(b, b.getF32Type(),
                                emit<arith::ShLIOp>(b, wide, constant(b, b.getI32Type(), 16)));
}

/// Rounds to the nearest, and halves to even.
Value encodeBFloat16(Emitter &b, Value x) {
  auto word = [&](double number) { return constant(b, b.getI32Type(), number); };
  Value bits = emit<arith::BitcastOp>(b, b.getI32Type(), x);
  Value isOdd = emit<arith::AndIOp>(b, emit<arith::ShRUIOp>(b, bits, word(16)), word(1));
  Value biased = emit<arith::AddIOp>(b, bits, emit<arith::AddIOp>(b, isOdd, word(0x7fff)));
  Value rounded = select(b, isNaN(b, x), word(0x7fc0), emit<arith::ShRUIOp>(b, biased, word(16)));
  return emit<arith::TruncIOp>(b, b.getI16Type(), rounded);
}

/// LLVM leaves a conversion out of range undefined.
Value saturateToInteger(Emitter &b, Value x, Type to) {
  Type integer = registerType(to);
  int width = static_cast<int>(to.getIntOrFloatBitWidth());
  double limit = std::ldexp(1, isUnsigned(to) ? width : width - 1);
  Value floor = constant(b, x.getType(), isUnsigned(to) ? 0 : -limit);
  Value raised = select(b, emit<arith::CmpFOp>(b, CmpFPredicate::OGT, x, floor), x, floor);
  Value exact = isUnsigned(to) ? emit<arith::FPToUIOp>(b, integer, raised)
                               : emit<arith::FPToSIOp>(b, integer, raised);
  Value isHuge = emit<arith::CmpFOp>(b, CmpFPredicate::OGE, x, constant(b, x.getType(), limit));
  Value largest = emit<arith::ConstantOp>(b, storageAttr(scalarAttr(to, HUGE_VAL)));
  return select(b, isNaN(b, x), constant(b, integer, 0), select(b, isHuge, largest, exact));
}

Value emitFloatFn(Emitter &b, Fn fn, Value x, Value y) {
  switch (fn) {
  case Fn::neg:
    return emit<arith::NegFOp>(b, x);
  case Fn::abs:
    return emit<math::AbsFOp>(b, x);
  case Fn::floor:
    return emit<math::FloorOp>(b, x);
  case Fn::ceil:
    return emit<math::CeilOp>(b, x);
  case Fn::round:
    return emit<math::RoundEvenOp>(b, x);
  case Fn::sqrt:
    return emit<math::SqrtOp>(b, x);
  case Fn::exp:
    return emit<math::ExpOp>(b, x);
  case Fn::expm1:
    return emit<math::ExpM1Op>(b, x);
  case Fn::log:
    return emit<math::LogOp>(b, x);
  case Fn::log1p:
    return emit<math::Log1pOp>(b, x);
  case Fn::sin:
    return emit<math::SinOp>(b, x);
  case Fn::cos:
    return emit<math::CosOp>(b, x);
  case Fn::tan:
    return emit<math::TanOp>(b, x);
  case Fn::asin:
    return emit<math::AsinOp>(b, x);
  case Fn::acos:
    return emit<math::AcosOp>(b, x);
  case Fn::sinh:
    return emit<math::SinhOp>(b, x);
  case Fn::cosh:
    return emit<math::CoshOp>(b, x);
  case Fn::tanh:
    return emit<math::TanhOp>(b, x);
  case Fn::asinh:
    return emit<math::AsinhOp>(b, x);
  case Fn::acosh:
    return emit<math::AcoshOp>(b, x);
  case Fn::atanh:
    return emit<math::AtanhOp>(b, x);
  case Fn::erf:
    return emit<math::ErfOp>(b, x);
  case Fn::add:
    return emit<arith::AddFOp>(b, x, y);
  case Fn::sub:
    return emit<arith::SubFOp>(b, x, y);
  case Fn::mul:
    return emit<arith::MulFOp>(b, x, y);
  case Fn::div:
    return emit<arith::DivFOp>(b, x, y);
  case Fn::rem:
    return emit<arith::RemFOp>(b, x, y);
  case Fn::pow:
    return emit<math::PowFOp>(b, x, y);
  case Fn::atan2:
    return emit<math::Atan2Op>(b, x, y);
  // Ordering the two zeros would double the cost on x86.
  case Fn::max:
    return emit<arith::MaximumFOp>(b, x, y, arith::FastMathFlags::nsz);
  case Fn::min:
    return emit<arith::MinimumFOp>(b, x, y, arith::FastMathFlags::nsz);
  case Fn::at_least:
    return select(b, emit<arith::CmpFOp>(b, CmpFPredicate::OLT, x, y), y, x);
  case Fn::eq:
    return emit<arith::CmpFOp>(b, CmpFPredicate::OEQ, x, y);
  case Fn::ne:
    return emit<arith::CmpFOp>(b, CmpFPredicate::UNE, x, y);
  case Fn::lt:
    return emit<arith::CmpFOp>(b, CmpFPredicate::OLT, x, y);
  case Fn::le:
    return emit<arith::CmpFOp>(b, CmpFPredicate::OLE, x, y);
  default:
    llvm_unreachable("not a function of floats");
  }
}

/// The processor traps on a divisor of 0, and on the smallest integer over -1.
Value emitDivision(Emitter &b, Fn fn, Value x, Value y, bool isSigned) {
  Type type = x.getType();
  Value zero = constant(b, type, 0), one = constant(b, type, 1);
  Value isZero = emit<arith::CmpIOp>(b, CmpIPredicate::eq, y, zero);
  Value divisor = select(b, isZero, one, y);
  if (!isSigned)
    return fn == Fn::rem ? emit<arith::RemUIOp>(b, x, divisor)
                         : select(b, isZero, zero, emit<arith::DivUIOp>(b, x, divisor));
  Value isMinusOne = emit<arith::CmpIOp>(b, CmpIPredicate::eq, y, constant(b, type, -1));
  divisor = select(b, isMinusOne, one, divisor);
  if (fn == Fn::rem)
    return emit<arith::RemSIOp>(b, x, divisor);
  Value quotient =
      select(b, isMinusOne, emit<arith::SubIOp>(b, zero, x), emit<arith::DivSIOp>(b, x, divisor));
  return select(b, isZero, zero, quotient);
}

Value emitIntegerFn(Emitter &b, Fn fn, Value x, Value y, bool isSigned) {
  Type type = x.getType();
  switch (fn) {
  case Fn::neg:
    return emit<arith::SubIOp>(b, constant(b, type, 0), x);
  case Fn::abs:
    return isSigned ? emit<math::AbsIOp>(b, x) : x;
  case Fn::add:
    return emit<arith::AddIOp>(b, x, y);
  case Fn::sub:
    return emit<arith::SubIOp>(b, x, y);
  case Fn::mul:
    return emit<arith::MulIOp>(b, x, y);
  case Fn::div:
  case Fn::rem:
    return emitDivision(b, fn, x, y, isSigned);
  case Fn::max:
  case Fn::at_least:
    return isSigned ? emit<arith::MaxSIOp>(b, x, y) : emit<arith::MaxUIOp>(b, x, y);
  case Fn::min:
    return isSigned ? emit<arith::MinSIOp>(b, x, y) : emit<arith::MinUIOp>(b, x, y);
  case Fn::bit_and:
    return emit<arith::AndIOp>(b, x, y);
  case Fn::bit_or:
    return emit<arith::OrIOp>(b, x, y);
  case Fn::bit_xor:
    return emit<arith::XOrIOp>(b, x, y);
  case Fn::shift_right:
    return emit<arith::ShRUIOp>(
        b, x, emit<arith::AndIOp>(b, y, constant(b, type, type.getIntOrFloatBitWidth() - 1)));
  case Fn::eq:
    return emit<arith::CmpIOp>(b, CmpIPredicate::eq, x, y);
  case Fn::ne:
    return emit<arith::CmpIOp>(b, CmpIPredicate::ne, x, y);
  case Fn::lt:
    return emit<arith::CmpIOp>(b, isSigned ? CmpIPredicate::slt : CmpIPredicate::ult, x, y);
  case Fn::le:
    return emit<arith::CmpIOp>(b, isSigned ? CmpIPredicate::sle : CmpIPredicate::ule, x, y);
  default:
    llvm_unreachable("not a function of integers");
  }
}

/// A function of one operand ignores `y`.
Value emitArithmetic(Emitter &b, Fn fn, Value x, Value y, Type dtype) {
  return isa<FloatType>(dtype) ? emitFloatFn(b, fn, x, y)
                               : emitIntegerFn(b, fn, x, y, !isUnsigned(dtype));
}

Value emitConvert(Emitter &b, Value value, Type from, Type to) {
  Type f32 = b.getF32Type();
  if (from == to)
    return value;
  if (is16BitFloat(from))
    return emitConvert(
        b, from.isF16() ? emit<arith::ExtFOp>(b, f32, value) : decodeBFloat16(b, value), f32, to);
  if (is16BitFloat(to)) {
    value = emitConvert(b, value, from, f32);
    return to.isF16() ? emit<arith::TruncFOp>(b, to, value) : encodeBFloat16(b, value);
  }
  if (to.isInteger(1))
    return emitArithmetic(b, Fn::ne, value, constant(b, value.getType(), 0), from);

  bool widens = from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth();
  if (isa<FloatType>(from)) {
    if (!isa<FloatType>(to))
      return saturateToInteger(b, value, to);
    return widens ? emit<arith::ExtFOp>(b, to, value) : emit<arith::TruncFOp>(b, to, value);
  }
  if (isa<FloatType>(to))
    return isUnsigned(from) ? emit<arith::UIToFPOp>(b, to, value)
                            : emit<arith::SIToFPOp>(b, to, value);
  if (!widens)
    return emit<arith::TruncIOp>(b, registerType(to), value);
  return isUnsigned(from) ? emit<arith::ExtUIOp>(b, registerType(to), value)
                          : emit<arith::ExtSIOp>(b, registerType(to), value);
}

} // namespace

Type storageType(Type dtype) {
  if (isa<FloatType>(dtype) && !dtype.isBF16())
    return dtype;
  return IntegerType::get(dtype.getContext(), std::max(8U, dtype.getIntOrFloatBitWidth()));
}

Value fromStorage(Emitter &b, Value value, Type dtype) {
  if (!dtype.isInteger(1))
    return value;
  return emit<arith::CmpIOp>(b, CmpIPredicate::ne, value, constant(b, value.getType(), 0));
}

Value toStorage(Emitter &b, Value value) {
  return value.getType().isInteger(1) ? emit<arith::ExtUIOp>(b, b.getI8Type(), value) : value;
}

TypedAttr storageAttr(TypedAttr value) {
  Type type = storageType(value.getType());
  if (type == value.getType())
    return value;
  APInt bits = isa<FloatAttr>(value) ? cast<FloatAttr>(value).getValue().bitcastToAPInt()
                                     : cast<IntegerAttr>(value).getValue();
  return IntegerAttr::get(type, bits.zext(type.getIntOrFloatBitWidth()));
}

Value emitFn(Emitter &b, MapOp map, ValueRange operands) {
  Type dtype = getElementTypeOrSelf(map.getInputs().back());
  if (map.getFn() == Fn::convert)
    return emitConvert(b, operands[0], dtype, map.getType().getElementType());
  if (map.getFn() == Fn::select)
    return select(b, operands[0], operands[1], operands[2]);
  return emitArithmetic(b, map.getFn(), operands.front(), operands.back(), dtype);
}

Value emitCombine(Emitter &b, Combiner combiner, Value accumulator, Value term, Type dtype) {
  return emitArithmetic(b, fnOf(combiner), accumulator, term, dtype);
}

} // namespace sdfuse::sd
