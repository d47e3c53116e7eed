#include "ops/Evaluate.h"

#include "dialect/Elements.h"
#include "ops/ElementArithmetic.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sdfuse::sd {
namespace {

using Index = SmallVector<int64_t>;

ArrayRef<int64_t> sizesOf(Value tensor) { return cast<ShapedType>(tensor.getType()).getShape(); }

/// In row-major order.
void forEachIndex(ArrayRef<int64_t> sizes, function_ref<void(const Index &, int64_t)> visit) {
  Index index(sizes.size());
  for (int64_t offset : llvm::seq(ShapedType::getNumElements(sizes))) {
    visit(index, offset);
    for (auto [position, size] : llvm::zip_equal(llvm::reverse(index), llvm::reverse(sizes))) {
      position = (position + 1) % size;
      if (position != 0)
        break;
    }
  }
}

class Evaluation {
public:
  Evaluation(Operation *op, ArrayRef<const Known *> operands)
      : op(op), operands(operands), sizes(sizesOf(op->getResult(0))),
        dtype(getElementTypeOrSelf(op->getResult(0))), arithmetic(op->getContext()) {}

  std::optional<Known> run() {
    llvm::TypeSwitch<Operation *>(op)
        .Case<ConstantOp, ExtentOp, IotaOp, MapOp, ReduceOp, ScanOp, ViewOp, JoinOp, LoadOp>(
            [&](auto primitive) { compute(primitive); })
        .Default([&](Operation *) { elements = operands[0]->elements; });
    for (const Known *operand : operands)
      for (Extent assumption : operand->assumptions)
        arithmetic.assume(assumption);
    if (arithmetic.failed())
      return std::nullopt;
    return Known{std::move(elements), arithmetic.takeAssumptions()};
  }

private:
  int64_t size() const { return ShapedType::getNumElements(sizes); }

  const Element &elementAt(unsigned operand, ArrayRef<int64_t> index) const {
    int64_t offset = 0;
    for (auto [position, extent] : llvm::zip_equal(index, sizesOf(op->getOperand(operand))))
      offset = offset * extent + position;
    return operands[operand]->elements[offset];
  }

  void generate(function_ref<Element(const Index &, int64_t)> element) {
    forEachIndex(sizes, [&](const Index &index, int64_t offset) {
      elements.push_back(element(index, offset));
    });
  }

  void compute(ConstantOp constant) {
    for (Attribute element : constant.getValue().getValues<Attribute>())
      elements.push_back(toElement(element));
  }

  void compute(ExtentOp extent) { elements = {Extent(extent.getMap().getResult(0))}; }

  void compute(IotaOp) {
    generate([](const Index &, int64_t offset) { return Extent(offset); });
  }

  void compute(MapOp map) {
    Type from = getElementTypeOrSelf(map.getInputs().back());
    generate([&](const Index &, int64_t offset) {
      auto inputs = llvm::map_to_vector<3>(
          operands, [&](const Known *operand) { return operand->elements[offset]; });
      return map.getFn() == Fn::convert ? arithmetic.convert(inputs[0], dtype)
                                        : arithmetic.apply(map.getFn(), inputs, from);
    });
  }

  void compute(ReduceOp reduce) {
    elements.assign(size(), toElement(identityAttr(reduce.getCombiner(), dtype)));
    Fn fn = fnOf(reduce.getCombiner());
    ArrayRef<int64_t> input = sizesOf(reduce.getInput());
    Index kept = otherAxes(std::ssize(input), reduce.getAxes());
    forEachIndex(input, [&](const Index &index, int64_t offset) {
      int64_t target = 0;
      for (int64_t axis : kept)
        target = target * input[axis] + index[axis];
      elements[target] =
          arithmetic.apply(fn, {elements[target], operands[0]->elements[offset]}, dtype);
    });
  }

  void compute(ScanOp scan) {
    int64_t axis = scan.getAxisAttr().getInt();
    int64_t stride = ShapedType::getNumElements(sizes.drop_front(axis + 1));
    generate([&](const Index &index, int64_t offset) {
      Element own = operands[0]->elements[offset];
      return index[axis] == 0 ? own
                              : arithmetic.apply(Fn::add, {elements[offset - stride], own}, dtype);
    });
  }

  void compute(ViewOp view) {
    generate([&](const Index &index, int64_t) {
      return elementAt(0, llvm::map_to_vector(view.getAxes(), [&](int64_t axis) -> int64_t {
                         return axis == ViewOp::dropped ? 0 : index[axis];
                       }));
    });
  }

  void compute(JoinOp join) {
    int64_t axis = join.getAxisAttr().getInt();
    if (size() == 0)
      return;
    int64_t runs = ShapedType::getNumElements(sizes.take_front(axis));
    for (int64_t run : llvm::seq(runs)) {
      for (const Known *operand : operands) {
        size_t length = operand->elements.size() / runs;
        llvm::append_range(elements, ArrayRef(operand->elements).slice(run * length, length));
      }
    }
  }

  void compute(LoadOp load) {
    AffineMap map = load.getPosition();
    auto forms = llvm::map_to_vector(
        map.getResults(), [&](AffineExpr expr) { return *asLinearForm(expr, map.getNumDims()); });
    generate([&](Index loops, int64_t offset) {
      for (const Known *indices : operands.drop_front())
        loops.push_back(arithmetic.numberOf(std::get<Extent>(indices->elements[offset])));
      Index position;
      for (auto [form, extent] : llvm::zip_equal(forms, sizesOf(load.getSource()))) {
        // Unsigned, so that it wraps around as the compiled code does.
        auto at = static_cast<uint64_t>(arithmetic.numberOf(form.offset));
        for (auto [coefficient, loop] : llvm::zip_equal(form.coefficients, loops))
          at += static_cast<uint64_t>(coefficient) * static_cast<uint64_t>(loop);
        if (std::cmp_greater_equal(at, extent))
          return toElement(load.getOutside());
        position.push_back(static_cast<int64_t>(at));
      }
      return elementAt(0, position);
    });
  }

  Operation *op;
  ArrayRef<const Known *> operands;
  ArrayRef<int64_t> sizes;
  Type dtype;
  ElementArithmetic arithmetic;
  SmallVector<Element, 4> elements;
};

} // namespace

bool canEvaluate(Operation *op) {
  // The host's transcendentals differ from ours in the last bit.
  if (auto map = dyn_cast<MapOp>(op))
    return !isTranscendental(map.getFn());
  return isa<ConstantOp, ExtentOp, IotaOp, ReduceOp, ScanOp, ViewOp, ReinterpretOp, JoinOp, LoadOp,
             GateOp, AssumeShapeOp>(op);
}

std::optional<Known> evaluate(Operation *op, ArrayRef<const Known *> operands) {
  return Evaluation(op, operands).run();
}

} // namespace sdfuse::sd
