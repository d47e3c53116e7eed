#include "jit/c/Handles.h"

#include "jit/c/Boundary.h"
#include "jit/graph/GraphState.h"

using namespace sdfuse;

sdfuse_value sdfuse_graph::number(const std::vector<Value> &values) {
  std::vector<NodeId> nodes;
  {
    auto graphLock = state->open();
    nodes = state->find(Operands(values));
  }
  std::lock_guard lock(mutex);
  if (auto known = firstNumbers.find(nodes); known != firstNumbers.end())
    return known->second;
  llvm::append_range(numbered, values);
  return firstNumbers[nodes] = numbered.size() - values.size();
}

Value sdfuse_graph::at(sdfuse_value number) {
  std::lock_guard lock(mutex);
  if (number >= numbered.size())
    fail("the graph has no value number {0}", number);
  return numbered[number];
}

Operands sdfuse_graph::at(const sdfuse_value *numbers, size_t count) {
  return c::convertList(numbers, count, [this](sdfuse_value number) { return at(number); });
}

sdfuse_tensor_info sdfuse_graph::lendInfo(sdfuse_value number) {
  TensorInfo info = at(number).info();
  sdfuse_tensor_info lent = c::lend(info);
  std::lock_guard lock(mutex);
  lent.name = keep(info.name);
  lent.shape = shapes.insert(info.shape).first->data();
  return lent;
}

const std::vector<sdfuse_op_summary> &sdfuse_graph::lendOps() {
  std::vector<OpSummary> summaries = ops();
  std::lock_guard lock(mutex);
  std::vector<sdfuse_op_summary> lent;
  lent.reserve(summaries.size());
  for (const OpSummary &op : summaries)
    lent.push_back({keep(op.op), keep(op.results.empty() ? "" : op.results.front()), op.isDeferred,
                    keep(op.missing)});
  auto fields = [](const sdfuse_op_summary &op) {
    return std::tuple(op.op, op.name, op.is_deferred, op.missing);
  };
  if (opLists.empty() || !std::ranges::equal(opLists.back(), lent, {}, fields, fields))
    opLists.push_back(std::move(lent));
  return opLists.back();
}
