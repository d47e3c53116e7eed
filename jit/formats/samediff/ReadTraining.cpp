#include "jit/formats/Format.h"
#include "jit/formats/samediff/Tensors.h"
#include "jit/formats/samediff/Training.h"
#include "jit/graph/GraphState.h"
#include "jit/graph/Step.h"
#include "jit/support/Fail.h"

#include "llvm/Support/JSON.h"

namespace json = llvm::json;

namespace sdfuse::samediff {

/// The parser recurses, and has no limit of its own.
static void checkNesting(llvm::StringRef text) {
  constexpr int maxDepth = 128;
  int depth = 0;
  bool isInString = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"')
      isInString = !isInString;
    else if (isInString)
      at += text[at] == '\\' ? 1 : 0;
    else if (text[at] == ']' || text[at] == '}')
      --depth;
    else if ((text[at] == '[' || text[at] == '{') && ++depth > maxDepth)
      fail("its lists and objects are nested more than {0} deep", maxDepth);
  }
}

static json::Object parseObject(llvm::StringRef text) {
  checkNesting(text);
  llvm::Expected<json::Value> parsed = json::parse(text);
  if (!parsed)
    fail("it is not JSON: {0}", llvm::toString(parsed.takeError()));
  if (!parsed->getAsObject())
    fail("it is not a JSON object");
  return std::move(*parsed->getAsObject());
}

/// Leaves `value` as it is if the key is absent or null.
template <typename T>
static bool readIfPresent(const json::Object &object, llvm::StringRef key, T &value) {
  const json::Value *entry = object.get(key);
  if (!entry || entry->getAsNull())
    return false;
  json::Path::Root root;
  if (!fromJSON(*entry, value, root))
    fail("'{0}' has the wrong type", key);
  return true;
}

template <typename T>
static T optional(const json::Object &object, llvm::StringRef key, T fallback = {}) {
  readIfPresent(object, key, fallback);
  return fallback;
}

template <typename T>
static T required(const json::Object &object, llvm::StringRef key) {
  T value{};
  if (!readIfPresent(object, key, value))
    fail("'{0}' is missing", key);
  return value;
}

static const json::Object &requiredObject(const json::Value *value, llvm::StringRef what) {
  if (!value || !value->getAsObject())
    fail("'{0}' is missing", what);
  return *value->getAsObject();
}

/// The entry of `classes` that describes `object`, which is `what`.
template <typename Classes>
static auto &classOf(const json::Object &object, const Classes &classes, llvm::StringRef what) {
  auto qualified = required<std::string>(object, "@class");
  std::string name = qualified.substr(qualified.rfind('.') + 1);
  auto found = llvm::find_if(classes, [&](const auto &each) { return each.name == name; });
  if (found == std::end(classes))
    throw Unsupported("the " + what.str() + " '" + name + "'");
  return *found;
}

static Schedule::Form readSchedule(const json::Object &object) {
  const ScheduleClass &known = classOf(object, scheduleClasses(), "schedule");
  Schedule::Form form{.kind = known.kind.str(),
                      .countsEpochs = optional<std::string>(object, "scheduleType") == "EPOCH"};
  for (llvm::StringRef key : known.keys)
    form.numbers.push_back(required<double>(object, key));
  if (!known.keys.empty())
    return form;
  std::map<int64_t, double> rates;
  for (const auto &[key, rate] : required<std::map<std::string, double>>(object, "values")) {
    int64_t position = 0;
    if (llvm::StringRef(key).getAsInteger(10, position))
      fail("'{0}' is no position in a schedule", key);
    rates[position] = rate;
  }
  for (auto [position, rate] : rates)
    llvm::append_values(form.numbers, static_cast<double>(position), rate);
  return form;
}

static Updater readUpdater(const json::Object &object, const UpdaterClass &known) {
  if (object.getObject("momentumISchedule") || object.getObject("momentumSchedule"))
    throw Unsupported("a schedule for the momentum");
  Updater updater = known.defaults;
  for (auto [key, value] : llvm::zip(known.hyperparameters, updater.hyperparameters))
    readIfPresent(object, key, value);
  if (const json::Object *schedule = object.getObject("learningRateSchedule"))
    updater.learningRate = Schedule::fromForm(readSchedule(*schedule));
  else if (known.hasRate)
    updater.learningRate = optional(object, "learningRate", updater.learningRate(0));
  return updater;
}

static void readRegularization(const json::Object &object, TrainingOptions &options) {
  const RegularizationClass &known = classOf(object, regularizationClasses, "regularization");
  Schedule::Form coefficient = readSchedule(requiredObject(object.get(known.key), known.key));
  if (coefficient.kind != "constant")
    throw Unsupported("a schedule for " + known.name.str());
  if (known.coefficient == &TrainingOptions::weightDecay) {
    bool ignoresRate = !required<bool>(object, "applyLR");
    if (options.weightDecay != 0 && ignoresRate != options.weightDecayIgnoresRate)
      throw Unsupported("weight decay both with and without the learning rate");
    options.weightDecayIgnoresRate = ignoresRate;
  }
  options.*known.coefficient += coefficient.numbers.front();
}

static std::vector<NodeId> readNames(const json::Object &object, llvm::StringRef key,
                                     const GraphState &graph) {
  std::vector<NodeId> ids;
  for (const std::string &name : optional<std::vector<std::string>>(object, key))
    ids.push_back(graph.find(name));
  return ids;
}

static void readOwnSettings(const json::Object &object, const GraphState &graph, TrainingRun &run) {
  for (auto [key, limit] : clippingKeys)
    readIfPresent(object, key, run.options.*limit);
  run.variables = readNames(object, "variables", graph);
  if (const json::Object *schedule = object.getObject("schedule"))
    run.updater.learningRate =
        Schedule::fromForm({required<std::string>(*schedule, "kind"),
                            required<std::vector<double>>(*schedule, "numbers"),
                            required<std::vector<int64_t>>(*schedule, "warmups"),
                            required<bool>(*schedule, "countsEpochs")});
}

/// ND4J keeps some states as one row, and those of a 16-bit variable in 16 bits.
static Array stateFor(const Stored &variable, Array state) {
  DType dtype = stateDType(variable.dtype());
  if (state.dtype() == dtype && state.shape() == variable.shape())
    return state;
  return Array::fromDoubles(dtype, variable.shape(), state.toDoubles());
}

static void readState(const flat::UpdaterState &record, const UpdaterClass &known,
                      const GraphState &graph, TrainingRun &run) {
  NodeId id = graph.find(std::string(textOf(record.variable())));
  const Node &node = graph.nodes()[id];
  if (node.kind != NodeKind::Variable)
    return;
  std::map<std::string_view, const flat::Tensor *> arrays;
  for (auto [key, values] : llvm::zip(toVector(record.keys()), toVector(record.values())))
    arrays[textOf(key)] = values;
  for (auto [key, operand] : known.states) {
    if (!arrays[key])
      fail("'{0}' is missing", key);
    Array array = stateFor(*node.contents, readTensor(*arrays[key]));
    run.state->updaterArrays[id][operand.str()] = std::make_shared<Stored>(std::move(array));
  }
}

static void readStates(const flat::Graph &file, const UpdaterClass &known, const GraphState &graph,
                       TrainingRun &run) {
  for (const flat::UpdaterState *record : toVector(file.updater_states())) {
    try {
      readState(*record, known, graph, run);
    } catch (const Error &error) {
      fail("the updater's state of '{0}': {1}", textOf(record->variable()), error.what());
    }
  }
  for (auto [id, node] : llvm::enumerate(graph.nodes())) {
    if (!known.initialState || node.kind != NodeKind::Variable ||
        !isFloat(node.contents->dtype()) || run.state->updaterArrays.contains(id))
      continue;
    const Shape &shape = node.contents->shape();
    Array initial = Array::fromDoubles(stateDType(node.contents->dtype()), {},
                                       {known.initialState(run.updater)});
    run.state->updaterArrays[id][known.states.front().operand.str()] = std::make_shared<Stored>(
        Array(ArrayView{initial.data(), initial.dtype(), shape, Shape(shape.size(), 0)}));
  }
}

static void readUpdates(const json::Object &configuration, const flat::Graph &file,
                        const GraphState &graph, TrainingRun &run) {
  const json::Object *updater = configuration.getObject("updater");
  if (!updater)
    throw Unsupported("a configuration with no updater");
  const UpdaterClass &known = classOf(*updater, updaterClasses(), "updater");
  run.updater = readUpdater(*updater, known);
  if (const json::Array *list = configuration.getArray("regularization"))
    for (const json::Value &entry : *list)
      readRegularization(requiredObject(&entry, "regularization"), run.options);
  if (const json::Object *own = configuration.getObject(ownKey))
    readOwnSettings(*own, graph, run);
  readStates(file, known, graph, run);
}

static int64_t readCount(const json::Object &configuration, llvm::StringRef key) {
  auto count = optional<int64_t>(configuration, key);
  if (count < 0 || count > maxCount)
    fail("'{0}' is {1}", key, count);
  return count;
}

/// ND4J checks a mapping only when it trains, so one may name what is no input of the graph.
static std::vector<NodeId> readMapping(const json::Object &configuration, llvm::StringRef key,
                                       const llvm::StringMap<NodeId> &placeholders) {
  std::vector<NodeId> ids;
  for (const std::string &name : optional<std::vector<std::string>>(configuration, key))
    if (auto found = placeholders.find(name); found != placeholders.end())
      ids.push_back(found->second);
  return ids;
}

static void readConfiguration(const flat::Graph &file, GraphState &graph, Origin &origin) {
  json::Object configuration = parseObject(origin.training);
  llvm::StringMap<NodeId> placeholders;
  for (auto [id, node] : llvm::enumerate(graph.nodes()))
    if (node.kind == NodeKind::Placeholder)
      placeholders[node.name] = id;
  graph.features = readMapping(configuration, "dataSetFeatureMapping", placeholders);
  graph.labels = readMapping(configuration, "dataSetLabelMapping", placeholders);
  if (graph.losses.empty())
    graph.losses = readNames(configuration, "lossVariables", graph);

  TrainingRun run{.updater = Updater::sgd(), .isFromFile = true};
  run.options.maximize = !optional(configuration, "minimize", true);
  run.state->iteration = readCount(configuration, "iterationCount");
  run.state->epoch = readCount(configuration, "epochCount");
  graph.stepCount->write().elements<int64_t>()[0] = run.state->iteration;
  try {
    readUpdates(configuration, file, graph, run);
  } catch (const Unsupported &missing) {
    run.missing = missing.what();
    for (const flat::UpdaterState *record : toVector(file.updater_states()))
      record->UnPackTo(&origin.updaterStates.emplace_back());
  }
  graph.training = std::move(run);
}

void readTraining(const flat::Graph &file, GraphState &graph, Origin &origin) {
  origin.training = textOf(file.training());
  try {
    if (!origin.training.empty())
      readConfiguration(file, graph, origin);
  } catch (const Error &error) {
    fail("the training configuration: {0}", error.what());
  }
}

} // namespace sdfuse::samediff
