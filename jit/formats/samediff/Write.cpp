// Writes a graph as a file.

#include "dialect/Deferred.h"
#include "dialect/Primitives.h"
#include "jit/compile/Diagnostics.h"
#include "jit/compile/Types.h"
#include "jit/formats/samediff/Encode.h"
#include "jit/formats/samediff/SameDiff.h"
#include "jit/formats/samediff/Spell.h"
#include "jit/formats/samediff/Tensors.h"
#include "jit/formats/samediff/Training.h"
#include "jit/graph/AddOp.h"
#include "jit/support/Fail.h"
#include "ops/Tracer.h"

#include "llvm/ADT/StringExtras.h"

namespace sdfuse::samediff {
namespace {

flat::VariableKind kindOf(const Node &node) {
  switch (node.kind) {
  case NodeKind::Placeholder:
    return flat::VariableKind::Placeholder;
  case NodeKind::Variable:
    return flat::VariableKind::Variable;
  case NodeKind::Result:
    return flat::VariableKind::Result;
  default:
    return flat::VariableKind::Constant;
  }
}

/// Whether two dynamic extents meet, of which the result's type can name only one.
bool mayBroadcastDynamically(mlir::Operation *op) {
  if (op->getNumOperands() < 2)
    return false;
  sd::Shape result = sd::shapeOf(op->getResult(0));
  for (mlir::Value operand : op->getOperands()) {
    sd::Shape shape = sd::shapeOf(operand);
    for (auto [given, named] : llvm::zip(llvm::reverse(shape), llvm::reverse(result)))
      if (!given.isStatic() && given != named && !named.isStatic())
        return true;
  }
  return false;
}

/// Node `i` of the graph is variable `i` of the file.
class Writer {
public:
  Writer(const Graph &graph, const Origin &origin)
      : graph(graph), state(GraphState::of(graph)), origin(origin), emitter(file, state.context()) {
    for (const auto &[id, variable] : origin.variables)
      if (variable.name != state.nodes()[id].name)
        renamed[variable.name] = state.nodes()[id].name;
  }

  void run(llvm::raw_ostream &stream) {
    for (NodeId id = 0; id < state.nodes().size(); ++id)
      file.addNamed(declare(id));
    for (const Node &node : state.nodes())
      if (node.kind == NodeKind::Placeholder && node.info().hasRank)
        emitter.noteSymbolsOf(termFor(node.value));
    for (const Origin::Node &node : origin.nodes)
      if (node.isWhole)
        file.addNode(withNewNames(node.record), node.inputs, node.results);
    for (mlir::Operation &op : state.body())
      if (!isa<sd::ConstantOp>(op))
        addOrRefuse(&op);
    for (const Origin::Node &node : origin.nodes)
      if (!node.isWhole)
        restoreName(*file.producerOf(node.results.front()), withNewNames(node.record));
    finish(stream);
  }

private:
  void rename(std::vector<std::string> &names) const {
    for (std::string &name : names)
      if (auto found = renamed.find(name); found != renamed.end())
        name = found->second;
  }

  flat::NodeT withNewNames(flat::NodeT record) const {
    rename(record.runs_after_variables);
    rename(record.runs_before);
    // Some ops, such as `lstmLayer`, find their operands by name.
    for (const std::unique_ptr<flat::PropertyT> &property : record.properties)
      rename(property->strings);
    return record;
  }

  static void restoreName(flat::NodeT &node, flat::NodeT original) {
    node.name = std::move(original.name);
    node.runs_after_ops = std::move(original.runs_after_ops);
    node.runs_after_variables = std::move(original.runs_after_variables);
    node.runs_before = std::move(original.runs_before);
  }

  FileBuilder::Declaration declare(NodeId id) const {
    const Node &node = state.nodes()[id];
    FileBuilder::Declaration variable{.isOptional = node.kind == NodeKind::State};
    auto original = origin.variables.find(id);
    if (original != origin.variables.end())
      variable.record = original->second;
    rename(variable.record.runs_before_variables);
    variable.record.name = node.name;
    variable.hasShape = !variable.record.shape.empty();
    // A value that we cannot compute is a result here, whatever it is in the file.
    if (original != origin.variables.end() && node.kind == NodeKind::Result)
      return variable;

    TensorInfo info = node.info();
    variable.record.dtype = toElementType(info.dtype);
    variable.record.kind = kindOf(node);
    variable.contents = node.contents ? &node.contents->read() : nullptr;
    variable.hasShape = node.kind == NodeKind::Placeholder && info.hasRank;
    variable.record.shape = info.shape;
    return variable;
  }

  Input inputFor(mlir::Value value) {
    std::optional<NodeId> id = state.nodeOf(value);
    if (!id)
      return file.addConstant(
          toArray(cast<mlir::DenseElementsAttr>(value.getDefiningOp<sd::ConstantOp>().getValue())));
    const Node &node = state.nodes()[*id];
    Input input{*id, dtypeOf(value.getType())};
    if (isa<mlir::RankedTensorType>(value.getType()))
      input.shape = sd::shapeOf(value);
    if (node.kind == NodeKind::Constant) {
      input.contents = &node.contents->read();
      input.number = numberIn(*input.contents);
    }
    return input;
  }

  Term termFor(mlir::Value value) {
    Input input = inputFor(value);
    return {input.variable, input.dtype, sd::shapeOf(value), input.number};
  }

  /// Where the type may be wrong, each dynamic extent is a new symbol, read from the value itself.
  Term measuredTermFor(mlir::Value value) {
    Term term = termFor(value);
    if (!maybeBroadcast.contains(value))
      return term;
    for (sd::Extent &extent : term.shape)
      if (!extent.isStatic())
        extent = sd::Extent(mlir::getAffineSymbolExpr(spareSymbol++, state.context()));
    emitter.noteSymbolsOf(term);
    return term;
  }

  /// The count of the graph's steps is no input in ND4J, which draws anew at each call.
  Call callOf(const sd::OpInfo &info, mlir::Operation *op) {
    Call call{info, {}, op->getAttrDictionary()};
    for (mlir::Value operand : op->getOperands())
      if (std::optional<NodeId> id = state.nodeOf(operand);
          !id || state.nodes()[*id].kind != NodeKind::State)
        call.inputs.push_back(inputFor(operand));
    return call;
  }

  llvm::SmallVector<VariableId> resultsOf(mlir::Operation *op) const {
    return llvm::map_to_vector(op->getResults(),
                               [&](mlir::Value result) { return state.nodeAt(result); });
  }

  void addNamedOp(mlir::Operation *op) {
    Call call = callOf(sd::opInfo(op), op);
    if (const Form *form = formFor(call)) {
      if (mayBroadcastDynamically(op) || llvm::any_of(op->getOperands(), [&](mlir::Value x) {
            return maybeBroadcast.contains(x);
          }))
        maybeBroadcast.insert_range(op->getResults());
      return addNode(file, *form, call, resultsOf(op), dtypeOf(op->getResult(0).getType()));
    }
    auto operands = llvm::map_to_vector(op->getOperands(),
                                        [&](mlir::Value value) { return measuredTermFor(value); });
    for (auto [term, result] :
         llvm::zip(spell(emitter, op, operands, state.knownValues()), resultsOf(op)))
      if (!file.merge(term.variable, result))
        file.merge(emitter.unary("identity", term).variable, result);
  }

  /// A node of a SameDiff file that waits for a call goes back as the op that it was.
  void addDeferred(sd::DeferredOp deferred) {
    llvm::SmallVector<VariableId> results = resultsOf(deferred);
    if (deferred.getMissing() && origin.variables.contains(results.front()))
      return;
    if (deferred.getMissing())
      fail("it needs {0}, of which the graph has no record", deferred.getMissing().value_or(""));
    if (deferred.getKind() != llvm::StringRef(stepKind))
      fail("it waits for a rank or for elements that only a call brings");

    const sd::OpInfo &info = opNamed(deferred.getOp());
    mlir::Block scratch;
    mlir::Operation *untyped = bind(deferred, info, scratch);
    Call call = callOf(info, untyped);
    const Form *form = formFor(call);
    if (!form && !formsOf(info).empty())
      form = formsOf(info).front();
    addNode(file, form ? *form : plainForm(info), call, results,
            dtypeOf(deferred->getResult(0).getType()));
  }

  mlir::Operation *bind(sd::DeferredOp deferred, const sd::OpInfo &info, mlir::Block &scratch) {
    Arguments lists = genericFormOf(stepOf(graph, deferred)).second;
    llvm::SmallVector<bool> bargs(lists.bargs.begin(), lists.bargs.end());
    auto dargs = llvm::map_to_vector(
        lists.dargs, [&](DType dtype) { return elementType(dtype, state.context()); });
    mlir::ImplicitLocOpBuilder builder = state.builder();
    builder.setInsertionPointToEnd(&scratch);
    Diagnostics diagnostics(state.context());
    mlir::Operation *untyped =
        sd::bindGenericForm(builder, info, llvm::SmallVector<mlir::Value>(deferred.getInputs()),
                            {lists.iargs, lists.targs, bargs, dargs});
    if (!untyped)
      diagnostics.raise();
    return untyped;
  }

  void addOrRefuse(mlir::Operation *op) {
    auto deferred = dyn_cast<sd::DeferredOp>(op);
    try {
      if (deferred)
        addDeferred(deferred);
      else if (isa<sd::NamedOp>(op))
        addNamedOp(op);
      else
        fail("ND4J has no such op");
    } catch (const Error &error) {
      fail("a SameDiff file cannot hold '{0}', a result of '{1}': {2}; save the graph as .mlir",
           state.nodes()[resultsOf(op).front()].name,
           deferred ? deferred.getOp() : op->getName().stripDialect(), error.what());
    }
  }

  size_t estimatedBytes() const {
    size_t bytes = file.estimatedBytes() + origin.training.size();
    if (state.training)
      for (const auto &[variable, arrays] : state.training->state->updaterArrays)
        bytes += arrays.size() * elementCount(state.nodes()[variable].contents->shape()) *
                 byteSize(stateDType(state.nodes()[variable].contents->dtype()));
    return bytes;
  }

  void finish(llvm::raw_ostream &stream) {
    checkRoomFor(estimatedBytes(), flatbuffers::FlatBufferBuilder());
    flatbuffers::FlatBufferBuilder builder(estimatedBytes());
    auto [variables, nodes] = file.write(builder);
    std::vector<flatbuffers::Offset<flat::ValueId>> outputs;
    outputs.reserve(state.outputs.size());
    for (NodeId output : state.outputs)
      outputs.push_back(flat::ValueId::Pack(builder, &file.idOf(output)));
    std::vector<std::string> placeholders, losses;
    for (const Node &node : state.nodes())
      if (node.kind == NodeKind::Placeholder)
        placeholders.push_back(node.name);
    for (NodeId loss : state.losses)
      losses.push_back(state.nodes()[loss].name);
    flatbuffers::Offset<flatbuffers::String> training;
    std::vector<flatbuffers::Offset<flat::UpdaterState>> updaterStates;
    if (const std::optional<TrainingRun> &run = state.training) {
      training = builder.CreateString(writeConfiguration(state, *run, origin));
      updaterStates = writeUpdaterStates(builder, state, *run, origin);
    }
    builder.Finish(flat::CreateGraph(
        builder, ownGraphId, variables, nodes, builder.CreateVector(outputs),
        flat::CreateConfiguration(builder), builder.CreateVectorOfStrings(placeholders),
        builder.CreateVectorOfStrings(losses), training, builder.CreateVector(updaterStates)));
    stream << llvm::toStringRef(llvm::ArrayRef(builder.GetBufferPointer(), builder.GetSize()));
  }

  const Graph &graph;
  GraphState &state;
  const Origin &origin;
  /// From the names that the file had.
  llvm::StringMap<std::string> renamed;
  FileBuilder file;
  Emitter emitter;
  /// Results of ND4J's own ops whose types may name an extent of 1 that a call broadcasts.
  llvm::DenseSet<mlir::Value> maybeBroadcast;
  /// Past those that placeholders can have.
  unsigned spareSymbol = maxNodes * maxRank;
};

} // namespace

void write(const Graph &graph, llvm::raw_ostream &stream) {
  const auto *origin = std::any_cast<std::shared_ptr<const Origin>>(&GraphState::of(graph).origin);
  const Origin none;
  Writer(graph, origin ? **origin : none).run(stream);
}

} // namespace sdfuse::samediff
