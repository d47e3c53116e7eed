#include "jit/AddOp.h"

#include "dialect/Primitives.h"
#include "dialect/Structure.h"
#include "jit/Diagnostics.h"
#include "jit/Fail.h"
#include "jit/Nearest.h"
#include "jit/Types.h"
#include "ops/Catalogue.h"

#include <cmath>

namespace sdfuse {
namespace {

/// The limit on an input whose elements decide a shape or an axis.
constexpr int64_t maxStaticElements = int64_t{1} << 16;

/// A surplus input counts as data until the generic form refuses it.
sd::Role roleAt(const sd::OpInfo &op, const Arguments &arguments, size_t index, size_t count) {
  if (index + 1 == count && !arguments.bargs.empty() && arguments.bargs[0] &&
      !op.arguments.empty() && op.arguments.back().name == "axis_is_input")
    return sd::Role::Static;
  bool isVariadic = llvm::any_of(
      op.operands, [](const sd::OperandInfo &each) { return each.arity == sd::Arity::Variadic; });
  return isVariadic || count <= op.operands.size() ? op.operandAt(index, count).role
                                                   : sd::Role::Data;
}

/// Turns the inputs of one op into values of the graph.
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
  static bool isNumber(const Operand &input) {
    return std::holds_alternative<double>(input.content) ||
           std::holds_alternative<int64_t>(input.content);
  }

  mlir::Value resolve(const Operand &input, sd::Role role) {
    if (std::holds_alternative<std::monostate>(input.content))
      return {};
    if (isNumber(input))
      return inlineConstant(numberAs(input, role));
    const Node &node = graph.nodes()[nodeFor(input)];
    if (role == sd::Role::Data)
      noteNeighbour(dtypeOf(node.value.getType()));
    if (role == sd::Role::Static && node.kind == NodeKind::Constant)
      return inlineConstant(node.contents->read());
    return node.value;
  }

  NodeId nodeFor(const Operand &input) {
    auto addConstant = [&](Array contents) {
      return graph.addStored(NodeKind::Constant, graph.freshName("constant"), std::move(contents));
    };
    if (const auto *array = std::get_if<ArrayView>(&input.content))
      return addConstant(Array(*array));
    if (const auto *integers = std::get_if<std::vector<int64_t>>(&input.content))
      return addConstant(Array::from({std::ssize(*integers)}, *integers));
    return graph.find(input);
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
    if (!isFloat(dtype) && array.item() != number)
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

/// A random op ends with an optional `step` input, from which it draws anew.
bool isRandom(const sd::OpInfo &op) {
  return !op.operands.empty() && op.operands.back().name == "step";
}

void supplyStep(GraphState &graph, const sd::OpInfo &op, llvm::SmallVector<mlir::Value> &inputs) {
  if (inputs.size() + 1 == op.operands.size())
    inputs.emplace_back();
  if (inputs.size() == op.operands.size() && !inputs.back()) {
    NodeId counter = graph.stepCounter();
    inputs.back() = graph.nodes()[counter].value;
  }
}

/// Two random ops of one shape would otherwise draw the same numbers.
void supplySeed(GraphState &graph, mlir::Operation *op) {
  if (auto seed = op->getAttrOfType<mlir::IntegerAttr>("seed"); seed && seed.getInt() == 0)
    op->setAttr("seed", mlir::IntegerAttr::get(seed.getType(), -graph.nextSeed()));
}

} // namespace

const sd::OpInfo &opNamed(std::string_view name) {
  const sd::OpInfo *op = sd::findOp(name);
  if (!op)
    fail("there is no op named '{0}'{1}", name,
         suggestNearest(name, llvm::map_range(sd::catalogue(), std::mem_fn(&sd::OpInfo::name))));
  return *op;
}

bool isUpdater(const sd::OpInfo &op) { return op.name.ends_with("_updater"); }

bool isStaticInput(const sd::OpInfo &op, const Arguments &arguments, size_t index, size_t count) {
  return roleAt(op, arguments, index, count) == sd::Role::Static;
}

std::vector<NodeId> addOp(GraphState &graph, const sd::OpInfo &op, const Operands &inputs,
                          const Arguments &arguments) {
  llvm::SmallVector<bool> bargs(arguments.bargs.begin(), arguments.bargs.end());
  llvm::SmallVector<mlir::Type> dargs;
  for (DType dtype : arguments.dargs)
    dargs.push_back(elementType(dtype, graph.context()));

  std::vector<NodeId> results;
  graph.atomically([&] {
    llvm::SmallVector<mlir::Value> values = InputResolver(graph, op).resolve(inputs, arguments);
    if (isRandom(op))
      supplyStep(graph, op, values);
    Diagnostics diagnostics(graph.context());
    mlir::ImplicitLocOpBuilder builder = graph.builder();
    mlir::Operation *created = sd::createFromGenericForm(
        builder, op, values, {arguments.iargs, arguments.targs, bargs, dargs});
    if (!created)
      diagnostics.raise();
    if (isRandom(op))
      supplySeed(graph, created);
    results = graph.addResults(created);
  });
  return results;
}

std::vector<NodeId> addGradients(GraphState &graph, NodeId of, llvm::ArrayRef<NodeId> wrt) {
  if (wrt.empty())
    return {};
  auto floatValue = [&](NodeId id) {
    const Node &node = graph.nodes()[id];
    if (DType dtype = dtypeOf(node.value.getType()); !isFloat(dtype))
      fail("grad: '{0}' is {1}, but only floats have gradients", node.name, toString(dtype));
    return node.value;
  };
  mlir::Value output = floatValue(of);
  llvm::SmallVector<mlir::Value> values(llvm::map_range(wrt, floatValue));
  mlir::ImplicitLocOpBuilder builder = graph.builder();
  return graph.addResults(
      sd::GradOp::create(builder, mlir::ValueRange(values).getTypes(), output, values));
}

} // namespace sdfuse
