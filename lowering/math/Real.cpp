#include "lowering/math/Real.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd::elementary {
namespace {

template <typename Op, typename... Args>
Lanes create(Lanes beside, Args... args) {
  return {beside.builder, Op::create(*beside.builder, args...)};
}

Type elementType(Lanes x) { return getElementTypeOrSelf(x.value); }

Lanes splat(Lanes model, TypedAttr element) {
  if (auto vector = dyn_cast<VectorType>(model.value.getType()))
    element = SplatElementsAttr::get(vector, static_cast<Attribute>(element));
  return create<arith::ConstantOp>(model, element);
}

template <typename Op>
Lanes convert(Lanes x, Type element) {
  auto vector = dyn_cast<VectorType>(x.value.getType());
  return create<Op>(x, vector ? vector.clone(element) : element, x.value);
}

Lanes bitcast(Lanes x, Type element) { return convert<arith::BitcastOp>(x, element); }

template <typename Kind, typename Number>
Value valueLike(Kind model, Either<Kind, Number> operand) {
  return operand.lanes.value ? operand.lanes.value : model.constant(operand.number).value;
}

/// Creates `Op` from `leading`, `a` and `b`.
template <typename Op, typename Operand, typename... Leading>
Lanes binary(Operand a, Operand b, Leading... leading) {
  auto model = a.lanes.value ? a.lanes : b.lanes;
  Value lhs = valueLike(model, a);
  Value rhs = valueLike(model, b);
  return create<Op>(model, leading..., lhs, rhs);
}

Value anyLane(Mask mask) {
  auto type = dyn_cast<VectorType>(mask.value.getType());
  if (!type)
    return mask.value;
  auto flatType = VectorType::get(type.getNumElements(), type.getElementType());
  Value flat = mask.builder->createOrFold<vector::ShapeCastOp>(flatType, mask.value);
  return vector::ReductionOp::create(*mask.builder, vector::CombiningKind::OR, flat);
}

} // namespace

Format Real::format() const {
  return elementType(*this).isF32() ? Format{32, 23, 127} : Format{64, 52, 1023};
}

Real Real::constant(double number) const {
  return {splat(*this, FloatAttr::get(elementType(*this), number))};
}

Bits Bits::constant(uint64_t number) const {
  Type type = elementType(*this);
  return {splat(*this, IntegerAttr::get(type, APInt(type.getIntOrFloatBitWidth(), number)))};
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

Real operator-(Real x) { return {create<arith::NegFOp>(x, x.value)}; }
Real operator+(RealOperand a, RealOperand b) { return {binary<arith::AddFOp>(a, b)}; }
Real operator-(RealOperand a, RealOperand b) { return {binary<arith::SubFOp>(a, b)}; }
Real operator*(RealOperand a, RealOperand b) { return {binary<arith::MulFOp>(a, b)}; }
Real operator/(RealOperand a, RealOperand b) { return {binary<arith::DivFOp>(a, b)}; }
Real abs(Real x) { return {create<math::AbsFOp>(x, x.value)}; }
Real floor(Real x) { return {create<math::FloorOp>(x, x.value)}; }
Real sqrt(Real x) { return {create<math::SqrtOp>(x, x.value)}; }

Real fma(RealOperand a, RealOperand b, RealOperand addend) {
  Real model = a.lanes.value ? a.lanes : b.lanes;
  std::array operands{valueLike(model, a), valueLike(model, b), valueLike(model, addend)};
  return {create<math::FmaOp>(model, operands[0], operands[1], operands[2])};
}

Real copySign(Real magnitude, Real sign) {
  return {create<math::CopySignOp>(sign, magnitude.value, sign.value)};
}

Mask operator<(RealOperand a, RealOperand b) {
  return {binary<arith::CmpFOp>(a, b, arith::CmpFPredicate::OLT)};
}

Mask operator<=(RealOperand a, RealOperand b) {
  return {binary<arith::CmpFOp>(a, b, arith::CmpFPredicate::OLE)};
}

Mask equal(RealOperand a, RealOperand b) {
  return {binary<arith::CmpFOp>(a, b, arith::CmpFPredicate::OEQ)};
}

Real select(Mask condition, RealOperand whenTrue, RealOperand whenFalse) {
  return {binary<arith::SelectOp>(whenTrue, whenFalse, condition.value)};
}

Real polynomial(Real x, const PerFormat<double> &coefficients) {
  ArrayRef<double> terms = x.format().pick(coefficients);
  Real sum = x.constant(terms.back());
  for (double term : llvm::reverse(terms.drop_back()))
    sum = fma(sum, x, term);
  return sum;
}

//===----------------------------------------------------------------------===//
// Bits
//===----------------------------------------------------------------------===//

Bits bitsOf(Real x) { return {bitcast(x, x.builder->getIntegerType(x.format().width))}; }

Real fromBits(Bits bits) {
  Builder &types = *bits.builder;
  return {bitcast(bits, elementType(bits).isInteger(32) ? types.getF32Type() : types.getF64Type())};
}

Real shiftedInteger(Bits n) {
  Real model = fromBits(n);
  return fromBits(n | bitsOf(model.constant(model.format().integerShift())));
}

Real toFloat64(Real float32) {
  return {convert<arith::ExtFOp>(float32, float32.builder->getF64Type())};
}

Real toFloat32(Real float64) {
  return {convert<arith::TruncFOp>(float64, float64.builder->getF32Type())};
}

Bits bitsOfFloat16(Lanes x) {
  return {convert<arith::ExtUIOp>(bitcast(x, x.builder->getI16Type()), x.builder->getI32Type())};
}

Lanes float16FromBits(Bits bits) {
  Builder &types = *bits.builder;
  return bitcast(convert<arith::TruncIOp>(bits, types.getI16Type()), types.getF16Type());
}

Bits operator+(BitsOperand a, BitsOperand b) { return {binary<arith::AddIOp>(a, b)}; }
Bits operator-(BitsOperand a, BitsOperand b) { return {binary<arith::SubIOp>(a, b)}; }
Bits operator*(BitsOperand a, BitsOperand b) { return {binary<arith::MulIOp>(a, b)}; }
Bits operator&(BitsOperand a, BitsOperand b) { return {binary<arith::AndIOp>(a, b)}; }
Bits operator|(BitsOperand a, BitsOperand b) { return {binary<arith::OrIOp>(a, b)}; }
Bits operator^(BitsOperand a, BitsOperand b) { return {binary<arith::XOrIOp>(a, b)}; }
Bits operator<<(BitsOperand a, BitsOperand count) { return {binary<arith::ShLIOp>(a, count)}; }
Bits operator>>(BitsOperand a, BitsOperand count) { return {binary<arith::ShRUIOp>(a, count)}; }

Bits highProduct(Bits a, Bits b) {
  return {{a.builder, arith::MulUIExtendedOp::create(*a.builder, a.value, b.value).getHigh()}};
}

Mask operator<(BitsOperand a, BitsOperand b) {
  return {binary<arith::CmpIOp>(a, b, arith::CmpIPredicate::ult)};
}

Mask hasBit(Bits bits, int position) { return 0 < (bits & (uint64_t{1} << position)); }

Bits select(Mask condition, BitsOperand whenTrue, BitsOperand whenFalse) {
  return {binary<arith::SelectOp>(whenTrue, whenFalse, condition.value)};
}

//===----------------------------------------------------------------------===//
// Masks and control flow
//===----------------------------------------------------------------------===//

Mask operator!(Mask mask) {
  Value allTrue = splat(mask, mask.builder->getIntegerAttr(elementType(mask), 1)).value;
  return {create<arith::XOrIOp>(mask, mask.value, allTrue)};
}

Mask operator&(Mask a, Mask b) { return {create<arith::AndIOp>(a, a.value, b.value)}; }
Mask operator|(Mask a, Mask b) { return {create<arith::OrIOp>(a, a.value, b.value)}; }

Reals selectRarely(Mask condition, function_ref<Reals()> rare, const Reals &usual) {
  ImplicitLocOpBuilder &builder = *condition.builder;
  auto usualValues = llvm::map_to_vector(usual, [](Real x) { return x.value; });
  auto branch = scf::IfOp::create(builder, ValueRange(usualValues).getTypes(), anyLane(condition),
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);

  builder.setInsertionPointToStart(branch.thenBlock());
  SmallVector<Value> mixed;
  for (auto [whenTrue, whenFalse] : llvm::zip_equal(rare(), usual))
    mixed.push_back(select(condition, whenTrue, whenFalse).value);
  scf::YieldOp::create(builder, mixed);

  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, usualValues);
  return llvm::map_to_vector<3>(branch.getResults(), [&](Value x) { return Real{{&builder, x}}; });
}

Real iterate(Real start, function_ref<Real(Real)> step, function_ref<Mask(Real)> unfinished) {
  ImplicitLocOpBuilder &builder = *start.builder;
  auto loop = scf::WhileOp::create(
      builder, start.value.getType(), start.value,
      [&](OpBuilder &, Location, ValueRange current) {
        Real next = step({{&builder, current.front()}});
        scf::ConditionOp::create(builder, anyLane(unfinished(next)), next.value);
      },
      [&](OpBuilder &, Location, ValueRange next) { scf::YieldOp::create(builder, next); });
  return {{&builder, loop.getResult(0)}};
}

} // namespace sdfuse::sd::elementary
