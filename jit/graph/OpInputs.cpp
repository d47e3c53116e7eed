#include "jit/graph/OpInputs.h"

#include "dialect/Primitives.h"
#include "jit/compile/Types.h"
#include "jit/support/Fail.h"
#include "ops/Catalogue.h"

namespace sdfuse {
namespace {

bool isNumber(const Operand &input) {
  return std::holds_alternative<double>(input.content) ||
         std::holds_alternative<int64_t>(input.content);
}

bool isAbsent(const Operand &input) {
  return std::holds_alternative<std::monostate>(input.content);
}

/// An array becomes a constant.
NodeId nodeFor(GraphState &graph, const Operand &input) {
  if (const auto *array = std::get_if<ArrayView>(&input.content))
    return graph.addStored(NodeKind::Constant, "", Array(*array));
  if (const auto *integers = std::get_if<std::vector<int64_t>>(&input.content))
    return graph.addStored(NodeKind::Constant, "", Array::from({std::ssize(*integers)}, *integers));
  return graph.find(input);
}

class InputResolver {
public:
  InputResolver(GraphState &graph, const sd::OpInfo &op) : graph(graph), op(op) {}

  llvm::SmallVector<mlir::Value> resolve(const Operands &inputs, const Arguments &arguments) {
    llvm::SmallVector<mlir::Value> values(inputs.size());
    // Numbers come last, since they take their dtype from the others.
    for (bool numbers : {false, true}) {
      for (auto [index, input] : llvm::enumerate(inputs)) {
        if (isNumber(input) != numbers)
          continue;
        try {
          values[index] = resolve(input, roleAt(op, arguments, index, inputs.size()));
        } catch (const Error &error) {
          fail("{0}: input {1}: {2}", op.name, index, error.what());
        }
      }
    }
    return values;
  }

private:
  mlir::Value resolve(const Operand &input, sd::Role role) {
    if (isAbsent(input))
      return {};
    if (isNumber(input))
      return inlineConstant(numberAs(input, role));
    const Node &node = graph.nodes()[nodeFor(graph, input)];
    // A dtype that is not known yet may turn out to hold any number.
    if (mlir::Type type = node.value.getType(); role == sd::Role::Data)
      noteNeighbour(isa<mlir::NoneType>(type) ? DType::Float64 : dtypeOf(type));
    if (role == sd::Role::Static && node.kind == NodeKind::Constant)
      return inlineConstant(node.contents->read());
    return node.value;
  }

  /// The first float wins, and then the first integer: a condition or a label is no model.
  void noteNeighbour(DType dtype) {
    auto priority = [](DType each) { return isFloat(each) ? 2 : each == DType::Bool ? 0 : 1; };
    if (!neighbour || priority(dtype) > priority(*neighbour))
      neighbour = dtype;
  }

  Array numberAs(const Operand &input, sd::Role role) const {
    const auto *integer = std::get_if<int64_t>(&input.content);
    double number = integer ? static_cast<double>(*integer) : std::get<double>(input.content);
    DType dtype = integer ? DType::Int64 : DType::Float64;
    if (role == sd::Role::Data || role == sd::Role::Weights) {
      // Beside a condition alone, as in `where(c, 1.0, 0.0)`, a number is what is selected.
      bool standsAlone = !neighbour || (neighbour == DType::Bool && op.operands.size() > 2);
      dtype = !standsAlone ? *neighbour : integer ? DType::Int64 : DType::Float32;
    }
    if (integer && dtype == DType::Int64)
      return Array::scalar(*integer);
    Array array = Array::fromDoubles(dtype, {}, {number});
    // The largest int64, at which the conversion saturates, is 2^63 as a double.
    if (!isFloat(dtype) && (array.item() != number || number == 0x1p63))
      fail("the number {0} is no {1}, the dtype of the value beside it", shortest(number),
           toString(dtype));
    return array;
  }

  mlir::Value inlineConstant(const Array &array) {
    if (array.size() > maxStaticElements)
      fail("its elements decide a shape, so it may have {0} of them but has {1}", maxStaticElements,
           array.size());
    mlir::ImplicitLocOpBuilder builder = graph.builder();
    return sd::ConstantOp::create(builder, toAttribute(array, graph.context()));
  }

  GraphState &graph;
  const sd::OpInfo &op;
  std::optional<DType> neighbour;
};

} // namespace

llvm::SmallVector<mlir::Value> resolveInputs(GraphState &graph, const sd::OpInfo &op,
                                             const Operands &inputs, const Arguments &arguments) {
  return InputResolver(graph, op).resolve(inputs, arguments);
}

std::vector<Value> resolveTensorInputs(GraphState &graph, const Operands &inputs) {
  std::vector<Value> values;
  for (const Operand &input : inputs)
    values.push_back(isAbsent(input) || isNumber(input) ? Value()
                                                        : graph.handle(nodeFor(graph, input)));
  return values;
}

} // namespace sdfuse
