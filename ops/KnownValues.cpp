#include "ops/KnownValues.h"

#include "ops/Tracer.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace sdfuse::sd {

/// The limit on a tensor that is computed on the way.
constexpr int64_t mostElements = 4096;
/// The limit on shapes that decide the shapes of tensors that decide shapes, and so on.
constexpr unsigned mostNestedSearches = 128;

struct KnownValues::Search {
  explicit Search(KnownValues &owner) : owner(owner) {}

  /// Visits operands before their users. A chain may be long, so the stack is our own.
  const Known *run(Value root) {
    llvm::SaveAndRestore nested(depth, depth + 1);
    if (depth > mostNestedSearches)
      isHopeless = true;
    for (SmallVector<Value> stack = {root}; !stack.empty() && !isHopeless;) {
      Value value = stack.back();
      if (isSettled(value)) {
        stack.pop_back();
        continue;
      }
      size_t before = stack.size();
      llvm::copy_if(sourcesOf(value), std::back_inserter(stack),
                    [&](Value source) { return !isSettled(source); });
      if (stack.size() == before && !isHopeless && !isSettled(value))
        settle(value);
    }
    return isHopeless ? nullptr : settled.lookup(root).get();
  }

  /// Whether `value` has been found, or found to be unknown.
  bool isSettled(Value value) {
    if (settled.contains(value))
      return true;
    if (auto found = owner.remembered.find(value); found != owner.remembered.end()) {
      // The search that found it unknown has said why. It is enough here that a call can help.
      owner.needs.extents |= !found->second;
      settled.insert(*found);
      return true;
    }
    if (isa<BlockArgument>(value))
      owner.needs.contents.insert(value);
    else if (!cast<ShapedType>(value.getType()).hasStaticShape())
      owner.needs.extents = true;
    else
      return false;
    settled.try_emplace(value);
    return true;
  }

  SmallVector<Value> sourcesOf(Value value) {
    Operation *op = value.getDefiningOp();
    if (auto named = dyn_cast<NamedOp>(op)) {
      if (!definitions.contains(value))
        expand(named);
      return {definitions.lookup(value)};
    }
    isHopeless |=
        !canEvaluate(op) || (!isa<ConstantOp>(op) && product(shapeOf(value)).size() > mostElements);
    return op->getOperands();
  }

  void expand(NamedOp op) {
    ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
    builder.setInsertionPointToEnd(&scratch);
    Results results = decompose(builder, op, &owner);
    isHopeless |= results.size() != op->getNumResults();
    for (Value result : op->getResults())
      definitions[result] =
          isHopeless ? result : results[cast<OpResult>(result).getResultNumber()].value();
  }

  void settle(Value value) {
    std::shared_ptr<const Known> known;
    Operation *op = value.getDefiningOp();
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return settled.lookup(operand).get(); });
    if (Value definition = definitions.lookup(value)) {
      known = settled.lookup(definition);
    } else if (!llvm::is_contained(operands, nullptr)) {
      if (std::optional<Known> result = evaluate(op, operands))
        known = std::make_shared<Known>(*std::move(result));
      else
        owner.needs.extents = true;
    }
    // A constant is cheap to read again, and is erased if the op that it was made for is refused.
    if (op->getBlock() == owner.home && !isa<ConstantOp>(op))
      owner.remembered[value] = known;
    settled[value] = std::move(known);
  }

  KnownValues &owner;
  /// The decompositions of the named ops on the way.
  Block scratch;
  DenseMap<Value, Value> definitions;
  /// Null where a value is not known.
  DenseMap<Value, std::shared_ptr<const Known>> settled;
  unsigned depth = 0;
  /// No call could help.
  bool isHopeless = false;
};

std::optional<Known> KnownValues::find(Value value) {
  std::optional<Search> own;
  llvm::SaveAndRestore joined(search, search ? search : &own.emplace(*this));
  if (const Known *known = search->run(value))
    return *known;
  if (search->isHopeless)
    needs = {};
  return std::nullopt;
}

} // namespace sdfuse::sd
