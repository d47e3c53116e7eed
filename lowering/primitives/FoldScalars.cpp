#include "lowering/primitives/FoldScalars.h"

#include "lowering/primitives/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd {

/// Folds each op of `block` in turn, and returns what `result` comes to.
static Attribute evaluate(Block &block, Value result) {
  DenseMap<Value, Attribute> known;
  for (Operation &op : block) {
    auto operands = llvm::map_to_vector(op.getOperands(), [&](Value v) { return known.lookup(v); });
    SmallVector<OpFoldResult, 1> folded;
    if (failed(op.fold(operands, folded)) || folded.empty())
      return {};
    auto same = dyn_cast<Value>(folded[0]);
    Attribute value = same ? known.lookup(same) : cast<Attribute>(folded[0]);
    known[op.getResult(0)] = value;
  }
  return known.lookup(result);
}

TypedAttr foldScalars(MapOp op) {
  auto isPlain = [](Type dtype) { return dtype.isInteger(1) || storageType(dtype) == dtype; };
  auto values = llvm::map_to_vector(op.getInputs(), getSplatValue);
  Type from = getElementTypeOrSelf(op.getInputs().back()), to = op.getType().getElementType();
  if (isTranscendental(op.getFn()) || llvm::is_contained(values, nullptr) || !isPlain(from) ||
      !isPlain(to))
    return {};
  // MLIR folds only the conversions that lose nothing.
  if (op.getFn() == Fn::convert && from.isF64() && to.isF32())
    return scalarAttr(to, cast<FloatAttr>(values[0]).getValueAsDouble());

  Block scratch;
  ImplicitLocOpBuilder builder(op.getLoc(), op.getContext());
  builder.setInsertionPointToEnd(&scratch);
  auto operands = llvm::map_to_vector(
      values, [&](TypedAttr value) -> Value { return arith::ConstantOp::create(builder, value); });
  Attribute value = evaluate(scratch, emitFn(builder, op, operands));
  return isa_and_present<FloatAttr, IntegerAttr>(value) ? cast<TypedAttr>(value) : TypedAttr();
}

} // namespace sdfuse::sd
