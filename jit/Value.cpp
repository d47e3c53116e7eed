#include "sdfuse/Value.h"

#include "jit/AddOp.h"
#include "jit/Fail.h"

#include "sdfuse/OpGroup.h"

namespace sdfuse {

static TensorInfo infoOf(const Value &value) {
  GraphState &graph = GraphState::of(value);
  auto lock = graph.open();
  return graph.nodes()[graph.find(value)].info();
}

std::string Value::name() const { return infoOf(*this).name; }
DType Value::dtype() const { return infoOf(*this).dtype; }
Shape Value::shape() const { return infoOf(*this).shape; }

Value Value::rename(std::string_view name) const {
  auto lock = GraphState::of(*this).open();
  graph->rename(index, name);
  return *this;
}

std::vector<Value> OpGroup::op(std::string_view name, const Operands &inputs,
                               const Arguments &arguments) const {
  auto lock = state->open();
  return state->handles(addOp(*state, opNamed(name), inputs, arguments));
}

Value applyOp(std::string_view name, const Operands &inputs) {
  for (const Operand &input : inputs)
    if (const auto *value = std::get_if<Value>(&input.content))
      return OpGroup(GraphState::of(*value).shared_from_this()).op(name, inputs).at(0);
  fail("{0}: none of the inputs is a value of a graph", name);
}

Value operator-(const Value &x) { return applyOp("neg", {x}); }

} // namespace sdfuse
