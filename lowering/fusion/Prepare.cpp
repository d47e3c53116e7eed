#include "lowering/fusion/Prepare.h"

#include "lowering/primitives/Loops.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd {

static bool isScalar(Value value) { return product(shapeOf(viewedTensor(value))) == 1; }

/// Leaves `op` one user. The others get clones, and so do the users of its views.
static void cloneForEachUser(Operation *op) {
  for (Operation *user : llvm::to_vector(op->getUsers()))
    if (isa<ViewOp>(user))
      cloneForEachUser(user);
  llvm::SetVector<Operation *> users(op->user_begin(), op->user_end());
  for (Operation *user : llvm::drop_begin(users))
    user->replaceUsesOfWith(op->getResult(0), OpBuilder(user).clone(*op)->getResult(0));
}

/// One instruction on one tensor, such as weights times a scalar.
static bool isCheapToRepeat(MapOp map) {
  return !isSlow(map.getFn()) && map.getFn() != Fn::convert &&
         llvm::count_if(map.getInputs(), std::not_fn(isScalar)) == 1;
}

/// `view(map(x))` becomes `map(view(x))`, which joins the view's consumer in place of being a
/// kernel.
static void moveBelowBroadcast(ViewOp view) {
  auto map = view.getInput().getDefiningOp<MapOp>();
  if (!map || !map->hasOneUse() || !isCheapToRepeat(map) || view.getRepeatedAxes().empty() ||
      !llvm::all_of(view->getUsers(), llvm::IsaPred<MapOp>))
    return;
  ImplicitLocOpBuilder builder(map.getLoc(), view);
  auto inputs = llvm::map_to_vector(map.getInputs(), [&](Value input) -> Value {
    Type type = tensorType(shapeOf(view.getType()), getElementTypeOrSelf(input));
    return ViewOp::create(builder, type, input, view.getAxes());
  });
  auto repeated = MapOp::create(builder, view.getType(), map.getFn(), inputs);
  view.replaceAllUsesWith(repeated.getResult());
  cloneForEachUser(repeated);
  view.erase();
  map.erase();
}

/// Whether `op` is a few plain instructions on positions and scalars.
static bool onlyCounts(Operation *op, int budget = 3) {
  auto map = dyn_cast_if_present<MapOp>(op);
  if (!map)
    return isFree(op);
  return budget > 0 && !isSlow(map.getFn()) && llvm::all_of(map.getInputs(), [&](Value input) {
           return isScalar(input) || onlyCounts(viewedTensor(input).getDefiningOp(), budget - 1);
         });
}

/// Whether `op` reads no more memory than reading its stored result would.
static bool isCheaperThanItsResult(Operation *op) {
  if (isa<MapOp>(op) && !isScalar(op->getResult(0)) && onlyCounts(op))
    return true;
  if (auto load = dyn_cast<LoadOp>(op))
    return load.getIndices().empty();
  auto map = dyn_cast<MapOp>(op);
  if (!map || map.getFn() != Fn::convert)
    return false;
  Value input = viewedTensor(map.getInputs()[0]);
  return !isComputation(input.getDefiningOp()) &&
         getElementTypeOrSelf(input).getIntOrFloatBitWidth() <
             map.getType().getElementTypeBitWidth();
}

void repeatCheapProducers(Block &block) {
  for (ViewOp view : llvm::to_vector(block.getOps<ViewOp>()))
    moveBelowBroadcast(view);
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(llvm::reverse(block))))
    if (isCheaperThanItsResult(op))
      cloneForEachUser(op);
}

static Value copyOf(OpOperand &operand) {
  Value value = operand.get();
  OpBuilder builder(operand.getOwner());
  return MapOp::create(builder, value.getLoc(), value.getType(), Fn::convert, value);
}

/// A view that moves nothing, such as a kept axis of extent 1, can share its input's buffer.
static void shareBufferWithView(OpOperand &operand) {
  auto view = operand.get().getDefiningOp<ViewOp>();
  if (!view || isFree(viewedTensor(view).getDefiningOp()) || !view.getRepeatedAxes().empty() ||
      !llvm::is_sorted(readAccess(operand).longLoops()))
    return;
  OpBuilder builder(view);
  operand.set(ReinterpretOp::create(builder, view.getLoc(), view.getType(), viewedTensor(view)));
}

static bool needsMemory(OpOperand &operand) {
  return isa<ReinterpretOp, JoinOp, RequireOp>(operand.getOwner()) || !isReadInStep(operand);
}

static void storeOperands(Block &block) {
  DenseMap<Value, Value> copies;
  for (Operation &op : block.without_terminator()) {
    for (OpOperand &operand : llvm::make_filter_range(op.getOpOperands(), needsMemory)) {
      shareBufferWithView(operand);
      if (!isFree(operand.get().getDefiningOp()))
        continue;
      Value &copy = copies[operand.get()];
      if (!copy)
        copy = copyOf(operand);
      operand.set(copy);
    }
  }
}

static void storeResults(Block &block) {
  DenseSet<Value> returned;
  for (OpOperand &result : block.getTerminator()->getOpOperands()) {
    shareBufferWithView(result);
    Value stored = reshapedTensor(result.get());
    Operation *producer = stored.getDefiningOp();
    bool isWritten = isComputation(producer) || isa_and_present<JoinOp>(producer);
    if (!isWritten || !returned.insert(stored).second)
      result.set(copyOf(result));
  }
}

void insertCopies(Block &block) {
  storeOperands(block);
  storeResults(block);
}

} // namespace sdfuse::sd
