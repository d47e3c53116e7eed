// The subcommands, and what the command line says to each.

#pragma once

#include "tools/sdfuse/Inputs.h"

#include <optional>

namespace sdfuse::command {

struct TrainRequest {
  std::string loss;
  std::string updater;
  std::optional<double> learningRate;
  std::vector<double> hyperparameters;
  /// These override the file's.
  std::map<std::string, std::optional<double>> options;
  std::vector<std::string> variables;
  std::vector<std::string> constants;
  bool restart = false;
  std::optional<int64_t> epochs;
  std::optional<int64_t> steps;
  FitOptions fit;
};

struct Request {
  std::string model;
  InputRequest inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> gradients;
  CompileOptions compile;
  /// The file to write.
  std::string destination;
  bool asJson = false;
  bool asGraphviz = false;
  std::string stage = "fused";
  std::string prefix;
  int64_t batchSize = 32;
  double seconds = 1;
  TrainRequest train;
};

/// The flags of `train` that set a number of `TrainingOptions`.
struct TrainingFlag {
  const char *name;
  double TrainingOptions::*field;
  const char *help;
};

inline constexpr TrainingFlag trainingFlags[] = {
    {"clip-value", &TrainingOptions::clipValue, "Clamp each element of a gradient"},
    {"clip-norm", &TrainingOptions::clipNorm, "Limit each gradient's L2 norm"},
    {"clip-global-norm", &TrainingOptions::clipGlobalNorm, "Limit the gradients' joint norm"},
    {"l1", &TrainingOptions::l1, "Add l1 * sign(w) to the gradient"},
    {"l2", &TrainingOptions::l2, "Add l2 * w to the gradient"},
    {"weight-decay", &TrainingOptions::weightDecay, "Add decay * rate * w to the update"}};

Operands operandsNamed(const std::vector<std::string> &names);
/// The outputs that were asked for. For gradients the default is the graph's loss.
Operands outputsOf(const Graph &graph, const Request &request);

void inspect(const Graph &graph, const Request &request);
void run(const Graph &graph, const Request &request);
void train(const Graph &graph, const Request &request);
void bench(const Graph &graph, const Request &request);
void explain(const Graph &graph, const Request &request);
void lower(const Graph &graph, const Request &request);
void compile(const Graph &graph, const Request &request);

} // namespace sdfuse::command
