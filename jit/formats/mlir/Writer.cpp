#include "jit/formats/mlir/Mlir.h"

#include "jit/compile/Signature.h"
#include "jit/compile/Types.h"
#include "jit/graph/GraphState.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringExtras.h"

using mlir::Attribute;
using mlir::NamedAttrList;

namespace sdfuse {
namespace {

using namespace mlir_format;

/// Arrays up to this size are written as numbers that people can read.
constexpr int64_t maxSpelledOut = 64;

std::string resourceKey(size_t index) { return "array" + std::to_string(index); }

/// MLIR's own printer would hold all of an array's text in memory, twice.
void printResources(llvm::ArrayRef<const Array *> arrays, llvm::raw_ostream &stream) {
  constexpr size_t chunkBytes = size_t{1} << 16;
  constexpr llvm::StringLiteral alignmentOfOne = "01000000";
  stream << "\n{-#\n  external_resources: {\n    " << resourceGroup << ": {";
  llvm::SmallVector<char, 0> digits;
  for (auto [index, array] : llvm::enumerate(arrays)) {
    stream << (index == 0 ? "" : ",") << "\n      " << resourceKey(index) << ": \"0x"
           << alignmentOfOne;
    llvm::ArrayRef bytes(static_cast<const uint8_t *>(array->data()), array->bytes());
    for (size_t start = 0; start < bytes.size(); start += chunkBytes) {
      llvm::toHex(bytes.drop_front(start).take_front(chunkBytes), /*LowerCase=*/false, digits);
      stream << digits;
    }
    stream << '"';
  }
  stream << "\n    }\n  }\n#-}\n";
}

class Writer {
public:
  explicit Writer(GraphState &graph)
      : graph(graph), builder(mlir::UnknownLoc::get(graph.context()), graph.context()),
        losses(graph.losses.begin(), graph.losses.end()) {}

  void write(llvm::raw_ostream &stream) {
    graph.context()->loadDialect<mlir::func::FuncDialect>();
    mlir::OwningOpRef module(mlir::ModuleOp::create(builder));
    (*module)->setAttr(versionName, builder.getI64IntegerAttr(version));
    builder.setInsertionPointToStart(module->getBody());
    addFunction();
    // The layout of hexadecimal elements is MLIR's to change.
    module->print(stream,
                  mlir::OpPrintingFlags().assumeVerified().printLargeElementsAttrWithHex(-1));
    if (!resources.empty())
      printResources(resources, stream);
  }

private:
  void addFunction() {
    auto function = mlir::func::FuncOp::create(builder, entryName, builder.getFunctionType({}, {}));
    mlir::Block *body = function.addEntryBlock();
    builder.setInsertionPointToStart(body);
    mlir::IRMapping copies;
    llvm::SmallVector<Attribute> argumentAttributes;
    for (auto [id, node] : llvm::enumerate(graph.nodes())) {
      if (!isa<mlir::BlockArgument>(node.value))
        continue;
      copies.map(node.value, body->addArgument(plainType(node.value.getType()), builder.getLoc()));
      argumentAttributes.push_back(describeArgument(id));
    }
    for (mlir::Operation &op : graph.body())
      addOp(op, copies);
    llvm::SmallVector<mlir::Value> outputs;
    for (NodeId id : graph.outputs)
      outputs.push_back(copies.lookup(graph.nodes()[id].value));
    mlir::func::ReturnOp::create(builder, outputs);
    function.setType(builder.getFunctionType(body->getArgumentTypes(), mlir::ValueRange(outputs)));
    function.setAllArgAttrs(argumentAttributes);
    function->setDiscardableAttrs(describeGraph());
  }

  void addOp(mlir::Operation &op, mlir::IRMapping &copies) {
    mlir::Operation *copy = builder.clone(op, copies);
    llvm::SmallVector<llvm::StringRef> names;
    for (mlir::OpResult result : op.getResults()) {
      copy->getResult(result.getResultNumber()).setType(plainType(result.getType()));
      std::optional<NodeId> id = graph.nodeOf(result);
      names.push_back(id ? nameToKeep(*id) : "");
    }
    if (!llvm::all_of(names, std::mem_fn(&llvm::StringRef::empty)))
      copy->setDiscardableAttr(namesName, builder.getStrArrayAttr(names));
  }

  /// Empty if nothing can refer to it.
  llvm::StringRef nameToKeep(NodeId id) const {
    const Node &node = graph.nodes()[id];
    bool isNeeded = node.kind == NodeKind::Placeholder || node.kind == NodeKind::Variable ||
                    losses.contains(id);
    return node.isAnonymous && !isNeeded ? llvm::StringRef() : node.name;
  }

  Attribute describeArgument(NodeId id) {
    const Node &node = graph.nodes()[id];
    NamedAttrList attributes;
    if (llvm::StringRef name = nameToKeep(id); !name.empty())
      attributes.append(nameName, builder.getStringAttr(name));
    if (node.kind != NodeKind::Placeholder)
      attributes.append(kindName,
                        builder.getStringAttr(node.kind == NodeKind::Variable   ? "variable"
                                              : node.kind == NodeKind::Constant ? "constant"
                                                                                : "steps"));
    if (node.contents && node.kind != NodeKind::State)
      attributes.append(contentsName, describeArray(*node.contents));
    return attributes.getDictionary(graph.context());
  }

  Attribute describeArray(const Stored &stored) {
    const Array &array = stored.read();
    if (array.size() <= maxSpelledOut)
      return toAttribute(array, graph.context());
    resources.push_back(&array);
    return mlir::StringAttr::get(resourceKey(resources.size() - 1),
                                 plainTensorType(array.dtype(), array.shape(), graph.context()));
  }

  void appendNames(NamedAttrList &attributes, llvm::StringRef key, llvm::ArrayRef<NodeId> ids) {
    llvm::SmallVector<llvm::StringRef> names;
    for (NodeId id : ids)
      names.push_back(graph.nodes()[id].name);
    if (!names.empty())
      attributes.append(key, builder.getStrArrayAttr(names));
  }

  void appendCount(NamedAttrList &attributes, llvm::StringRef key, int64_t count) {
    if (count != 0)
      attributes.append(key, builder.getI64IntegerAttr(count));
  }

  mlir::DictionaryAttr describeGraph() {
    NamedAttrList attributes;
    appendNames(attributes, lossesName, graph.losses);
    appendNames(attributes, featuresName, graph.features);
    appendNames(attributes, labelsName, graph.labels);
    appendCount(attributes, stepsName, graph.stepCount->read().elements<int64_t>()[0]);
    appendCount(attributes, seedsName, graph.seedsGiven);
    if (graph.training)
      attributes.append(trainingName, describeTraining(*graph.training));
    return attributes.getDictionary(graph.context());
  }

  Attribute describeSchedule(const Schedule::Form &form) {
    NamedAttrList attributes;
    attributes.append("kind", builder.getStringAttr(form.kind));
    attributes.append("numbers", builder.getDenseF64ArrayAttr(form.numbers));
    if (!form.warmups.empty())
      attributes.append("warmups", builder.getDenseI64ArrayAttr(form.warmups));
    if (form.countsEpochs)
      attributes.append("counts_epochs", builder.getUnitAttr());
    return attributes.getDictionary(graph.context());
  }

  Attribute describeUpdaterArrays(const TrainingState &state) {
    NamedAttrList variables;
    for (const auto &[variable, arrays] : state.updaterArrays) {
      NamedAttrList named;
      for (const auto &[name, array] : arrays)
        named.append(name, describeArray(*array));
      variables.append(graph.nodes()[variable].name, named.getDictionary(graph.context()));
    }
    return variables.getDictionary(graph.context());
  }

  Attribute describeTraining(const TrainingRun &run) {
    NamedAttrList attributes;
    attributes.append("updater", builder.getStringAttr(run.updater.op));
    attributes.append("hyperparameters", builder.getDenseF64ArrayAttr(run.updater.hyperparameters));
    attributes.append("learning_rate", describeSchedule(run.updater.learningRate.form()));
    for (auto [name, field] : numberOptions)
      if (run.options.*field != 0)
        attributes.append(name, builder.getF64FloatAttr(run.options.*field));
    for (auto [name, field] : flagOptions)
      if (run.options.*field)
        attributes.append(name, builder.getUnitAttr());
    appendNames(attributes, "variables", run.variables);
    if (!run.missing.empty())
      attributes.append("missing", builder.getStringAttr(run.missing));
    appendCount(attributes, "iteration", run.state->iteration);
    appendCount(attributes, "epoch", run.state->epoch);
    attributes.append("state", describeUpdaterArrays(*run.state));
    return attributes.getDictionary(graph.context());
  }

  GraphState &graph;
  mlir::ImplicitLocOpBuilder builder;
  llvm::DenseSet<NodeId> losses;
  std::vector<const Array *> resources;
};

} // namespace

void writeMlir(const Graph &graph, llvm::raw_ostream &stream) {
  Writer(GraphState::of(graph)).write(stream);
}

} // namespace sdfuse
