#include "jit/formats/samediff/Spell.h"

#include "jit/compile/Diagnostics.h"
#include "jit/compile/Types.h"
#include "jit/support/Fail.h"
#include "ops/Tracer.h"

#include "llvm/ADT/TypeSwitch.h"

namespace sdfuse::samediff {
namespace {

using sd::Axes;
using sd::Fn;
using sd::positionsIn;

/// The op that is a scalar function, where there is one for any operands.
llvm::StringRef opFor(Fn fn) {
  static const llvm::DenseMap<Fn, llvm::StringRef> renamed = {
      {Fn::round, "rint"},   {Fn::sub, "subtract"},     {Fn::mul, "multiply"},
      {Fn::div, "divide"},   {Fn::pow, "Pow"},          {Fn::atan2, "tf_atan2"},
      {Fn::max, "maximum"},  {Fn::at_least, "maximum"}, {Fn::min, "minimum"},
      {Fn::eq, "equals"},    {Fn::ne, "not_equals"},    {Fn::lt, "less"},
      {Fn::le, "less_equal"}};
  return renamed.lookup_or(fn, stringifyFn(fn));
}

/// Empty for a function that is not one of bools.
llvm::StringRef connectiveFor(Fn fn) {
  return fn == Fn::bit_and || fn == Fn::min  ? "and"
         : fn == Fn::bit_or || fn == Fn::max ? "or"
         : fn == Fn::bit_xor                 ? "xor"
                                             : "";
}

sd::Shape pick(llvm::ArrayRef<sd::Extent> shape, llvm::ArrayRef<int64_t> axes) {
  return sd::Shape(llvm::map_range(axes, [&](int64_t axis) { return shape[axis]; }));
}

Axes concatenate(std::initializer_list<llvm::ArrayRef<int64_t>> lists) {
  Axes all;
  for (llvm::ArrayRef<int64_t> list : lists)
    llvm::append_range(all, list);
  return all;
}

/// For inputs that are not empty. It may be minus infinity.
double lowerBoundOf(mlir::AffineExpr expr) {
  auto operation = dyn_cast<mlir::AffineBinaryOpExpr>(expr);
  if (!operation) {
    auto number = dyn_cast<mlir::AffineConstantExpr>(expr);
    return number ? static_cast<double>(number.getValue()) : 1;
  }
  double lhs = lowerBoundOf(operation.getLHS()), rhs = lowerBoundOf(operation.getRHS());
  if (expr.getKind() == mlir::AffineExprKind::Add)
    return lhs + rhs;
  if (lhs < 0 || rhs < 0)
    return -HUGE_VAL;
  return expr.getKind() == mlir::AffineExprKind::Mul ? lhs * rhs : 0;
}

/// ND4J's arithmetic broadcasts, so a term may still lack what a view repeats: it may be a scalar,
/// or have an extent of 1 where its value has another.
class Speller {
public:
  explicit Speller(Emitter &emit) : emit(emit) {}

  /// Returns a guard if `term` may have other extents than the type of `value` says.
  std::optional<Term> bind(mlir::Value value, Term term) {
    sd::Shape actual = std::exchange(term.shape, sd::shapeOf(value));
    terms[value] = term;
    return guardOf(areEqual(actual, term.shape));
  }
  /// With the whole shape of `value`.
  Term whole(mlir::Value value) { return emit.broadcast(termFor(value), sd::shapeOf(value)); }

  /// If `op` is a check or an assumption: a 0, whose computation fails where that does not hold.
  std::optional<Term> guardFor(mlir::Operation *op) {
    std::optional<Term> holds;
    if (auto require = dyn_cast<sd::RequireOp>(op))
      holds = whole(require.getCondition());
    if (auto assumption = dyn_cast<sd::AssumeNonNegativeOp>(op))
      if (mlir::AffineExpr expr = assumption.getMap().getResult(0); lowerBoundOf(expr) < 0)
        holds =
            emit.binary("less_equal", emit.extent(0), emit.extent(sd::Extent(expr)), DType::Bool);
    if (auto assumption = dyn_cast<sd::AssumeShapeOp>(op))
      holds = areEqual(sd::shapeOf(assumption.getInput()), sd::shapeOf(assumption.getType()));
    return guardOf(holds);
  }

  /// `x`, which can only be had once `guard` has.
  Term guarded(const Term &x, const Term &guard) {
    DType dtype = x.dtype == DType::Bool ? DType::Int64 : x.dtype;
    return emit.convert(emit.binary("subtract", emit.convert(x, dtype), emit.convert(guard, dtype)),
                        x.dtype);
  }

private:
  std::optional<Term> guardOf(const std::optional<Term> &holds) {
    if (!holds)
      return std::nullopt;
    Term index = emit.reshape(
        emit.binary("subtract", emit.extent(1), emit.convert(*holds, DType::Int64)), sd::Extent(1));
    Term zeros = emit.constant(Array::zeros(DType::Int64, {1}));
    return emit.reshape(emit.op("gather", {zeros, index}, DType::Int64, {1}), {});
  }

  /// Nothing if they always are.
  std::optional<Term> areEqual(llvm::ArrayRef<sd::Extent> lhs, llvm::ArrayRef<sd::Extent> rhs) {
    std::optional<Term> all;
    for (auto [left, right] : llvm::zip_equal(lhs, rhs)) {
      if (left == right)
        continue;
      Term same = emit.binary("equals", emit.extent(left), emit.extent(right), DType::Bool);
      all = all ? emit.binary("and", *all, same) : same;
    }
    return all;
  }

  Term termFor(mlir::Value value) {
    if (auto found = terms.find(value); found != terms.end())
      return found->second;
    Term term =
        llvm::TypeSwitch<mlir::Operation *, Term>(value.getDefiningOp())
            .Case<sd::ConstantOp, sd::ExtentOp, sd::IotaOp, sd::MapOp, sd::ReduceOp, sd::ScanOp,
                  sd::ContractOp, sd::ViewOp, sd::ReinterpretOp, sd::JoinOp, sd::LoadOp,
                  sd::SpreadOp, sd::GateOp, sd::AssumeShapeOp>([&](auto op) { return spell(op); })
            .Default([](mlir::Operation *op) -> Term {
              fail("it needs '{0}', which ND4J lacks", op->getName().getStringRef());
            });
    return terms[value] = term;
  }

  Term spell(sd::ConstantOp op) {
    return emit.constant(toArray(cast<mlir::DenseElementsAttr>(op.getValue())));
  }
  Term spell(sd::ExtentOp op) { return emit.extent(sd::Extent(op.getMap().getResult(0))); }
  Term spell(sd::IotaOp op) {
    return emit.convert(emit.positions(sd::shapeOf(op.getType()).front()), dtypeOf(op.getType()));
  }
  Term spell(sd::ReinterpretOp op) {
    return emit.reshape(whole(op.getInput()), sd::shapeOf(op.getType()));
  }
  Term spell(sd::GateOp op) {
    Term x = termFor(op.getInput());
    return op.getOpen() ? x : emit.unary("stop_gradient", x);
  }
  Term spell(sd::AssumeShapeOp op) {
    Term x = whole(op.getInput());
    x.shape = sd::shapeOf(op.getType());
    return x;
  }
  Term spell(sd::ScanOp op) {
    Term x = whole(op.getInput());
    return emit.op("cumsum", x, x.dtype, x.shape, {{"axes", static_cast<int64_t>(op.getAxis())}});
  }
  Term spell(sd::JoinOp op) {
    return emit.op("concat", allWhole(op.getInputs()), dtypeOf(op.getType()),
                   sd::shapeOf(op.getType()), {{"axis", static_cast<int64_t>(op.getAxis())}});
  }

  llvm::SmallVector<Term> allWhole(mlir::ValueRange values) {
    return llvm::map_to_vector(values, [&](mlir::Value value) { return whole(value); });
  }

  Term spell(sd::MapOp op) {
    Fn fn = op.getFn();
    DType dtype = dtypeOf(op.getType());
    if (fn == Fn::select || (dtype == DType::Bool && !connectiveFor(fn).empty()))
      return emit.op(fn == Fn::select ? "Where" : connectiveFor(fn), allWhole(op.getInputs()),
                     dtype, sd::shapeOf(op.getType()));
    Term x = termFor(op.getInputs().front());
    if (fn == Fn::convert)
      return emit.convert(x, dtype);
    if (fn != Fn::rem && !sd::findOp(opFor(fn)))
      fail("it needs the bits of integers");
    if (op.getInputs().size() == 1)
      return emit.unary(opFor(fn), x);
    Term y = termFor(op.getInputs().back());
    if (fn == Fn::rem)
      return emit.binary("multiply", emit.unary("sign", x),
                         emit.binary("floormod", emit.unary("abs", x), emit.unary("abs", y)));
    return emit.binary(opFor(fn), x, y, dtype);
  }

  Term spell(sd::ReduceOp op) {
    Term x = whole(op.getInput());
    if (op.getAxes().empty())
      return x;
    std::string name = x.dtype != DType::Bool
                           ? "reduce_" + stringifyCombiner(op.getCombiner()).str()
                       : op.getCombiner() == sd::Combiner::max ? "any"
                                                               : "all";
    return emit.op(name, x, x.dtype, sd::shapeOf(op.getType()), {{"axes", op.getAxes()}});
  }

  Term spell(sd::ViewOp op) {
    Term x = termFor(op.getInput());
    if (x.shape.empty())
      return x;
    llvm::ArrayRef<int64_t> axes = op.getAxes();
    sd::Shape placed(op.getType().getRank(), 1);
    Axes order = sd::axisRange(0, x.rank()), moved;
    for (int64_t axis : order) {
      if (x.shape[axis] != 1 && axes[axis] != sd::ViewOp::dropped) {
        placed[axes[axis]] = x.shape[axis];
        moved.push_back(axes[axis]);
      }
    }
    if (!llvm::is_sorted(moved))
      llvm::sort(order, [&](int64_t lhs, int64_t rhs) { return axes[lhs] < axes[rhs]; });
    return emit.reshape(emit.permute(x, order), placed);
  }

  /// As a stack of matrix products.
  Term spell(sd::ContractOp op) {
    llvm::ArrayRef<int64_t> lhs = op.getLhsLoops(), rhs = op.getRhsLoops();
    sd::Shape loops = op.getLoopShape();
    int64_t rank = op.getType().getRank();
    Axes batch, rows, columns, summed = sd::axisRange(rank, std::ssize(loops));
    for (int64_t loop : sd::axisRange(0, rank))
      (!llvm::is_contained(rhs, loop)   ? rows
       : !llvm::is_contained(lhs, loop) ? columns
                                        : batch)
          .push_back(loop);
    auto matrices = [&](const Axes &first, const Axes &second) {
      sd::Shape shape{product(pick(loops, first)), product(pick(loops, second))};
      if (!batch.empty())
        shape.insert(shape.begin(), product(pick(loops, batch)));
      return shape;
    };
    auto arrange = [&](mlir::Value operand, llvm::ArrayRef<int64_t> its, const Axes &first,
                       const Axes &second) {
      Axes order = positionsIn(its, concatenate({batch, first, second}));
      return emit.reshape(emit.permute(whole(operand), order), matrices(first, second));
    };
    Term a = arrange(op.getLhs(), lhs, rows, summed),
         b = arrange(op.getRhs(), rhs, summed, columns);
    Term products = emit.op("matmul", {a, b}, a.dtype, matrices(rows, columns));
    Axes order = concatenate({batch, rows, columns});
    return emit.permute(emit.reshape(products, pick(loops, order)),
                        positionsIn(order, sd::axisRange(0, rank)));
  }

  /// The position along one axis, for each element of `shape`.
  Term coordinate(const sd::LinearForm &form, llvm::ArrayRef<sd::Extent> shape,
                  mlir::ValueRange indices) {
    Term total = emit.extent(form.offset);
    for (auto [loop, coefficient] : llvm::enumerate(form.coefficients)) {
      if (coefficient == 0)
        continue;
      Term term;
      if (loop < shape.size()) {
        sd::Shape along(shape.size(), 1);
        along[loop] = shape[loop];
        term = emit.reshape(emit.positions(shape[loop]), along);
      } else {
        term = termFor(indices[loop - shape.size()]);
      }
      total = plus(total, times(term, coefficient));
    }
    return total;
  }

  Term plus(const Term &x, const Term &y) { return x.number == 0 ? y : emit.binary("add", x, y); }
  Term times(const Term &x, sd::Extent factor) {
    return factor == 1 || x.number == 0 ? x : emit.binary("multiply", x, emit.extent(factor));
  }

  /// For each element of `shape`, in a list: 1 more than its row-major position in `space`, or 0 if
  /// it falls outside. With a spare element in front, neither a load nor a spread needs a select.
  Term addresses(mlir::AffineMap position, llvm::ArrayRef<sd::Extent> shape,
                 mlir::ValueRange indices, llvm::ArrayRef<sd::Extent> space) {
    Term address = emit.extent(0), inside = emit.extent(1);
    for (auto [expr, extent] : llvm::zip(position.getResults(), space)) {
      Term at = coordinate(sd::asLinearForm(expr, position.getNumDims()).value_or(sd::LinearForm()),
                           shape, indices);
      address = plus(times(address, extent), at);
      auto loop = dyn_cast<mlir::AffineDimExpr>(expr);
      if (loop && loop.getPosition() < shape.size() && shape[loop.getPosition()] == extent)
        continue;
      for (const Term &holds : {emit.binary("less_equal", emit.extent(0), at, DType::Bool),
                                emit.binary("less", at, emit.extent(extent), DType::Bool)})
        inside = emit.binary("multiply", inside, emit.convert(holds, DType::Int64));
    }
    address = emit.binary("multiply", plus(address, emit.extent(1)), inside);
    return emit.reshape(emit.broadcast(address, shape), product(shape));
  }

  Term spell(sd::LoadOp op) {
    Term source = whole(op.getSource());
    sd::Shape shape = sd::shapeOf(op.getType());
    sd::Extent size = product(source.shape);
    Term outside = emit.constant(toArray(mlir::DenseElementsAttr::get(
        sd::tensorType(sd::Extent(1), op.getType().getElementType()), op.getOutside())));
    Term padded =
        emit.op("concat", {outside, emit.reshape(source, size)}, source.dtype, {size + 1});
    Term at = addresses(op.getPosition(), shape, op.getIndices(), source.shape);
    return emit.reshape(emit.op("gather", {padded, at}, source.dtype, at.shape), shape);
  }

  Term spell(sd::SpreadOp op) {
    Term updates = whole(op.getUpdates());
    sd::Shape shape = sd::shapeOf(op.getType());
    sd::Extent size = product(shape);
    Term at = addresses(op.getPosition(), updates.shape, op.getIndices(), shape);
    Term zeros = emit.broadcast(emit.scalar(0, updates.dtype), size + 1);
    Term sums = emit.op("scatter_add", {zeros, at, emit.reshape(updates, at.shape)}, zeros.dtype,
                        zeros.shape);
    int64_t afterSpare = 1, toEnd = -1;
    return emit.reshape(
        emit.op("slice", sums, sums.dtype, {size}, {{"begin", afterSpare}, {"size", toEnd}}),
        shape);
  }

  Emitter &emit;
  llvm::DenseMap<mlir::Value, Term> terms;
};

} // namespace

llvm::SmallVector<Term> spell(Emitter &emitter, mlir::Operation *op, llvm::ArrayRef<Term> operands,
                              sd::KnownValues &known) {
  mlir::Block scratch;
  mlir::ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
  builder.setInsertionPointToEnd(&scratch);
  Diagnostics diagnostics(op->getContext());
  sd::Results results = sd::decompose(builder, cast<sd::NamedOp>(op), &known);
  if (results.empty())
    diagnostics.raise();

  Speller speller(emitter);
  // We would compile again for a call that breaks an assumption. A file can only fail.
  std::optional<Term> guards;
  auto addGuard = [&](const std::optional<Term> &guard) {
    if (guard)
      guards = guards ? speller.guarded(*guards, *guard) : *guard;
  };
  for (auto [value, term] : llvm::zip(op->getOperands(), operands))
    addGuard(speller.bind(value, term));
  auto terms = llvm::map_to_vector(results, [&](sd::Tensor x) { return speller.whole(x.value()); });
  for (mlir::Operation &primitive : scratch)
    addGuard(speller.guardFor(&primitive));
  if (guards)
    for (Term &term : terms)
      term = speller.guarded(term, *guards);
  return terms;
}

} // namespace sdfuse::samediff
