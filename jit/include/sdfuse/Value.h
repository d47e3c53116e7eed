// The values of a graph, and what an op takes.

#pragma once

#include "sdfuse/TensorInfo.h"

#include <concepts>
#include <variant>

namespace sdfuse {

class GraphState;

/// A tensor in a graph, which it keeps alive. The default value stands for an absent input.
class SDFUSE_API Value {
public:
  Value() = default;

  explicit operator bool() const { return graph != nullptr; }

  std::string name() const;
  /// Gives the value a name that no other value of the graph has, and returns it.
  Value rename(std::string_view name) const;
  /// These two fail where only a call decides, as it does after a placeholder of unknown rank.
  DType dtype() const;
  /// With -1 for each dynamic extent.
  Shape shape() const;
  TensorInfo info() const;

private:
  friend GraphState;
  Value(std::shared_ptr<GraphState> graph, size_t index) : graph(std::move(graph)), index(index) {}

  std::shared_ptr<GraphState> graph;
  size_t index = 0;
};

/// An input of an op: a value, a value's name, a number, an array, a list of integers, or nothing.
/// A number takes the dtype of the values beside it. An array is copied into a constant.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor)
  Operand() = default;
  Operand(Value value) {
    if (value)
      content = std::move(value);
  }
  Operand(std::string name) : content(std::move(name)) {}
  Operand(const char *name) : content(std::string(name)) {}
  Operand(std::floating_point auto number) : content(static_cast<double>(number)) {}
  Operand(std::integral auto number) : content(static_cast<int64_t>(number)) {}
  Operand(const Array &array) : content(array.view()) {}
  Operand(ArrayView array) : content(array) {}
  Operand(std::vector<int64_t> integers) : content(std::move(integers)) {}
  // NOLINTEND(google-explicit-constructor)

  std::variant<std::monostate, Value, std::string, double, int64_t, ArrayView, std::vector<int64_t>>
      content;
};

struct Operands : std::vector<Operand> {
  Operands() = default;
  Operands(std::initializer_list<Operand> operands) : vector(operands) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  Operands(const std::vector<Value> &values) : vector(values.begin(), values.end()) {}
};

/// The argument lists of ND4J's DynamicCustomOp.
struct Arguments {
  std::vector<int64_t> iargs;
  std::vector<double> targs;
  std::vector<bool> bargs;
  std::vector<DType> dargs;
};

/// How a weighted loss is reduced. The values are ND4J's.
enum class LossReduce : int64_t { None, Sum, MeanByWeight, MeanByNonzeroWeightCount };

/// Adds an op with one result to the graph that the first value among `inputs` belongs to.
SDFUSE_API Value applyOp(std::string_view name, const Operands &inputs);

SDFUSE_API Value operator-(const Value &x);

#define SDFUSE_OPERATOR(symbol, name)                                                              \
  template <std::convertible_to<Operand> X, std::convertible_to<Operand> Y>                        \
    requires(std::same_as<X, Value> || std::same_as<Y, Value>)                                     \
  Value operator symbol(const X &x, const Y &y) {                                                  \
    return applyOp(name, {x, y});                                                                  \
  }
SDFUSE_OPERATOR(+, "add")
SDFUSE_OPERATOR(-, "subtract")
SDFUSE_OPERATOR(*, "multiply")
SDFUSE_OPERATOR(/, "divide")
SDFUSE_OPERATOR(<, "less")
SDFUSE_OPERATOR(<=, "less_equal")
SDFUSE_OPERATOR(>, "greater")
SDFUSE_OPERATOR(>=, "greater_equal")
#undef SDFUSE_OPERATOR

} // namespace sdfuse
