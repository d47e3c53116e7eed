#include "jit/formats/samediff/Tensors.h"
#include "jit/formats/samediff/Training.h"
#include "jit/graph/GraphState.h"
#include "jit/support/Fail.h"

#include "llvm/Support/JSON.h"

#include <cmath>

namespace json = llvm::json;

namespace sdfuse::samediff {

static json::Object objectOfClass(llvm::StringRef package, llvm::StringRef name) {
  return json::Object{{"@class", ("org.nd4j.linalg." + package + "." + name).str()}};
}

static double finite(double number, llvm::StringRef what) {
  if (!std::isfinite(number))
    fail("the training configuration cannot hold {0} as '{1}'", shortest(number), what);
  return number;
}

static const ScheduleClass *classFor(const Schedule::Form &form) {
  const auto *found = llvm::find_if(
      scheduleClasses(), [&](const ScheduleClass &each) { return each.kind == form.kind; });
  return found == scheduleClasses().end() || !form.warmups.empty() ? nullptr : found;
}

static const UpdaterClass &classFor(const Updater &updater) {
  for (const UpdaterClass &known : updaterClasses())
    if (known.defaults.op == updater.op)
      return known;
  fail("ND4J has no updater like '{0}'", updater.op);
}

/// ND4J has a class for `form`.
static json::Object writeSchedule(const Schedule::Form &form) {
  const ScheduleClass &known = *classFor(form);
  json::Object object = objectOfClass("schedule", known.name);
  if (form.kind != "constant")
    object["scheduleType"] = form.countsEpochs ? "EPOCH" : "ITERATION";
  for (auto [key, number] : llvm::zip(known.keys, form.numbers))
    object[key] = finite(number, key);
  if (known.keys.empty()) {
    json::Object rates;
    for (size_t at = 0; at < form.numbers.size(); at += 2)
      rates[std::to_string(std::llround(form.numbers[at]))] =
          finite(form.numbers[at + 1], "values");
    object["values"] = std::move(rates);
  }
  return object;
}

/// The coming rates of a schedule that ND4J lacks, as a table. Those of a function are not known.
static Schedule::Form tabulate(const Schedule &schedule, const TrainingState &state) {
  constexpr int64_t length = 10'000;
  if (schedule.form().kind == "function")
    return {"constant", {0}};
  Schedule::Form table{.kind = "map", .countsEpochs = schedule.form().countsEpochs};
  int64_t now = table.countsEpochs ? state.epoch : state.iteration;
  table.numbers = {0, schedule(now)};
  for (int64_t position = now + 1; position < now + length; ++position)
    if (double rate = schedule(position); rate != table.numbers.back())
      llvm::append_values(table.numbers, static_cast<double>(position), rate);
  return table;
}

static json::Object writeUpdater(const TrainingRun &run, json::Object &own) {
  const UpdaterClass &known = classFor(run.updater);
  json::Object updater = objectOfClass("learning.config", known.name);
  for (auto [key, value] : llvm::zip(known.hyperparameters, run.updater.hyperparameters))
    updater[key] = finite(value, key);

  Schedule::Form form = run.updater.learningRate.form();
  bool isConstant = form.kind == "constant" && form.warmups.empty();
  if (known.hasRate ? !classFor(form) : !isConstant || form.numbers.front() != 1) {
    own["schedule"] = json::Object{{"kind", form.kind},
                                   {"numbers", form.numbers},
                                   {"warmups", form.warmups},
                                   {"countsEpochs", form.countsEpochs}};
    form = tabulate(run.updater.learningRate, *run.state);
  }
  if (known.hasRate && form.kind == "constant")
    updater["learningRate"] = finite(form.numbers.front(), "learningRate");
  else if (known.hasRate)
    updater["learningRateSchedule"] = writeSchedule(form);
  return updater;
}

static json::Array writeRegularization(const TrainingOptions &options) {
  json::Array list;
  for (const RegularizationClass &known : regularizationClasses) {
    if (options.*known.coefficient == 0)
      continue;
    json::Object object = objectOfClass("learning.regularization", known.name);
    object[known.key] = writeSchedule({"constant", {options.*known.coefficient}});
    if (known.coefficient == &TrainingOptions::weightDecay)
      object["applyLR"] = !options.weightDecayIgnoresRate;
    list.push_back(std::move(object));
  }
  return list;
}

static json::Array namesOf(llvm::ArrayRef<NodeId> ids, const GraphState &graph) {
  json::Array names;
  for (NodeId id : ids) {
    if (!json::isUTF8(graph.nodes()[id].name))
      fail("the training configuration cannot hold a name that is not UTF-8");
    names.push_back(graph.nodes()[id].name);
  }
  return names;
}

static void writeUpdates(const GraphState &graph, const TrainingRun &run, json::Object &object) {
  json::Object own;
  object["updater"] = writeUpdater(run, own);
  object["regularization"] = writeRegularization(run.options);
  object["minimize"] = !run.options.maximize;
  for (auto [key, limit] : clippingKeys)
    if (run.options.*limit != 0)
      own[key] = run.options.*limit;
  if (!run.variables.empty())
    own["variables"] = namesOf(run.variables, graph);
  object.erase(ownKey);
  if (!own.empty())
    object[ownKey] = std::move(own);
}

/// ND4J cannot train without a mapping.
static std::vector<NodeId> featuresOf(const GraphState &graph) {
  if (!graph.features.empty() || !graph.labels.empty())
    return graph.features;
  std::vector<NodeId> placeholders;
  for (auto [id, node] : llvm::enumerate(graph.nodes()))
    if (node.kind == NodeKind::Placeholder && !node.contents)
      placeholders.push_back(id);
  return placeholders;
}

std::string writeConfiguration(const GraphState &graph, const TrainingRun &run,
                               const Origin &origin) {
  json::Value configuration = origin.training.empty()
                                  ? json::Object{{"initialLossDataType", "FLOAT"}}
                                  : llvm::cantFail(json::parse(origin.training));
  json::Object &object = *configuration.getAsObject();
  if (run.missing.empty())
    writeUpdates(graph, run, object);
  else if (origin.training.empty())
    fail("the training configuration needs {0}, of which the graph has no record", run.missing);
  object["dataSetFeatureMapping"] = namesOf(featuresOf(graph), graph);
  object["dataSetLabelMapping"] = namesOf(graph.labels, graph);
  object["lossVariables"] = nullptr;
  object["iterationCount"] = run.state->iteration.load();
  object["epochCount"] = run.state->epoch.load();
  return llvm::formatv("{0}", configuration);
}

static flatbuffers::Offset<flat::UpdaterState>
writeState(flatbuffers::FlatBufferBuilder &builder, const Node &variable, const TrainingRun &run,
           const std::map<std::string, std::shared_ptr<Stored>> &arrays) {
  std::vector<flatbuffers::Offset<flatbuffers::String>> keys;
  std::vector<flatbuffers::Offset<flat::Tensor>> values;
  for (auto [key, operand] : classFor(run.updater).states) {
    keys.push_back(builder.CreateString(key.str()));
    auto found = arrays.find(operand.str());
    if (found == arrays.end())
      values.push_back(writeTensor(builder, Array::zeros(stateDType(variable.contents->dtype()),
                                                         variable.contents->shape())));
    else
      values.push_back(writeTensor(builder, found->second->read()));
  }
  return flat::CreateUpdaterState(builder, builder.CreateString(variable.name),
                                  builder.CreateVector(keys), builder.CreateVector(values));
}

std::vector<flatbuffers::Offset<flat::UpdaterState>>
writeUpdaterStates(flatbuffers::FlatBufferBuilder &builder, const GraphState &graph,
                   const TrainingRun &run, const Origin &origin) {
  std::vector<flatbuffers::Offset<flat::UpdaterState>> states;
  if (!run.missing.empty())
    for (const flat::UpdaterStateT &state : origin.updaterStates)
      states.push_back(flat::UpdaterState::Pack(builder, &state));
  const auto &arrays = run.state->updaterArrays;
  if (!run.missing.empty() || arrays.empty())
    return states;
  // Once there is a state, ND4J wants one for every variable.
  for (auto [id, node] : llvm::enumerate(graph.nodes())) {
    if (node.kind != NodeKind::Variable || !isFloat(node.contents->dtype()))
      continue;
    auto found = arrays.find(id);
    states.push_back(writeState(builder, node, run,
                                found == arrays.end() ? decltype(found->second)() : found->second));
  }
  return states;
}

} // namespace sdfuse::samediff
