#include "jit/formats/onnx/Onnx.h"

#include "jit/compile/Types.h"
#include "jit/formats/onnx/Attributes.h"
#include "jit/formats/onnx/Emitter.h"
#include "jit/formats/onnx/Inlining.h"
#include "jit/formats/onnx/Tensors.h"
#include "jit/graph/GraphState.h"
#include "jit/support/Fail.h"
#include "ops/onnx/Support.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace sdfuse::onnx {
namespace {

using llvm::StringRef;
using Results = std::vector<Step::Result>;
using Attributes = std::map<StringRef, const proto::AttributeProto *>;
template <typename Message>
using List = google::protobuf::RepeatedPtrField<Message>;

bool isStandard(StringRef domain) { return domain.empty() || domain == "ai.onnx"; }

int64_t standardOpset(const List<proto::OperatorSetIdProto> &imports, int64_t fallback) {
  auto found = llvm::find_if(imports, [](const auto &each) { return isStandard(each.domain()); });
  return found == imports.end() ? fallback : found->version();
}

/// The names that the nodes of a graph, a branch or a function can use.
struct Scope {
  void define(StringRef name, Slot slot) {
    if (!name.empty() && !slots.try_emplace(name, slot).second)
      fail("it defines '{0}' twice", name);
  }

  Slot find(StringRef name) const {
    for (const Scope *scope = this; scope; scope = scope->outer)
      if (auto found = scope->slots.find(name); found != scope->slots.end())
        return found->second;
    fail("it uses '{0}', which nothing before defines", name);
  }

  /// 0 if the model imports none.
  int64_t opset;
  /// Those of the call, within a function.
  const Attributes *arguments = nullptr;
  /// Set for a branch.
  const Scope *outer = nullptr;
  llvm::StringMap<Slot> slots;
};

Attributes attributesOf(const proto::NodeProto &node, const Scope &scope) {
  Attributes attributes;
  for (const proto::AttributeProto &attribute : node.attribute()) {
    if (!attribute.has_ref_attr_name()) {
      attributes[attribute.name()] = &attribute;
    } else if (!scope.arguments) {
      fail("a {0} outside any function refers to the attribute '{1}'", node.op_type(),
           attribute.ref_attr_name());
    } else if (auto given = scope.arguments->find(attribute.ref_attr_name());
               given != scope.arguments->end()) {
      attributes[attribute.name()] = given->second;
    }
  }
  return attributes;
}

/// Absent for an unknown rank. Each extent that is no number stays dynamic.
std::optional<Shape> shapeOf(const proto::TypeProto::Tensor &type) {
  if (!type.has_shape())
    return std::nullopt;
  Shape shape;
  for (const auto &extent : type.shape().dim())
    shape.push_back(extent.has_dim_value() && extent.dim_value() >= 0 ? extent.dim_value()
                                                                      : dynamic);
  return shape;
}

class Reader {
public:
  Reader(const Source &source, const Graph &graph)
      : model(source), graph(graph), state(GraphState::of(graph)), emitter(graph) {
    checkInlinedSize(model, source.bytes.size());
  }

  void read() {
    const proto::GraphProto &main = model.message().graph();
    Scope scope = {standardOpset(model.message().opset_import(), 0)};
    std::vector<Value> required = readInputs(main, scope);
    std::vector<Value> outputs;
    for (Slot slot : readGraph(main, scope))
      outputs.push_back(emitter.valueAt(slot));
    graph.setOutputs(outputs);
    graph.setDataMapping(required, {});
  }

private:
  /// Only the main graph's names are unique, and so only they are kept.
  std::string graphName(StringRef name) const { return nesting == 0 ? name.str() : ""; }

  /// The value that `make` adds, or else one that says what it lacks.
  Slot addSource(StringRef kind, StringRef name, llvm::function_ref<Slot()> make) {
    try {
      return make();
    } catch (const Unsupported &missing) {
      return emitter.addMissing(kind, {}, missing.what(), {{graphName(name)}}).front();
    } catch (const Error &error) {
      fail("the {0} '{1}': {2}", kind, name, error.what());
    }
  }

  Slot addConstant(StringRef name, Array contents) {
    return emitter.slotOf(
        state.handle(state.addStored(NodeKind::Constant, graphName(name), std::move(contents))));
  }

  /// Returns the inputs that have no default.
  std::vector<Value> readInputs(const proto::GraphProto &main, Scope &scope) {
    llvm::StringMap<const proto::TensorProto *> initializers;
    for (const proto::TensorProto &tensor : main.initializer())
      initializers[tensor.name()] = &tensor;
    std::vector<Value> required;
    for (const proto::ValueInfoProto &input : main.input()) {
      const proto::TensorProto *initializer = initializers.lookup(input.name());
      // Before IR version 4, every constant had to be listed as an input.
      if (initializer && model.message().ir_version() < 4)
        continue;
      scope.define(input.name(), addSource("input", input.name(), [&] {
                     if (!input.type().has_tensor_type())
                       throw Unsupported(
                           "inputs that are sequences, maps, optionals or sparse tensors");
                     const proto::TypeProto::Tensor &type = input.type().tensor_type();
                     NodeId id = state.addPlaceholder(requireName(input.name()),
                                                      dtypeFor(type.elem_type()), shapeOf(type));
                     if (initializer)
                       state.setDefault(id, model.read(*initializer));
                     else
                       required.push_back(state.handle(id));
                     return emitter.slotOf(state.handle(id));
                   }));
      if (initializer)
        defaults.insert(initializer);
    }
    return required;
  }

  /// Returns its outputs.
  Slots readGraph(const proto::GraphProto &body, Scope &scope) {
    for (const proto::TensorProto &tensor : body.initializer())
      if (!defaults.contains(&tensor))
        scope.define(tensor.name(), addSource("initializer", tensor.name(), [&] {
                       return addConstant(tensor.name(), model.read(tensor));
                     }));
    for (const proto::SparseTensorProto &tensor : body.sparse_initializer())
      scope.define(tensor.values().name(),
                   addSource("initializer", tensor.values().name(),
                             []() -> Slot { throw Unsupported("sparse initializers"); }));
    readNodes(body.node(), scope);
    Slots outputs;
    for (const proto::ValueInfoProto &output : body.output())
      outputs.push_back(scope.find(output.name()));
    return outputs;
  }

  void readNodes(const List<proto::NodeProto> &nodes, Scope &scope) {
    for (const proto::NodeProto &node : nodes) {
      Slots inputs;
      for (const std::string &name : node.input())
        inputs.push_back(name.empty() ? Slot() : scope.find(name));
      Results results;
      for (const std::string &name : node.output())
        results.push_back({graphName(name)});
      while (!results.empty() && node.output(static_cast<int>(results.size()) - 1).empty())
        results.pop_back();
      while (!inputs.empty() && inputs.back().isAbsent())
        inputs.pop_back();
      if (results.empty())
        continue;
      for (auto [name, slot] : llvm::zip(node.output(), readNode(node, scope, inputs, results)))
        scope.define(name, slot);
    }
  }

  Slots readNode(const proto::NodeProto &node, const Scope &scope, const Slots &inputs,
                 const Results &results) {
    const std::string &op = node.op_type();
    Attributes attributes = attributesOf(node, scope);
    if (const Function *function = model.functionFor(node))
      return call(*function, scope, attributes, inputs, results);
    if (!isStandard(node.domain()))
      return emitter.addMissing(op, inputs, "the op '" + node.domain() + "." + op + "'", results);
    if (scope.opset <= 0)
      fail("it uses {0} but imports no version of ONNX's own operators", op);
    if (op == "If" && scope.opset <= sd::onnx::newestOpset)
      return readIf(scope, attributes, inputs, results);
    if (op == "Constant" && attributes.size() == 1 && results.size() == 1)
      return {readConstantNode(*attributes.begin()->second, scope, results[0].name)};

    mlir::NamedAttrList options;
    llvm::SmallVector<std::string> missing;
    for (auto [name, attribute] : attributes) {
      try {
        options.append(name.empty() ? "?" : name,
                       convertAttribute(*attribute, model, emitter.builder()));
      } catch (const Unsupported &lack) {
        missing.emplace_back(lack.what());
      }
    }
    return addNode(op, scope, inputs, options, results, missing);
  }

  Slots addNode(StringRef op, const Scope &scope, const Slots &inputs, mlir::NamedAttrList options,
                const Results &results, llvm::SmallVector<std::string> missing = {}) {
    mlir::DictionaryAttr dictionary = options.getDictionary(state.context());
    llvm::append_range(missing, sd::onnx::findMissing(op, scope.opset, dictionary));
    if (!missing.empty())
      return emitter.addMissing(op, inputs, llvm::join(missing, ", "), results);
    return emitter.add(
        op, inputs,
        {{"opset", emitter.builder().getI64IntegerAttr(scope.opset)}, {"options", dictionary}},
        results);
  }

  /// A small one stays an op, so that the graph's constants are the model's weights.
  Slot readConstantNode(const proto::AttributeProto &attribute, const Scope &scope,
                        StringRef name) {
    return addSource("Constant", name, [&] {
      // A function may be inlined many times.
      if (auto known = largeConstants.find(&attribute); known != largeConstants.end())
        return known->second;
      Array contents = readConstant(attribute, model);
      if (contents.size() > mostInlineElements)
        return largeConstants[&attribute] = addConstant(name, std::move(contents));
      mlir::NamedAttrList options;
      options.set("value", toAttribute(contents, state.context()));
      return addNode("Constant", scope, {}, options, {{name.str()}}).front();
    });
  }

  Slots readIf(const Scope &scope, const Attributes &attributes, const Slots &inputs,
               const Results &results) {
    if (inputs.size() != 1 || attributes.size() != 2)
      fail("an If must have one input and two branches");
    auto readBranch = [&](StringRef name) {
      auto found = attributes.find(name);
      if (found == attributes.end() ||
          std::cmp_less(found->second->g().output_size(), results.size()))
        fail("an If has no {0} with {1} outputs", name, results.size());
      llvm::SaveAndRestore nested(nesting, nesting + 1);
      Scope branch = {scope.opset, scope.arguments, &scope};
      return readGraph(found->second->g(), branch);
    };
    return emitter.addIf(inputs[0], readBranch, results);
  }

  Slots call(const Function &function, const Scope &caller, Attributes arguments,
             const Slots &inputs, const Results &results) {
    const proto::FunctionProto &body = *function.body;
    if (std::cmp_greater(inputs.size(), body.input_size()) ||
        std::cmp_greater(results.size(), body.output_size()))
      fail("a call has more inputs or outputs than the function '{0}'", body.name());
    // Its nodes would need the names of the place that it came from.
    if (llvm::any_of(arguments, [](const auto &argument) { return argument.second->has_g(); }))
      return emitter.addMissing(body.name(), inputs, "graphs as attributes of functions", results);
    for (const proto::AttributeProto &fallback : function.defaults)
      arguments.try_emplace(fallback.name(), &fallback);

    llvm::SaveAndRestore nested(nesting, nesting + 1);
    Scope scope = {standardOpset(body.opset_import(), caller.opset), &arguments};
    for (auto [position, name] : llvm::enumerate(body.input()))
      scope.define(name, position < inputs.size() ? inputs[position] : Slot());
    readNodes(body.node(), scope);
    Slots outputs;
    for (auto [name, result] : llvm::zip(body.output(), results))
      outputs.push_back(
          addNode("Identity", {sd::onnx::newestOpset}, {scope.find(name)}, {}, {result}).front());
    return outputs;
  }

  Model model;
  const Graph &graph;
  GraphState &state;
  Emitter emitter;
  /// The initializers that are defaults of inputs.
  llvm::DenseSet<const proto::TensorProto *> defaults;
  llvm::DenseMap<const proto::AttributeProto *, Slot> largeConstants;
  int nesting = 0;
};

} // namespace
} // namespace sdfuse::onnx

namespace sdfuse {

bool isOnnx(llvm::StringRef bytes) {
  // ONNX has no magic number, but its writers start with field 1, the IR version.
  return bytes.size() >= 2 && bytes[0] == '\x08' && bytes[1] != 0;
}

void readOnnx(const Source &source, const Graph &graph) { onnx::Reader(source, graph).read(); }

} // namespace sdfuse
