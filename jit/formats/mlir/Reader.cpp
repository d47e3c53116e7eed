#include "jit/formats/mlir/Mlir.h"

#include "dialect/Deferred.h"
#include "dialect/Primitives.h"
#include "dialect/Structure.h"
#include "jit/compile/Diagnostics.h"
#include "jit/compile/Types.h"
#include "jit/formats/Expansion.h"
#include "jit/formats/mlir/ParsedFile.h"
#include "jit/graph/Replay.h"
#include "jit/support/Fail.h"
#include "ops/Tracer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"

using mlir::Attribute;
using mlir::DictionaryAttr;
using mlir::func::FuncOp;

namespace sdfuse {
namespace {

using namespace mlir_format;

/// A dictionary's entries, each of which must have the type that it is asked for in.
class Fields {
public:
  explicit Fields(DictionaryAttr entries) : entries(entries) {}

  /// Null if there is none.
  template <typename T>
  T find(llvm::StringRef key) const {
    Attribute value = entries ? entries.get(key) : nullptr;
    if (value && !isa<T>(value))
      fail("the attribute '{0}' has the wrong type", key);
    return cast_if_present<T>(value);
  }

  std::string text(llvm::StringRef key) const {
    auto value = find<mlir::StringAttr>(key);
    return value ? value.str() : "";
  }

  int64_t count(llvm::StringRef key) const {
    auto value = find<mlir::IntegerAttr>(key);
    if (value && (value.getValue().isNegative() || value.getValue().ugt(maxCount)))
      fail("the attribute '{0}' is no count", key);
    return value ? static_cast<int64_t>(value.getValue().getZExtValue()) : 0;
  }

  template <typename T>
  std::vector<T> list(llvm::StringRef key) const {
    auto value = find<mlir::detail::DenseArrayAttrImpl<T>>(key);
    return value ? value.asArrayRef().vec() : std::vector<T>();
  }

  std::vector<std::string> names(llvm::StringRef key) const {
    std::vector<std::string> names;
    auto list = find<mlir::ArrayAttr>(key);
    for (Attribute name : list ? list.getValue() : llvm::ArrayRef<Attribute>()) {
      if (!isa<mlir::StringAttr>(name))
        fail("the attribute '{0}' must hold strings", key);
      names.push_back(cast<mlir::StringAttr>(name).str());
    }
    return names;
  }

  Operands values(llvm::StringRef key) const {
    Operands operands;
    llvm::append_range(operands, names(key));
    return operands;
  }

private:
  DictionaryAttr entries;
};

FuncOp onlyFunction(mlir::Block &topLevel) {
  mlir::Block *scope = &topLevel;
  if (llvm::hasSingleElement(topLevel) && isa<mlir::ModuleOp>(topLevel.front()) &&
      topLevel.front().getNumRegions() == 1 && topLevel.front().getRegion(0).hasOneBlock()) {
    scope = &topLevel.front().getRegion(0).front();
    // The text was searched only where `save` puts it.
    if (int64_t found = Fields(topLevel.front().getAttrDictionary()).count(versionName))
      checkVersion(found);
  }
  if (!llvm::hasSingleElement(*scope) || !isa<FuncOp>(scope->front()))
    fail("it must hold one function and nothing else");
  auto function = cast<FuncOp>(scope->front());
  if (function->getNumRegions() != 1 || !function.getBody().hasOneBlock() ||
      function.front().empty() || !isa<mlir::func::ReturnOp>(function.front().back()))
    fail("its function must be one block that ends in a return");
  return function;
}

bool isStaticTensor(mlir::Type type) {
  return sd::isSupportedTensor(type) && cast<mlir::ShapedType>(type).hasStaticShape();
}

class Reader {
public:
  Reader(const Source &source, const Graph &graph)
      : graph(graph), state(GraphState::of(graph)), file(source, state.context()), replay(state),
        expansion("its arrays", source.bytes.size(), Expansion::largeAllowance) {}

  void read() {
    FuncOp function = onlyFunction(file.topLevel);
    mlir::ArrayAttr attributes = function.getArgAttrsAttr();
    for (auto [index, argument] : llvm::enumerate(function.front().getArguments())) {
      Fields fields(attributes && index < attributes.size()
                        ? dyn_cast<DictionaryAttr>(attributes[index])
                        : nullptr);
      at([&] { return "argument " + std::to_string(index) + ": "; },
         [&] { replay.map(argument, readArgument(argument, fields)); });
    }
    for (mlir::Operation &op : function.front().without_terminator())
      at([&] { return describeLocation(op.getLoc()); }, [&] { readOp(op); });
    for (mlir::Value output : function.front().back().getOperands())
      state.outputs.push_back(replay.copyOf(output));
    readGraph(Fields(function->getDiscardableAttrDictionary()));
  }

private:
  /// Puts `place()` before the message of any error.
  static void at(llvm::function_ref<std::string()> place, llvm::function_ref<void()> action) {
    try {
      action();
    } catch (const Error &error) {
      fail("{0}{1}", place(), error.what());
    }
  }

  /// `%0` is no name.
  std::string spelledName(mlir::Value value) const {
    std::string name = file.spellings.lookup(value);
    return llvm::all_of(name, llvm::isDigit) ? "" : name;
  }

  /// One number may stand for all of an array's elements, and one alias for many arrays.
  void countElements(mlir::DenseElementsAttr elements) {
    expansion.add(elementCount(extentsOf(elements.getType())) *
                  byteSize(dtypeOf(elements.getType())));
  }

  Array readArray(Attribute attribute) {
    auto typed = dyn_cast_if_present<mlir::TypedAttr>(attribute);
    if (!typed || !isa<mlir::DenseElementsAttr, mlir::StringAttr>(typed) ||
        !isStaticTensor(typed.getType()))
      fail("expected the elements of an array, or the name and the type of a resource");
    if (auto elements = dyn_cast<mlir::DenseElementsAttr>(typed)) {
      countElements(elements);
      return toArray(elements);
    }

    llvm::StringRef key = cast<mlir::StringAttr>(typed).getValue();
    auto found = file.resources.find(key);
    if (found == file.resources.end())
      fail("the resource '{0}' is missing; the file may be cut short", key);
    Array bytes = std::move(found->second);
    file.resources.erase(found);
    DType dtype = dtypeOf(typed.getType());
    Shape shape = extentsOf(typed.getType());
    if (size_t needed = elementCount(shape) * byteSize(dtype); bytes.bytes() != needed)
      fail("the resource '{0}' has {1} bytes, but its type needs {2}", key, bytes.bytes(), needed);
    if (dtype == DType::Bool &&
        llvm::any_of(bytes.elements<uint8_t>(), [](uint8_t flag) { return flag > 1; }))
      fail("the resource '{0}' holds a bool that is neither 0 nor 1", key);
    return Array(ArrayView{bytes.data(), dtype, shape});
  }

  NodeId readPlaceholder(mlir::BlockArgument argument, std::string name, Attribute contents) {
    auto type = dyn_cast<mlir::TensorType>(argument.getType());
    if (!type || !sd::isSupportedTensor(mlir::RankedTensorType::get({}, type.getElementType())))
      fail("its type is {0}, expected a tensor of a supported dtype", argument.getType());
    if (name.empty())
      name = "arg" + std::to_string(argument.getArgNumber());
    NodeId id = state.addPlaceholder(
        name, dtypeOf(type), type.hasRank() ? std::optional(extentsOf(type)) : std::nullopt);
    if (contents)
      state.setDefault(id, readArray(contents));
    return id;
  }

  NodeId readArgument(mlir::BlockArgument argument, const Fields &fields) {
    std::string name = fields.text(nameName), kind = fields.text(kindName);
    if (name.empty())
      name = spelledName(argument);
    if (kind.empty())
      return readPlaceholder(argument, name, fields.find<Attribute>(contentsName));
    if (kind == "steps")
      return state.stepCounter();
    if (kind != "variable" && kind != "constant")
      fail("its kind is '{0}', expected 'variable', 'constant' or 'steps'", kind);
    Array contents = readArray(fields.find<Attribute>(contentsName));
    if (auto type = plainTensorType(contents.dtype(), contents.shape(), state.context());
        type != argument.getType())
      fail("its type is {0}, but that of its contents is {1}", argument.getType(), type);
    return state.addStored(kind == "variable" ? NodeKind::Variable : NodeKind::Constant, name,
                           std::move(contents));
  }

  /// Verifies `op` on the graph's values, whose types know which extents are equal.
  void verify(mlir::Operation &op) {
    if (!isa<sd::NamedOp, sd::ConstantOp, sd::GradOp, sd::DeferredOp>(op))
      fail("'{0}' cannot be part of a graph, which holds named ops", op.getName());
    mlir::IRMapping operands;
    for (mlir::Value operand : op.getOperands())
      if (mlir::Value copy = state.nodes()[replay.copyOf(operand)].value; isa<sd::NamedOp>(op))
        operands.map(operand, copy);
    mlir::OwningOpRef<mlir::Operation *> twin(op.clone(operands));
    // Which extents are equal is inferred again, so what the text says of that is not read.
    if (isa<sd::NamedOp>(op))
      for (mlir::Value result : twin->getResults())
        result.setType(plainType(result.getType()));
    Diagnostics diagnostics(state.context());
    if (failed(twin->getName().verifyInvariants(*twin)))
      diagnostics.raise();
  }

  void readOp(mlir::Operation &op) {
    std::vector<std::string> names = Fields(op.getDiscardableAttrDictionary()).names(namesName);
    if (!op.removeDiscardableAttr(namesName))
      for (mlir::Value result : op.getResults())
        names.push_back(spelledName(result));
    verify(op);
    if (auto constant = dyn_cast<sd::ConstantOp>(op))
      countElements(cast<mlir::DenseElementsAttr>(constant.getValue()));
    if (auto deferred = dyn_cast<sd::DeferredOp>(op); deferred && deferred.getSeed() > maxCount)
      fail("its seed is no count");
    replay.copy(&op, names);
  }

  void readGraph(const Fields &fields) {
    graph.setLosses(fields.values(lossesName));
    graph.setDataMapping(fields.values(featuresName), fields.values(labelsName));
    state.stepCount->write().elements<int64_t>()[0] = fields.count(stepsName);
    state.seedsGiven = fields.count(seedsName);
    if (auto training = fields.find<DictionaryAttr>(trainingName))
      at([] { return "its training configuration: "; },
         [&] { state.training = readTraining(Fields(training)); });
  }

  TrainingRun readTraining(const Fields &fields) {
    Fields rate(fields.find<DictionaryAttr>("learning_rate"));
    Schedule::Form form{rate.text("kind"), rate.list<double>("numbers"),
                        rate.list<int64_t>("warmups"),
                        static_cast<bool>(rate.find<mlir::UnitAttr>("counts_epochs"))};
    TrainingRun run{.updater = {fields.text("updater"), Schedule::fromForm(form),
                                fields.list<double>("hyperparameters")},
                    .variables = state.find(fields.values("variables")),
                    .missing = fields.text("missing"),
                    .isFromFile = true};
    for (auto [name, field] : numberOptions)
      if (auto number = fields.find<mlir::FloatAttr>(name))
        run.options.*field = number.getValueAsDouble();
    for (auto [name, field] : flagOptions)
      run.options.*field = static_cast<bool>(fields.find<mlir::UnitAttr>(name));
    run.state->iteration = fields.count("iteration");
    run.state->epoch = fields.count("epoch");
    if (auto variables = fields.find<DictionaryAttr>("state"))
      readUpdaterArrays(variables, *run.state);
    return run;
  }

  void readUpdaterArrays(DictionaryAttr variables, TrainingState &training) {
    for (mlir::NamedAttribute variable : variables) {
      auto &arrays = training.updaterArrays[state.find(variable.getName().str())];
      for (mlir::NamedAttribute array : Fields(variables).find<DictionaryAttr>(variable.getName()))
        arrays[array.getName().str()] = std::make_shared<Stored>(readArray(array.getValue()));
    }
  }

  const Graph &graph;
  GraphState &state;
  ParsedFile file;
  Replay replay;
  Expansion expansion;
};

} // namespace

void readMlir(const Source &source, const Graph &graph) { Reader(source, graph).read(); }

} // namespace sdfuse
