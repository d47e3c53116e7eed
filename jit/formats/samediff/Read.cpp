// Builds a graph from a file.

#include "jit/call/Layout.h"
#include "jit/formats/samediff/Contents.h"
#include "jit/formats/samediff/Decode.h"
#include "jit/formats/samediff/SameDiff.h"
#include "jit/formats/samediff/Tensors.h"
#include "jit/formats/samediff/Training.h"
#include "jit/graph/GraphState.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MemoryBuffer.h"

namespace sdfuse::samediff {
namespace {

std::vector<std::string> stringsOf(const auto *list) {
  std::vector<std::string> strings;
  for (const flatbuffers::String *text : toVector(list))
    strings.push_back(text->str());
  return strings;
}

flat::VariableT withoutContents(const flat::Variable &variable) {
  flat::VariableT record;
  record.name = textOf(variable.name());
  record.runs_after_ops = stringsOf(variable.runs_after_ops());
  record.runs_before_ops = stringsOf(variable.runs_before_ops());
  record.runs_before_variables = stringsOf(variable.runs_before_variables());
  record.dtype = variable.dtype();
  record.kind = variable.kind();
  record.shape = toVector(variable.shape());
  return record;
}

flat::NodeT withoutOp(const flat::Node &node) {
  flat::NodeT record;
  record.name = textOf(node.name());
  record.runs_after_ops = stringsOf(node.runs_after_ops());
  record.runs_after_variables = stringsOf(node.runs_after_variables());
  record.runs_before = stringsOf(node.runs_before());
  return record;
}

/// Whether the node's results are there for control dependencies, if nothing reads them.
bool onlySteers(const Origin::Node &node) {
  return llvm::is_contained({"noop", "Assert", "switch", "merge"}, node.record.op);
}

class Reader {
public:
  Reader(const Contents &file, const Graph &graph)
      : file(file), graph(graph), state(GraphState::of(graph)), ids(file.variables.size()) {}

  void run() {
    for (auto [position, variable] : llvm::enumerate(file.variables))
      if (!file.isComputed[position])
        ids[position] = addSource(*variable);
    for (const Contents::Node &node : file.nodes)
      addNode(node);
    rememberLinks();
    // Past those that the file's random ops may have been given.
    state.seedsGiven += std::ssize(file.nodes);

    for (const flatbuffers::String *loss : toVector(file.graph.losses()))
      state.losses.push_back(state.find(loss->str()));
    readTraining(file.graph, state, origin);
    for (const flat::ValueId *output : toVector(file.graph.outputs()))
      state.outputs.push_back(ids[file.variableWith(output, "the list of outputs")]);
    if (state.outputs.empty())
      state.outputs = predictions();
    state.origin = std::make_shared<const Origin>(std::move(origin));
  }

private:
  /// ND4J turns the unknown rank of a placeholder into an empty shape when it saves a loaded graph.
  std::optional<Shape> shapeOf(const flat::Variable &placeholder, const Array *given) const {
    Shape shape = toVector(placeholder.shape());
    bool isScalar = file.graph.id() == ownGraphId || given;
    if (!placeholder.shape() || (shape.empty() && !isScalar))
      return std::nullopt;
    for (int64_t &extent : shape)
      extent = std::max(extent, dynamic);
    return given && !fits(given->shape(), shape) ? std::nullopt : std::optional(shape);
  }

  NodeId addSupportedSource(const flat::Variable &variable) {
    std::string_view name = textOf(variable.name());
    DType dtype = requireDType(variable.dtype());
    std::optional<Array> contents;
    if (variable.contents())
      contents = readTensor(*variable.contents(), dtype);
    if (contents && contents->dtype() != dtype)
      fail("it is {0}, but its array is {1}", toString(dtype), toString(contents->dtype()));

    if (variable.kind() == flat::VariableKind::Placeholder) {
      NodeId id =
          state.addPlaceholder(name, dtype, shapeOf(variable, contents ? &*contents : nullptr));
      if (contents)
        state.setDefault(id, std::move(*contents));
      return id;
    }
    bool isTrained = variable.kind() == flat::VariableKind::Variable;
    if (!contents || (!isTrained && variable.kind() != flat::VariableKind::Constant))
      throw Unsupported("a value for '" + std::string(name) + "', which the file lacks");
    return state.addStored(isTrained ? NodeKind::Variable : NodeKind::Constant, name,
                           std::move(*contents));
  }

  NodeId addSource(const flat::Variable &variable) {
    try {
      return addSupportedSource(variable);
    } catch (const Unsupported &missing) {
      Step step = missingStep("constant", missing.what(), state.context());
      step.results = {{variable.name()->str(), toDType(variable.dtype())}};
      NodeId id = state.find(addStep(graph, step).front());
      variable.UnPackTo(&origin.variables[id]);
      return id;
    } catch (const Error &error) {
      fail("'{0}': {1}", textOf(variable.name()), error.what());
    }
  }

  void addLinked(Step step, const Contents::Node &node) {
    if (!node.mayCloseLoop())
      for (size_t input : node.inputs)
        step.inputs.push_back(state.handle(ids[input]));
    for (size_t result : node.results) {
      const flat::Variable &variable = *file.variables[result];
      step.results.push_back({variable.name()->str(), toDType(variable.dtype())});
    }
    for (auto [result, value] : llvm::zip(node.results, addStep(graph, step)))
      ids[result] = state.find(value);
  }

  /// Returns what is missing to run the node, if anything is, and then adds nothing.
  std::optional<std::string> tryToAdd(const Contents::Node &node) {
    try {
      std::optional<DType> dtype;
      for (size_t result : llvm::reverse(node.results))
        dtype = requireDType(file.variables[result]->dtype());
      Step step = decode(*node.record, dtype, state.context());
      for (size_t input : node.inputs)
        requireDType(file.variables[input]->dtype());
      addLinked(std::move(step), node);
      return std::nullopt;
    } catch (const Unsupported &missing) {
      return missing.what();
    } catch (const Error &error) {
      // ND4J checks an op only when it runs, and may have a form of it that we lack.
      return llvm::formatv("the op '{0}' as the file has it ({1})", textOf(node.record->op()),
                           error.what());
    }
  }

  void addNode(const Contents::Node &node) {
    std::optional<std::string> missing = tryToAdd(node);
    Origin::Node &kept = origin.nodes.emplace_back(withoutOp(*node.record), missing.has_value());
    if (!missing)
      return;
    node.record->UnPackTo(&kept.record);
    if (!node.results.empty())
      addLinked(missingStep(kept.record.op, *missing, state.context()), node);
  }

  void rememberLinks() {
    for (auto [node, kept] : llvm::zip(file.nodes, origin.nodes)) {
      for (size_t input : node.inputs)
        kept.inputs.push_back(ids[input]);
      for (size_t result : node.results)
        kept.results.push_back(ids[result]);
    }
    for (auto [variable, id] : llvm::zip(file.variables, ids))
      origin.variables.try_emplace(id, withoutContents(*variable));
  }

  /// The results that nothing reads and that need no labels. If there are none, those that need no
  /// labels and are compared with them.
  std::vector<NodeId> predictions() const {
    llvm::DenseSet<NodeId> labelled(state.labels.begin(), state.labels.end()), read, compared;
    for (const Origin::Node &node : origin.nodes) {
      read.insert_range(node.inputs);
      if (llvm::any_of(node.inputs, [&](NodeId input) { return labelled.contains(input); })) {
        labelled.insert_range(node.results);
        compared.insert_range(node.inputs);
      }
    }
    std::vector<NodeId> unread, beforeLabels;
    for (const Origin::Node &node : origin.nodes) {
      for (NodeId id : node.results) {
        if (labelled.contains(id) || onlySteers(node))
          continue;
        if (!read.contains(id))
          unread.push_back(id);
        else if (compared.contains(id))
          beforeLabels.push_back(id);
      }
    }
    return unread.empty() ? beforeLabels : unread;
  }

  const Contents &file;
  const Graph &graph;
  GraphState &state;
  /// The node of each variable.
  std::vector<NodeId> ids;
  Origin origin;
};

} // namespace

/// The name of a container that ND4J has added since 1.0.0-M2.1, or nothing.
static llvm::StringRef containerOf(llvm::StringRef bytes) {
  return bytes.starts_with("PK") ? "SDZ (ZIP)" : bytes.starts_with("SDNB") ? "SDNB" : "";
}

bool recognizes(llvm::StringRef bytes) {
  if (!containerOf(bytes).empty())
    return true;
  // There is no signature. The first word leads to the root table, which lies at the front.
  constexpr uint32_t front = 1024;
  uint32_t root = bytes.size() < sizeof(root) ? 0 : llvm::support::endian::read32le(bytes.data());
  return root > 0 && root < front && root % sizeof(root) == 0;
}

void read(const Source &source, const Graph &graph) {
  llvm::StringRef bytes = source.bytes;
  if (llvm::StringRef container = containerOf(bytes); !container.empty())
    fail("{0} files are not supported; have ND4J write the graph with asFlatFile", container);
  std::unique_ptr<llvm::MemoryBuffer> aligned;
  if (!llvm::isAddrAligned(llvm::Align::Of<int64_t>(), bytes.data())) {
    aligned = llvm::MemoryBuffer::getMemBufferCopy(bytes);
    bytes = aligned->getBuffer();
  }
  Contents file(bytes);
  Reader(file, graph).run();
}

} // namespace sdfuse::samediff
