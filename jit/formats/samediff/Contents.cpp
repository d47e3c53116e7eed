#include "jit/formats/samediff/Contents.h"

#include "jit/formats/samediff/Tensors.h"
#include "jit/formats/samediff/Verify.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/STLExtras.h"

namespace sdfuse::samediff {

bool Contents::Node::mayCloseLoop() const {
  return record->type() == flat::OpType::Logic && textOf(record->op()) == "merge";
}

Contents::Contents(llvm::StringRef bytes)
    : graph(verifiedGraph(bytes)), variables(toVector(graph.variables())),
      isComputed(variables.size()) {
  if (size_t count = std::max(variables.size(), flatbuffers::VectorLength(graph.nodes()));
      count > maxNodes)
    fail("it has {0} variables or ops, which is beyond the limit of {1}", count, maxNodes);
  for (auto [position, variable] : llvm::enumerate(variables)) {
    std::string_view name = textOf(variable->name());
    if (name.empty() || !variable->id())
      fail("variable {0} has no name or no id", position);
    auto [entry, isNew] =
        byId.try_emplace({variable->id()->node(), variable->id()->result()}, position);
    if (!isNew)
      fail("'{0}' and '{1}' have the same id", textOf(variables[entry->second]->name()), name);
  }
  for (const flat::Node *record : toVector(graph.nodes()))
    nodes.push_back(link(*record));
  sortNodes();
}

size_t Contents::variableWith(const flat::ValueId *id, std::string_view user) const {
  auto found = byId.find({id->node(), id->result()});
  if (found == byId.end())
    fail("{0} refers to the value {1}:{2}, which the file lacks", user, id->node(), id->result());
  return found->second;
}

Contents::Node Contents::link(const flat::Node &record) {
  std::string subject = "the op '" + std::string(textOf(record.name())) + "'";
  Node node{&record};
  for (const flat::ValueId *input : toVector(record.inputs()))
    node.inputs.push_back(variableWith(input, subject));
  for (auto [index, name] : llvm::enumerate(toVector(record.output_names()))) {
    auto found = byId.find({record.id(), index});
    if (found == byId.end() || textOf(variables[found->second]->name()) != textOf(name))
      fail("{0} has the result '{1}', which the file lacks", subject, textOf(name));
    if (isComputed[found->second] || variables[found->second]->kind() != flat::VariableKind::Result)
      fail("{0} has the result '{1}', which has another source too", subject, textOf(name));
    isComputed[found->second] = true;
    node.results.push_back(found->second);
  }
  return node;
}

void Contents::sortNodes() {
  std::vector<std::vector<size_t>> readers(variables.size());
  std::vector<size_t> awaited(nodes.size()), order;
  for (auto [index, node] : llvm::enumerate(nodes)) {
    for (size_t input : node.inputs) {
      if (isComputed[input] && !node.mayCloseLoop()) {
        readers[input].push_back(index);
        ++awaited[index];
      }
    }
    if (awaited[index] == 0)
      order.push_back(index);
  }
  for (size_t done = 0; done < order.size(); ++done)
    for (size_t result : nodes[order[done]].results)
      for (size_t reader : readers[result])
        if (--awaited[reader] == 0)
          order.push_back(reader);
  for (auto [node, count] : llvm::zip(nodes, awaited))
    if (count > 0)
      fail("the op '{0}' depends on a cycle that is no loop", textOf(node.record->name()));

  std::vector<Node> sorted;
  sorted.reserve(nodes.size());
  for (size_t index : order)
    sorted.push_back(std::move(nodes[index]));
  nodes = std::move(sorted);
}

} // namespace sdfuse::samediff
