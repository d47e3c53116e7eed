#include "sdfuse/Value.h"

#include "jit/graph/AddOp.h"
#include "jit/graph/Step.h"
#include "jit/support/Fail.h"

#include "sdfuse/OpGroup.h"

namespace sdfuse {

std::string describeType(const TensorInfo &info) {
  return (info.hasDType ? toString(info.dtype) : "?") +
         (info.hasRank ? toString(info.shape) : "[...]");
}

TensorInfo Value::info() const {
  auto lock = GraphState::of(*this).open();
  return graph->nodes()[index].info();
}

std::string Value::name() const { return info().name; }

DType Value::dtype() const {
  TensorInfo known = info();
  if (!known.hasDType)
    throw NotKnownYet("the dtype of '" + known.name + "' is not known until a call");
  return known.dtype;
}

Shape Value::shape() const {
  auto lock = GraphState::of(*this).open();
  requireType(graph->nodes()[index]);
  return info().shape;
}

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
