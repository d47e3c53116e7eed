// Stores images with their channels last, whatever order the graph gave them. A window is then a
// few long runs of memory, and a convolution's vectors run along its filters.
//
// Expects: primitives.
// Ensures: arguments and results keep their order, through a transposition where they need one.
// Skips:   fewer channels than would fill two vectors.

#include "lowering/Passes.h"

#include "lowering/primitives/Loops.h"
#include "ops/Tensor.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "lowering/Passes.h.inc"

namespace {

constexpr int64_t fewestChannels = 16;

/// Sorts the axes of a block's tensors into classes that follow the same loops. A class is spatial
/// if overlapping windows slide along it, and has channels if it is in weights that meet an image.
class AxisRoles {
public:
  explicit AxisRoles(Block &block) {
    for (Operation &op : block)
      tieAxes(&op);
    for (auto [position, offset] : windows) {
      spatial.insert(classOf(position));
      offsets.insert(classOf(offset));
    }
    for (ContractOp product : block.getOps<ContractOp>())
      if (isImage(product.getLhs()) != isImage(product.getRhs()))
        markChannels(isImage(product.getLhs()) ? product.getRhs() : product.getLhs());
  }

  bool hasChannels() const { return !channels.empty(); }

  /// The axes of `tensor` in the order in which to store them.
  Axes orderOf(Value tensor) {
    Axes order = axesOf(tensor);
    auto among = llvm::filter_to_vector(
        order, [&](int64_t axis) { return channels.contains(classOf({tensor, axis})); });
    if (among.size() == 1 && isImage(tensor, /*from=*/among[0]))
      std::ranges::sort(order, {}, [&](int64_t axis) {
        return std::tuple(axis == among[0], offsets.contains(classOf({tensor, axis})), axis);
      });
    return order;
  }

  /// A product of two images is the gradient of some weights. Its axes keep the order that they
  /// have in the operands, so that neither is transposed on the way to the registers.
  Axes orderOfResult(Operation *op) {
    auto product = dyn_cast<ContractOp>(op);
    if (!product || !isImage(product.getLhs()) || !isImage(product.getRhs()) || isImage(product))
      return orderOf(op->getResult(0));
    std::array parts{applyPermutation(product.getLhsLoops(), orderOf(product.getLhs())),
                     applyPermutation(product.getRhsLoops(), orderOf(product.getRhs()))};
    if (parts[0].size() < parts[1].size())
      std::swap(parts[0], parts[1]);
    Axes order;
    for (int64_t loop : llvm::concat<int64_t>(parts[0], parts[1]))
      if (loop < product.getType().getRank() && !llvm::is_contained(order, loop))
        order.push_back(loop);
    return order;
  }

private:
  using Axis = std::pair<Value, int64_t>;

  static Axes axesOf(Value tensor) {
    return axisRange(0, cast<ShapedType>(tensor.getType()).getRank());
  }

  Axis classOf(Axis axis) { return classes.getOrInsertLeaderValue(axis); }

  /// Axis `i` of `from` follows axis `axes[i]` of `to`.
  void tie(Value from, Value to, ArrayRef<int64_t> axes) {
    for (auto [own, other] : llvm::zip_equal(axesOf(from), axes))
      if (llvm::is_contained(axesOf(to), other))
        classes.unionSets({from, own}, {to, other});
  }

  /// Each axis of `placed` follows the longest of the loops of `looped` that move along it.
  void tiePosition(Value placed, Value looped, AffineMap position) {
    Shape shape = shapeOf(looped);
    auto length = [&](int64_t loop) { return shape[loop].sizeOr(typicalExtent); };
    for (int64_t axis : axesOf(placed)) {
      LinearForm form = *asLinearForm(position.getResult(axis), position.getNumDims());
      auto step = [&](int64_t loop) { return std::abs(form.coefficients[loop]); };
      auto loops = llvm::filter_to_vector(
          axesOf(looped), [&](int64_t loop) { return step(loop) != 0 && length(loop) > 1; });
      if (loops.empty())
        continue;
      std::ranges::sort(loops, {}, [&](int64_t loop) { return std::pair(-length(loop), loop); });
      classes.unionSets({placed, axis}, {looped, loops[0]});
      if (loops.size() == 2 && step(loops[0]) < step(loops[1]) * length(loops[1]) &&
          step(loops[1]) < step(loops[0]) * length(loops[0]))
        windows.emplace_back(Axis(looped, loops[0]), Axis(looped, loops[1]));
    }
  }

  void tieAxes(Operation *op) {
    auto tieAll = [&](ValueRange operands, Value to) {
      for (Value operand : operands)
        tie(operand, to, axesOf(to));
    };
    llvm::TypeSwitch<Operation *>(op)
        .Case<MapOp, JoinOp, ScanOp>([&](auto) { tieAll(op->getOperands(), op->getResult(0)); })
        .Case([&](ViewOp view) { tie(view.getInput(), view, view.getAxes()); })
        .Case([&](ReduceOp reduce) {
          Value input = reduce.getInput();
          tie(reduce, input, otherAxes(std::ssize(axesOf(input)), reduce.getAxes()));
        })
        .Case([&](ContractOp product) {
          tie(product.getLhs(), product, product.getLhsLoops());
          tie(product.getRhs(), product, product.getRhsLoops());
          tie(product.getLhs(), product.getRhs(),
              positionsIn(product.getRhsLoops(), product.getLhsLoops()));
        })
        .Case([&](LoadOp load) {
          tieAll(load.getIndices(), load);
          tiePosition(load.getSource(), load, load.getPosition());
        })
        .Case([&](SpreadOp spread) {
          tieAll(spread.getIndices(), spread.getUpdates());
          tiePosition(spread, spread.getUpdates(), spread.getPosition());
        });
  }

  /// Whether any axis from `from` on is spatial.
  bool isImage(Value tensor, int64_t from = 0) {
    return llvm::any_of(axesOf(tensor), [&](int64_t axis) {
      return axis >= from && spatial.contains(classOf({tensor, axis}));
    });
  }

  void markChannels(Value weights) {
    for (auto [axis, extent] : llvm::zip_equal(axesOf(weights), shapeOf(weights)))
      if (extent.sizeOr(0) >= fewestChannels && !offsets.contains(classOf({weights, axis})))
        channels.insert(classOf({weights, axis}));
  }

  llvm::EquivalenceClasses<Axis> classes;
  /// The axis that counts windows, and the one within each.
  SmallVector<std::pair<Axis, Axis>> windows;
  DenseSet<Axis> spatial, offsets, channels;
};

/// The orders of an op's first operand and of its result.
struct Orders {
  Axes operand, result;
};

/// Makes an op compute its result in another order. A view then restores the old one for its users.
class Reorderer {
public:
  Reorderer(Operation *op, Orders orders)
      : op(op), orders(std::move(orders)), builder(op->getLoc(), op) {}

  void run() {
    llvm::TypeSwitch<Operation *>(op)
        .Case<MapOp, JoinOp, ScanOp, ReduceOp, ContractOp, LoadOp, SpreadOp>([&](auto typed) {
          reorder(typed);
          restoreResult();
        });
  }

private:
  void permuteOperands(MutableArrayRef<OpOperand> operands, ArrayRef<int64_t> order) {
    for (OpOperand &operand : operands)
      operand.set(permute(Tensor(builder, operand.get()), order).value());
  }

  /// `position` for loops and a tensor whose axes are in these orders.
  static AffineMap renumber(AffineMap position, Axes loops, ArrayRef<int64_t> axes) {
    llvm::append_range(loops, axisRange(std::ssize(loops), position.getNumDims()));
    AffineMap toOldLoops =
        inversePermutation(AffineMap::getPermutationMap(loops, position.getContext()));
    return position.getSubMap(SmallVector<unsigned>(axes.begin(), axes.end())).compose(toOldLoops);
  }

  void reorder(MapOp) { permuteOperands(op->getOpOperands(), orders.result); }

  template <typename AlongAxis>
  void reorder(AlongAxis typed) {
    permuteOperands(op->getOpOperands(), orders.result);
    typed.setAxis(positionIn(orders.result, typed.getAxisAttr().getInt()));
  }

  void reorder(ReduceOp reduce) {
    // The result's axes are the input's that are kept, in their order.
    auto kept = otherAxes(std::ssize(orders.operand), reduce.getAxes());
    orders.result = positionsIn(kept, orders.operand);
    llvm::erase(orders.result, std::ssize(kept));
    Axes reduced = positionsIn(orders.operand, reduce.getAxes());
    llvm::sort(reduced);
    reduce.setAxes(reduced);
    permuteOperands(op->getOpOperands(), orders.operand);
  }

  void reorder(ContractOp product) {
    Axes loops = orders.result;
    llvm::append_range(loops, axisRange(std::ssize(loops), std::ssize(product.getLoopShape())));
    product.setLhsLoops(positionsIn(loops, product.getLhsLoops()));
    product.setRhsLoops(positionsIn(loops, product.getRhsLoops()));
  }

  void reorder(LoadOp load) {
    load.setPosition(renumber(load.getPosition(), orders.result, orders.operand));
    permuteOperands(op->getOpOperands().take_front(), orders.operand);
    permuteOperands(op->getOpOperands().drop_front(), orders.result);
  }

  void reorder(SpreadOp spread) {
    spread.setPosition(renumber(spread.getPosition(), orders.operand, orders.result));
    permuteOperands(op->getOpOperands(), orders.operand);
  }

  void restoreResult() {
    Value result = op->getResult(0);
    auto old = cast<RankedTensorType>(result.getType());
    result.setType(tensorType(applyPermutation(shapeOf(old), orders.result), old.getElementType()));
    builder.setInsertionPointAfter(op);
    auto restored = ViewOp::create(builder, old, result, orders.result);
    result.replaceAllUsesExcept(restored, restored);
  }

  Operation *op;
  Orders orders;
  ImplicitLocOpBuilder builder;
};

/// An operand that repeats, such as a depthwise filter, is worth a copy that is contiguous along
/// the map's last axis.
void copyInOrder(OpOperand &operand) {
  auto view = operand.get().getDefiningOp<ViewOp>();
  Access access = readAccess(operand);
  LoopList loops = access.longLoops();
  if (!view || view.getRepeatedAxes().empty() || llvm::is_sorted(loops) ||
      !llvm::is_contained(loops, view.getType().getRank() - 1))
    return;
  llvm::sort(loops);
  Shape shape = shapeOf(view.getType());
  Axes axes = positionsIn(loops, access.loops);
  llvm::replace(axes, std::ssize(loops), ViewOp::dropped);
  ImplicitLocOpBuilder builder(view.getLoc(), operand.getOwner());
  Tensor ordered = placeAxes({builder, access.tensor}, axes,
                             llvm::map_to_vector(loops, [&](int64_t loop) { return shape[loop]; }));
  Tensor copy = ordered.create<MapOp>(ordered.type(), Fn::convert, ordered.value());
  operand.set(placeAxes(copy, loops, shape).value());
}

struct ChooseLayouts : impl::ChooseLayoutsPassBase<ChooseLayouts> {
  void runOnOperation() override {
    Block &block = getOperation().front();
    if (block.getOps<ContractOp>().empty() || block.getOps<LoadOp>().empty())
      return;
    AxisRoles roles(block);
    if (!roles.hasChannels())
      return;
    // Every order is chosen before any op changes.
    SmallVector<std::pair<Operation *, Orders>> plan;
    for (Operation &op : block) {
      if (op.getNumOperands() == 0 || op.getNumResults() == 0)
        continue;
      Orders orders{roles.orderOf(op.getOperand(0)), roles.orderOfResult(&op)};
      if (!llvm::is_sorted(orders.operand) || !llvm::is_sorted(orders.result))
        plan.emplace_back(&op, orders);
    }
    for (auto &[op, orders] : plan)
      Reorderer(op, orders).run();
    // Each restoring view now meets its inverse, and the two fold away.
    (void)applyPatternsGreedily(getOperation(), FrozenRewritePatternSet(),
                                GreedyRewriteConfig().setUseTopDownTraversal());
    for (MapOp map : llvm::to_vector(block.getOps<MapOp>()))
      llvm::for_each(map->getOpOperands(), copyInOrder);
  }
};

} // namespace
} // namespace sdfuse::sd
