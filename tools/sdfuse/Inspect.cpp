#include "tools/sdfuse/Commands.h"
#include "tools/sdfuse/Messages.h"

#include <nlohmann/json.hpp>

#include <iostream>

namespace sdfuse::command {
namespace {

using Json = nlohmann::ordered_json;

struct List {
  const char *title;
  std::vector<Value> (Graph::*values)() const;
};

constexpr List lists[] = {{"inputs", &Graph::placeholders}, {"outputs", &Graph::outputs},
                          {"losses", &Graph::losses},       {"features", &Graph::features},
                          {"labels", &Graph::labels},       {"variables", &Graph::variables},
                          {"constants", &Graph::constants}};

/// For each thing that we lack, the results that need it directly.
std::map<std::string, std::vector<std::string>> whatIsMissing(const std::vector<OpSummary> &ops) {
  std::map<std::string, std::vector<std::string>> missing;
  for (const OpSummary &op : ops)
    if (!op.missing.empty())
      missing[op.missing].push_back(op.results.empty() ? op.op : op.results.front());
  return missing;
}

Json toJson(const TensorInfo &info) {
  return {{"name", info.name},
          {"dtype", info.hasDType ? Json(toString(info.dtype)) : Json()},
          {"shape", info.hasRank ? Json(info.shape) : Json()},
          {"has_default", info.hasDefault}};
}

Json toJson(const TrainingSetup &setup) {
  const Schedule::Form &rate = setup.updater.learningRate.form();
  Json options = Json::object();
  for (const TrainingFlag &flag : trainingFlags)
    if (setup.options.*flag.field != 0)
      options[flag.name] = setup.options.*flag.field;
  return {{"updater", setup.updater.op},
          {"learning_rate", {{"schedule", rate.kind}, {"numbers", rate.numbers}}},
          {"hyperparameters", setup.updater.hyperparameters},
          {"options", options},
          {"iteration", setup.iteration},
          {"epoch", setup.epoch},
          {"missing", setup.missing.empty() ? Json() : Json(setup.missing)}};
}

std::string dump(const Json &json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void printJson(const Graph &graph) {
  Json report;
  for (const List &list : lists) {
    report[list.title] = Json::array();
    for (const Value &value : (graph.*list.values)())
      report[list.title].push_back(toJson(value.info()));
  }
  std::vector<OpSummary> ops = graph.ops();
  report["ops"] = Json::array();
  for (const OpSummary &op : ops)
    report["ops"].push_back({{"op", op.op},
                             {"inputs", op.inputs},
                             {"results", op.results},
                             {"deferred", op.isDeferred},
                             {"missing", op.missing.empty() ? Json() : Json(op.missing)}});
  report["unsupported"] = Json::array();
  for (const auto &[what, results] : whatIsMissing(ops))
    report["unsupported"].push_back({{"what", what}, {"results", results}});
  std::optional<TrainingSetup> setup = graph.training();
  report["training"] = setup ? toJson(*setup) : Json();
  std::cout << dump(report, 2) << '\n';
}

void printValues(const char *title, const std::vector<TensorInfo> &infos) {
  if (!infos.empty())
    std::cout << title << ":\n";
  for (const TensorInfo &info : infos)
    std::cout << "  " << printable(info.name) << "  " << describeType(info)
              << (info.hasDefault ? "  (has a default)\n" : "\n");
}

void printOps(const std::vector<OpSummary> &ops) {
  std::cout << "ops:\n";
  for (const OpSummary &op : ops)
    std::cout << "  " << printable(joined(op.results) + " = " + op.op + "(" + joined(op.inputs))
              << (op.missing.empty() ? ")\n" : ")  (cannot run)\n");
}

void printText(const Graph &graph) {
  for (const List &list : lists)
    printValues(list.title, infosOf((graph.*list.values)()));
  std::vector<OpSummary> ops = graph.ops();
  printOps(ops);
  if (std::optional<TrainingSetup> setup = graph.training()) {
    std::cout << "training:\n";
    Json fields = toJson(*setup);
    for (const auto &field : fields.items())
      if (!field.value().empty())
        std::cout << "  " << field.key() << "  " << dump(field.value()) << '\n';
  }
  std::map<std::string, std::vector<std::string>> missing = whatIsMissing(ops);
  std::cout << (missing.empty() ? "sdfuse can run every op\n" : "sdfuse cannot run:\n");
  for (const auto &[what, results] : missing)
    std::cout << "  " << printable(what) << ", for " << inQuotes(results.front())
              << (results.size() > 1 ? " and " + std::to_string(results.size() - 1) + " more" : "")
              << '\n';
}

} // namespace

void inspect(const Graph &graph, const Request &request) {
  if (request.asJson)
    printJson(graph);
  else
    printText(graph);
}

} // namespace sdfuse::command
