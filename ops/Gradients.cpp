#include "ops/Gradients.h"

#include "ops/Catalogue.h"
#include "ops/Tracer.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace sdfuse::sd {
namespace {

/// What a primitive's rule sees: the operands, the result `y`, its gradient `g`, and the index of
/// the operand whose gradient is wanted.
struct Site {
  Results x;
  Tensor y;
  Tensor g;
  unsigned wanted;
};

Tensor gradient(MapOp op, const Site &site) {
  auto &[x, y, g, wanted] = site;
  bool isFirst = wanted == 0;
  auto routeToFirstIf = [&](Tensor condition) {
    return isFirst ? select(condition, site.g, 0) : select(condition, 0, site.g);
  };
  switch (op.getFn()) {
  case Fn::convert:
    return convert(g, x[0].dtype());
  case Fn::neg:
    return -g;
  case Fn::abs:
    return select(x[0] > 0, g, select(x[0] < 0, -g, 0));
  case Fn::sqrt:
    return g / (y + y);
  case Fn::exp:
    return g * y;
  case Fn::expm1:
    return g * exp(x[0]);
  case Fn::log:
    return g / x[0];
  case Fn::log1p:
    return g / (x[0] + 1);
  case Fn::sin:
    return g * map(Fn::cos, {x[0]});
  case Fn::cos:
    return -g * map(Fn::sin, {x[0]});
  case Fn::tan:
    return g * (1 + square(y));
  case Fn::asin:
    return g / sqrt((1 - x[0]) * (1 + x[0]));
  case Fn::acos:
    return -g / sqrt((1 - x[0]) * (1 + x[0]));
  case Fn::sinh:
    return g * map(Fn::cosh, {x[0]});
  case Fn::cosh:
    return g * map(Fn::sinh, {x[0]});
  case Fn::tanh:
    return g * ((1 - y) * (1 + y));
  case Fn::asinh: {
    // From here on 1 is lost beside the square, which may overflow.
    Tensor isLarge = abs(x[0]) > 0x1p28;
    return g / select(isLarge, abs(x[0]), sqrt(1 + square(select(isLarge, 0, x[0]))));
  }
  case Fn::acosh:
    return g / (sqrt(x[0] - 1) * sqrt(x[0] + 1));
  case Fn::atanh:
    return g / ((1 - x[0]) * (1 + x[0]));
  case Fn::erf:
    return g * (2 * std::numbers::inv_sqrtpi * exp(-square(x[0])));
  case Fn::add:
    return g;
  case Fn::sub:
    return isFirst ? g : -g;
  case Fn::mul:
    return g * x[1 - wanted];
  case Fn::div:
    return isFirst ? g / x[1] : -(g / x[1] * y);
  case Fn::rem:
    return isFirst ? g : -g * map(Fn::round, {(x[0] - y) / x[1]});
  case Fn::pow:
    return isFirst ? g * select(equal(x[1], 0), 0, x[1] * pow(x[0], x[1] - 1))
                   : g * y * log(select(equal(x[0], 0), 1, x[0]));
  case Fn::atan2:
    return g * (isFirst ? x[1] : -x[0]) / (square(x[0]) + square(x[1]));
  case Fn::max:
    return routeToFirstIf(x[0] >= x[1]);
  case Fn::min:
    return routeToFirstIf(x[0] <= x[1]);
  case Fn::at_least:
    return routeToFirstIf(y > x[1]);
  case Fn::select:
    return wanted == 1 ? select(x[0], g, 0) : select(x[0], 0, g);
  case Fn::floor:
  case Fn::ceil:
  case Fn::round:
  case Fn::bit_and:
  case Fn::bit_or:
  case Fn::bit_xor:
  case Fn::shift_right:
  case Fn::eq:
  case Fn::ne:
  case Fn::lt:
  case Fn::le:
    return {};
  }
  llvm_unreachable("unknown function");
}

/// For each element, the product of the others along `axes`. Zeros are set aside, so that nothing
/// is divided by one, and float64 keeps the whole product in range.
Tensor productOfOthers(Tensor x, ArrayRef<int64_t> axes) {
  Tensor wide = convert(x, x.builder().getF64Type());
  Tensor isZero = equal(wide, 0);
  Tensor nonzero = select(isZero, 1, wide);
  Tensor zeros = convert(isZero, wide.dtype());
  Tensor otherZeros = sum(zeros, axes, KeepDims::Yes) - zeros;
  Tensor others = reduce(Combiner::prod, nonzero, axes, KeepDims::Yes) / nonzero;
  // A lone zero among the others stays a factor, for the sake of the second derivative.
  Tensor zeroFactors = select(isZero, wide, 0);
  Tensor loneZero = sum(zeroFactors, axes, KeepDims::Yes) - zeroFactors;
  return convert(
      select(equal(otherZeros, 0), others, select(equal(otherZeros, 1), others * loneZero, 0)),
      x.dtype());
}

Tensor gradient(ReduceOp op, const Site &site) {
  Tensor x = site.x[0];
  ArrayRef<int64_t> axes = op.getAxes();
  auto expand = [&](Tensor kept) { return placeAxes(kept, otherAxes(x.rank(), axes), x.shape()); };
  Tensor g = expand(convert(site.g, x.dtype()));
  if (op.getCombiner() == Combiner::sum)
    return g;
  if (op.getCombiner() == Combiner::prod)
    return g * productOfOthers(x, axes);
  // As in ND4J, the first of equal extremes takes the whole gradient.
  Tensor first = firstPositionOf(expand(site.y), x, axes, KeepDims::Yes);
  return select(equal(positionsWithin(x, axes), first), g, 0);
}

Tensor gradient(ScanOp op, const Site &site) {
  int64_t axis = op.getAxisAttr().getInt();
  return reverse(site.g.create<ScanOp>(site.g.type(), reverse(site.g, axis).value(), axis), axis);
}

Tensor gradient(ContractOp op, const Site &site) {
  // The result's gradient takes the place of the operand, whose loops become those of the result.
  ArrayRef<int64_t> lhs = op.getLhsLoops(), rhs = op.getRhsLoops();
  if (site.wanted == 0)
    return contractInOrder(site.g, site.g.axes(), site.x[1], rhs, lhs, std::ssize(lhs));
  return contractInOrder(site.x[0], lhs, site.g, site.g.axes(), rhs, std::ssize(rhs));
}

Tensor gradient(ViewOp op, const Site &site) {
  SmallVector<int64_t> repeated = otherAxes(site.g.rank(), op.getAxes());
  Axes back = positionsIn(op.getAxes(), otherAxes(site.g.rank(), repeated));
  return placeAxes(sum(site.g, repeated), back, site.x[0].shape());
}

Tensor gradient(ReinterpretOp, const Site &site) { return reshape(site.g, site.x[0].shape()); }

Tensor gradient(AssumeShapeOp, const Site &site) { return assumeShape(site.g, site.x[0].shape()); }

Tensor gradient(JoinOp op, const Site &site) {
  int64_t axis = op.getAxisAttr().getInt();
  Extent start = 0;
  for (Tensor before : ArrayRef(site.x).take_front(site.wanted))
    start = start + before.extent(axis);
  return sliceAlong(site.g, axis, start, site.x[site.wanted].extent(axis));
}

Tensor gradient(LoadOp op, const Site &site) {
  return spread(site.g, op.getPosition().getResults(), site.x[0].shape(),
                ArrayRef(site.x).drop_front());
}

Tensor gradient(SpreadOp op, const Site &site) {
  return load(site.g, op.getPosition().getResults(), site.x[0].shape(),
              ArrayRef(site.x).drop_front());
}

Tensor gradient(GateOp op, const Site &site) {
  return op.getOpen() ? select(site.x[1], site.g, 0) : Tensor();
}

/// Through the op's Bp op if it has one.
Results namedOpGradients(ImplicitLocOpBuilder &builder, NamedOp op, ArrayRef<Tensor> incoming) {
  const OpInfo &info = opInfo(op);
  if (info.backwardOp.empty())
    return differentiateByDecomposing(builder, op, incoming);

  SmallVector<Value> operands(op->getOperands());
  operands.push_back(incoming.front().value());
  NamedOp backward = createNamedOp(builder, info.backwardOp, operands, op->getAttrs());
  Results gradients;
  unsigned next = 0;
  for (size_t index : llvm::seq(op->getNumOperands())) {
    bool hasGradient = info.operandAt(index, op->getNumOperands()).hasGradient();
    gradients.emplace_back(builder, hasGradient ? backward->getResult(next++) : Value());
  }
  return gradients;
}

class Backpropagation {
public:
  explicit Backpropagation(ImplicitLocOpBuilder &builder) : builder(builder) {}

  /// Marks a float value as one that depends on what is differentiated for.
  void activate(Value value) {
    if (isa<FloatType>(getElementTypeOrSelf(value)))
      active.insert(value);
  }

  bool readsActiveValue(Operation *op) const {
    return llvm::any_of(op->getOperands(), [&](Value value) { return active.contains(value); });
  }

  void accumulate(Value value, Tensor gradient) {
    if (!gradient || !active.contains(value))
      return;
    gradient = assumeShape(convert(gradient, getElementTypeOrSelf(value)), shapeOf(value));
    Tensor &total = gradients[value];
    total = total ? total + gradient : gradient;
  }

  Tensor gradientOf(Value value) const { return gradients.lookup(value); }

  void propagate(Operation *op) {
    Results incoming(llvm::map_range(op->getResults(), [&](Value v) { return gradientOf(v); }));
    if (llvm::none_of(incoming, [](Tensor gradient) { return static_cast<bool>(gradient); }))
      return;
    builder.setLoc(op->getLoc());
    if (auto named = dyn_cast<NamedOp>(op)) {
      for (auto [operand, gradient] :
           llvm::zip(op->getOperands(), namedOpGradients(builder, named, incoming)))
        accumulate(operand, gradient);
      return;
    }
    Site site{{}, Tensor(builder, op->getResult(0)), incoming.front(), 0};
    for (Value operand : op->getOperands())
      site.x.emplace_back(builder, operand);
    for (OpOperand &operand : op->getOpOperands()) {
      if (!active.contains(operand.get()))
        continue;
      site.wanted = operand.getOperandNumber();
      llvm::TypeSwitch<Operation *>(op)
          .Case<MapOp, ReduceOp, ScanOp, ContractOp, ViewOp, ReinterpretOp, AssumeShapeOp, JoinOp,
                LoadOp, SpreadOp, GateOp>(
              [&](auto primitive) { accumulate(operand.get(), gradient(primitive, site)); });
    }
  }

private:
  ImplicitLocOpBuilder &builder;
  DenseSet<Value> active;
  DenseMap<Value, Tensor> gradients;
};

} // namespace

Results backpropagate(ImplicitLocOpBuilder &builder, Block::iterator first,
                      ArrayRef<Tensor> outputs, ArrayRef<Tensor> incoming, ArrayRef<Tensor> wrt) {
  Backpropagation state(builder);
  for (Tensor value : wrt)
    if (value)
      state.activate(value.value());

  SmallVector<Operation *> path;
  for (Operation &op : llvm::make_range(first, builder.getInsertionPoint())) {
    if (!state.readsActiveValue(&op))
      continue;
    path.push_back(&op);
    for (Value result : op.getResults())
      state.activate(result);
  }

  Location location = builder.getLoc();
  for (auto [output, gradient] : llvm::zip_equal(outputs, incoming))
    state.accumulate(output.value(), gradient);
  for (Operation *op : llvm::reverse(path))
    state.propagate(op);
  builder.setLoc(location);
  return Results(
      llvm::map_range(wrt, [&](Tensor value) { return state.gradientOf(value.value()); }));
}

} // namespace sdfuse::sd
