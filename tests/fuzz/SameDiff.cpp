// Mutates .fb files as tables.

#include "jit/formats/samediff/Schema_generated.h"
#include "tests/fuzz/Edits.h"

namespace sdfuse::fuzz {
namespace {

using namespace samediff::flat;
template <typename Table>
using List = std::vector<std::unique_ptr<Table>>;

/// What earlier inputs have had.
std::vector<std::string> ops, keys;

class Editor {
public:
  Editor(GraphT &graph, Edits &edits) : graph(graph), edits(edits) {}

  void offerAll() {
    for (const auto &variable : graph.variables)
      offer(*variable);
    for (const auto &node : graph.nodes)
      offer(*node);
    for (const auto &state : graph.updater_states)
      offer(*state);
    offerLinks(graph.outputs);
    edits.offer([&] { dropOneOf(graph.nodes); });
    for (int weight = 0; weight < 30 && !graph.training.empty(); ++weight)
      edits.offer([&] { graph.training = edits.textFor(graph.training); });
  }

private:
  ElementType anyElementType() { return edits.anyOf(EnumValuesElementType()); }

  void dropOneOf(auto &list) {
    if (!list.empty())
      list.erase(list.begin() + edits.below(list.size()));
  }

  void offerLinks(List<ValueIdT> &links) {
    edits.offer([&] {
      if (edits.below(3) != 0)
        dropOneOf(links);
      if (graph.variables.empty() || edits.below(4) == 0)
        return;
      if (const auto &id = edits.anyOf(graph.variables)->id)
        links.insert(links.begin() + static_cast<ptrdiff_t>(edits.below(links.size() + 1)),
                     std::make_unique<ValueIdT>(*id));
    });
  }

  void offer(TensorT &tensor) {
    edits.offerNumbers(tensor.descriptor);
    for (int weight = 0; weight < 2; ++weight)
      if (tensor.dtype == ElementType::Int64)
        edits.offerElements<int64_t>(tensor.elements);
    edits.offer([&] {
      tensor.dtype = anyElementType();
      tensor.byte_order = edits.anyOf(EnumValuesByteOrder());
    });
  }

  void offer(VariableT &variable) {
    if (variable.contents)
      offer(*variable.contents);
    if (variable.kind == VariableKind::Placeholder)
      for (int weight = 0; weight < 2; ++weight)
        edits.offerNumbers(variable.shape);
    edits.offer([&] {
      if (edits.below(4) == 0)
        variable.kind = edits.anyOf(EnumValuesVariableKind());
      else
        variable.dtype = anyElementType();
    });
  }

  void offer(NodeT &node) {
    edits.offerText(node.op, ops);
    offerLinks(node.inputs);
    edits.offerNumbers(node.targs);
    edits.offerNumbers(node.bargs);
    for (size_t weight = 0; weight <= std::min<size_t>(node.iargs.size(), 6); ++weight)
      edits.offerNumbers(node.iargs);
    if (node.type != OpType::Custom)
      edits.offerNumbers(node.axes);
    if (node.scalar)
      offer(*node.scalar);
    edits.offer([&] {
      if (edits.below(3) == 0)
        node.type = edits.anyOf(EnumValuesOpType());
      else if (edits.below(2) == 0)
        node.dargs = {anyElementType()};
      else
        dropOneOf(node.output_names);
    });
  }

  void offer(UpdaterStateT &state) {
    for (std::string &key : state.keys)
      edits.offerText(key, keys);
    for (const auto &values : state.values)
      offer(*values);
    edits.offer([&] { dropOneOf(state.values); });
  }

  GraphT &graph;
  Edits &edits;
};

bool edit(std::string &file, Edits &edits) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t *>(file.data()), file.size());
  if (!VerifyGraphBuffer(verifier))
    return false;
  GraphT graph;
  GetGraph(file.data())->UnPackTo(&graph);
  Editor editor(graph, edits);
  editor.offerAll();
  edits.makeOne();
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(Graph::Pack(builder, &graph));
  file.assign(builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize());
  return true;
}

} // namespace
} // namespace sdfuse::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  return sdfuse::fuzz::mutate(data, size, most, seed, sdfuse::fuzz::edit);
}
