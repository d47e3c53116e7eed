#include "ops/Tracer.h"

#include "dialect/Elements.h"
#include "ops/Catalogue.h"
#include "ops/Gradients.h"

#include "mlir/IR/OwningOpRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

#include "ops/NamedOp.cpp.inc"

namespace sdfuse::sd {
namespace {

using DetachedOp = OwningOpRef<Operation *>;

/// An op with no results and no block: enough to decompose.
DetachedOp createDetached(Location location, StringRef name, ValueRange operands,
                          ArrayRef<NamedAttribute> attributes) {
  OperationState state(location, (SDDialect::getDialectNamespace() + "." + name).str(), operands,
                       TypeRange(), attributes);
  return Operation::create(state);
}

/// A forward op traced on copies of its operands, so that two operands that are one value, or that
/// depend on each other, still get separate gradients.
struct ForwardTrace {
  /// Null where an operand has no gradient.
  Results leaves;
  Results results;
  Operation *firstOp = nullptr;
};

ForwardTrace traceForward(ImplicitLocOpBuilder &builder, const OpInfo &info, ValueRange operands,
                          Operation *blamed, KnownValues *known = nullptr) {
  ForwardTrace trace;
  SmallVector<Value> copies;
  for (auto [index, operand] : llvm::enumerate(operands)) {
    Tensor leaf;
    if (info.operandAt(index, operands.size()).hasGradient() &&
        isa<FloatType>(getElementTypeOrSelf(operand))) {
      leaf = Tensor(builder, operand).create<MapOp>(operand.getType(), Fn::convert, operand);
      if (!trace.firstOp)
        trace.firstOp = leaf.value().getDefiningOp();
    }
    trace.leaves.push_back(leaf);
    copies.push_back(leaf ? leaf.value() : operand);
  }
  DetachedOp forward = createDetached(builder.getLoc(), info.name, copies, blamed->getAttrs());
  trace.results = Tracer(builder, cast<NamedOp>(*forward), blamed, known).run();
  return trace;
}

Results propagateThrough(ImplicitLocOpBuilder &builder, const ForwardTrace &trace,
                         ArrayRef<Tensor> incoming) {
  if (!trace.firstOp)
    return Results(trace.leaves.size());
  return backpropagate(builder, Block::iterator(trace.firstOp), trace.results, incoming,
                       trace.leaves);
}

} // namespace

SmallVector<Input> Tracer::allStoredOperands() {
  const OpInfo &info = opInfo(op);
  SmallVector<Input> inputs;
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    const OperandInfo &about = info.operandAt(index, op->getNumOperands());
    std::string name =
        about.arity == Arity::Variadic ? "input " + std::to_string(index) : about.name.str();
    inputs.push_back({{builder, operand}, name, getElementTypeOrSelf(operand)});
  }
  return inputs;
}

SmallVector<Input> Tracer::allOperands() {
  SmallVector<Input> inputs = allStoredOperands();
  const Input *firstFloat = llvm::find_if(inputs, std::mem_fn(&Tensor::isFloat));
  if (firstFloat != inputs.end() && is16BitFloat(firstFloat->dtype()))
    narrowType = firstFloat->dtype();
  for (Input &input : inputs)
    input = input.with(widened(input));
  return inputs;
}

void Tracer::require(Tensor condition, const Twine &message) {
  Tensor holds = reduce(Combiner::min, condition, condition.axes());
  RequireOp::create(builder, holds.value(),
                    (opInfo(blamed).name + ": " + subjectOf(blamed) + message).str());
}

Results Tracer::call(StringRef name, ValueRange operands, ArrayRef<NamedAttribute> attributes) {
  DetachedOp callee = createDetached(builder.getLoc(), name, operands, attributes);
  return Tracer(builder, cast<NamedOp>(*callee), blamed, &known).run();
}

Results Tracer::run() {
  Results results = op.decompose(*this);
  for (Tensor &result : results)
    if (narrowType && result.dtype().isF32())
      result = convert(result, narrowType);
  return results;
}

Results Tracer::differentiateForwardOp(bool hasIncoming) {
  const OpInfo &forward = *findOp(opInfo(op).forwardOp);
  SmallVector<Input> inputs = allStoredOperands();
  Input incoming = hasIncoming ? inputs.pop_back_val() : Input();

  // Integer labels and weights get gradients too, in the dtype of the first operand.
  SmallVector<Value> operands;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    bool needsFloat = !input.isFloat() && forward.operandAt(index, inputs.size()).hasGradient();
    Type floatType = inputs.front().isFloat() ? inputs.front().dtype() : builder.getF32Type();
    operands.push_back((needsFloat ? convert(input, floatType) : input).value());
  }
  ForwardTrace trace = traceForward(builder, forward, operands, blamed, &known);
  if (trace.results.empty() ||
      !expect().isFloat(incoming).shape(incoming, trace.results[0].shape()))
    return {};

  Tensor result = trace.results[0];
  Tensor seed =
      incoming ? assumeShape(convert(incoming, result.dtype()), result.shape()) : result.filled(1);
  Results gradients;
  for (auto [leaf, gradient] : llvm::zip(trace.leaves, propagateThrough(builder, trace, seed)))
    if (leaf)
      gradients.push_back(gradient ? gradient : leaf.filled(0));
  return gradients;
}

Results decompose(ImplicitLocOpBuilder &builder, NamedOp op, KnownValues *known) {
  return Tracer(builder, op, op, known).run();
}

Results differentiateByDecomposing(ImplicitLocOpBuilder &builder, NamedOp op,
                                   ArrayRef<Tensor> incoming) {
  return propagateThrough(builder, traceForward(builder, opInfo(op), op->getOperands(), op),
                          incoming);
}

FailureOr<SmallVector<Type>> inferResultTypes(NamedOp op, KnownValues *known) {
  Block scratch;
  ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
  builder.setInsertionPointToEnd(&scratch);
  Results results = decompose(builder, op, known);
  if (results.empty())
    return failure();
  return SmallVector<Type>(llvm::map_range(results, [](Tensor result) { return result.type(); }));
}

NamedOp createNamedOp(ImplicitLocOpBuilder &builder, StringRef name, ValueRange operands,
                      ArrayRef<NamedAttribute> attributes, KnownValues *known) {
  DetachedOp untyped = createDetached(builder.getLoc(), name, operands, attributes);
  FailureOr<SmallVector<Type>> types = inferResultTypes(cast<NamedOp>(*untyped), known);
  if (failed(types))
    return {};
  return cast<NamedOp>(builder.create(
      OperationState(builder.getLoc(), (*untyped)->getName(), operands, *types, attributes)));
}

LogicalResult verifyByTracing(Operation *op) {
  FailureOr<SmallVector<Type>> inferred = inferResultTypes(cast<NamedOp>(op));
  if (failed(inferred))
    return failure();
  if (inferred->size() != op->getNumResults())
    return op->emitOpError() << "has " << op->getNumResults() << " results, expected "
                             << inferred->size();
  for (auto [result, type] : llvm::zip(op->getResults(), *inferred))
    if (getElementTypeOrSelf(result) != getElementTypeOrSelf(type) ||
        !mayBeEqual(shapeOf(result), shapeOf(type)))
      return op->emitOpError() << "result " << result.getResultNumber() << " has type "
                               << result.getType() << ", expected " << type;
  return success();
}

} // namespace sdfuse::sd
