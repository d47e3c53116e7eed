#include "lowering/backend/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace sdfuse::sd {

Index::Index(Emitter &builder, OpFoldResult value) : owner(&builder) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    number = *constant;
  else
    dynamic = cast<Value>(value);
}

std::optional<int64_t> Index::upperBound() const {
  if (!dynamic)
    return number;
  auto smaller = dynamic.getDefiningOp<arith::MinSIOp>();
  return smaller ? getConstantIntValue(smaller.getRhs()) : std::nullopt;
}

Value Index::value(Emitter &builder) const {
  return dynamic ? dynamic : arith::ConstantIndexOp::create(builder, number);
}

OpFoldResult Index::mixed(Emitter &builder) const {
  return dynamic ? OpFoldResult(dynamic) : builder.getIndexAttr(number);
}

template <typename Op>
Index Index::combine(Index lhs, Index rhs, int64_t (*fold)(int64_t, int64_t)) {
  if (lhs.isStatic() && rhs.isStatic())
    return fold(lhs.number, rhs.number);
  Emitter &builder = *(lhs.dynamic ? lhs.owner : rhs.owner);
  Value left = lhs.value(builder), right = rhs.value(builder);
  return {builder, Op::create(builder, left, right).getResult()};
}

Index operator+(Index lhs, Index rhs) {
  if (lhs == 0 || rhs == 0)
    return lhs == 0 ? rhs : lhs;
  return Index::combine<arith::AddIOp>(lhs, rhs, [](int64_t a, int64_t b) { return a + b; });
}

Index operator-(Index lhs, Index rhs) {
  if (rhs == 0 || lhs == rhs)
    return rhs == 0 ? lhs : 0;
  return Index::combine<arith::SubIOp>(lhs, rhs, [](int64_t a, int64_t b) { return a - b; });
}

Index operator*(Index lhs, Index rhs) {
  if (lhs == 0 || rhs == 1)
    return lhs;
  if (rhs == 0 || lhs == 1)
    return rhs;
  return Index::combine<arith::MulIOp>(lhs, rhs, [](int64_t a, int64_t b) { return a * b; });
}

Index operator/(Index lhs, Index rhs) {
  if (lhs == 0 || rhs == 1)
    return lhs;
  return Index::combine<arith::DivUIOp>(lhs, rhs, [](int64_t a, int64_t b) { return a / b; });
}

Index operator%(Index lhs, Index rhs) {
  if (lhs == 0 || rhs == 1)
    return 0;
  return Index::combine<arith::RemUIOp>(lhs, rhs, [](int64_t a, int64_t b) { return a % b; });
}

Index min(Index lhs, Index rhs) {
  return Index::combine<arith::MinSIOp>(lhs, rhs,
                                        [](int64_t a, int64_t b) { return std::min(a, b); });
}

Index max(Index lhs, Index rhs) {
  return Index::combine<arith::MaxSIOp>(lhs, rhs,
                                        [](int64_t a, int64_t b) { return std::max(a, b); });
}

Index product(ArrayRef<Index> factors) {
  int64_t known = 1;
  Index unknown = 1;
  for (Index factor : factors) {
    if (factor.isStatic())
      known *= factor.valueOr(1);
    else
      unknown = unknown * factor;
  }
  return unknown * known;
}

static Value compare(Emitter &builder, arith::CmpIPredicate predicate, Index lhs, Index rhs) {
  Value left = lhs.value(builder), right = rhs.value(builder);
  return arith::CmpIOp::create(builder, predicate, left, right);
}

Value isEqual(Emitter &builder, Index lhs, Index rhs) {
  return compare(builder, arith::CmpIPredicate::eq, lhs, rhs);
}

Value isLess(Emitter &builder, Index lhs, Index rhs) {
  return compare(builder, arith::CmpIPredicate::slt, lhs, rhs);
}

Value emitNot(Emitter &builder, Value condition) {
  return arith::XOrIOp::create(builder, condition, arith::ConstantIntOp::create(builder, 1, 1));
}

void emitLoop(Emitter &builder, Index begin, Index end, int64_t step, Carried &carried,
              function_ref<void(Index)> body) {
  if (begin == end)
    return;
  if (begin.isStatic() && end.isStatic() && end.valueOr(0) - begin.valueOr(0) <= step)
    return body(begin);
  Value from = begin.value(builder), to = end.value(builder), by = Index(step).value(builder);
  auto loop = scf::ForOp::create(builder, from, to, by, carried,
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  llvm::copy(loop.getRegionIterArgs(), carried.begin());
  body(Index(builder, loop.getInductionVar()));
  scf::YieldOp::create(builder, carried);
  llvm::copy(loop.getResults(), carried.begin());
}

void emitLoop(Emitter &builder, Index begin, Index end, int64_t step,
              function_ref<void(Index)> body) {
  Carried nothing;
  emitLoop(builder, begin, end, step, nothing, body);
}

void emitIf(Emitter &builder, Value condition, function_ref<void()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(builder, condition, /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(branch.thenYield());
  body();
}

Value emitIfElse(Emitter &builder, Value condition, function_ref<Value()> whenTrue,
                 function_ref<Value()> whenFalse) {
  // The callbacks get `builder` itself, pointing into their region.
  auto yielding = [&](function_ref<Value()> body) {
    return [&builder, body](OpBuilder &, Location) {
      Value result = body();
      scf::YieldOp::create(builder, result ? ValueRange(result) : ValueRange());
    };
  };
  auto branch = scf::IfOp::create(builder, condition, yielding(whenTrue), yielding(whenFalse));
  return branch.getNumResults() > 0 ? branch.getResult(0) : Value();
}

} // namespace sdfuse::sd
