// The subcommands that compile one function and show or write something of it.

#include "tools/sdfuse/Commands.h"
#include "tools/sdfuse/Messages.h"
#include "tools/sdfuse/data/CsvWriter.h"
#include "tools/sdfuse/data/Files.h"
#include "tools/sdfuse/data/NumPy.h"

#include "sdfuse/Export.h"

#include <iostream>

namespace sdfuse::command {
namespace {

Function compileFunction(const Graph &graph, const Request &request) {
  return graph.compile(outputsOf(graph, request), operandsNamed(request.gradients),
                       request.compile);
}

/// A gradient is named as in SameDiff.
std::vector<NamedArray> withNames(std::vector<Array> arrays, const Function &function,
                                  const std::vector<std::string> &gradients) {
  std::vector<NamedArray> results;
  results.reserve(arrays.size());
  size_t numOutputs = arrays.size() - gradients.size();
  for (size_t index = 0; index < arrays.size(); ++index)
    results.push_back({index < numOutputs ? function.results()[index].name
                                          : gradients[index - numOutputs] + "-grad",
                       std::move(arrays[index])});
  return results;
}

void checkDestination(const std::filesystem::path &path, size_t numResults) {
  if (path.extension() == ".npy" && numResults != 1)
    fail("a .npy file holds one array, but there are ", numResults, " results; use .npz");
  if (path.extension() != ".npy" && path.extension() != ".npz" && path.extension() != ".csv")
    fail("the extension of ", inQuotes(path.native()), " must be .npy, .npz or .csv");
}

void write(const std::vector<NamedArray> &results, const std::filesystem::path &path) {
  if (path.extension() == ".npz")
    return writeNpz(results, path);
  writeFile(path, [&](std::ostream &stream) {
    if (path.extension() == ".npy")
      writeNpy(results.front().array, stream);
    else
      writeCsv(results, stream);
  });
}

NamedArrays readExamples(const Graph &graph, const Request &request) {
  return readInputs(graph, infosOf(graph.placeholders()), request.inputs);
}

} // namespace

Operands operandsNamed(const std::vector<std::string> &names) {
  Operands operands;
  operands.assign(names.begin(), names.end());
  return operands;
}

Operands outputsOf(const Graph &graph, const Request &request) {
  if (!request.outputs.empty() || request.gradients.empty() || graph.losses().empty())
    return operandsNamed(request.outputs);
  if (graph.losses().size() > 1)
    fail("the model has the losses ", namesOf(infosOf(graph.losses())),
         "; choose one with --output");
  return graph.losses();
}

void run(const Graph &graph, const Request &request) {
  Function function = compileFunction(graph, request);
  if (!request.destination.empty())
    checkDestination(request.destination, function.results().size());
  NamedArrays inputs = readInputs(graph, function.inputs(), request.inputs);
  std::vector<NamedArray> results = withNames(
      function.call(inCallingOrder(inputs, function.inputs())), function, request.gradients);
  if (request.destination.empty())
    writeCsv(results, std::cout);
  else
    write(results, request.destination);
}

void explain(const Graph &graph, const Request &request) {
  Function function = compileFunction(graph, request);
  NamedArrays inputs = readInputs(graph, function.inputs(), request.inputs);
  Explanation explanation = inputs.empty()
                                ? function.explain()
                                : function.explain(inCallingOrder(inputs, function.inputs()));
  for (KernelReport &kernel : explanation.kernels) {
    for (std::string &name : kernel.ops)
      name = printable(name);
    for (KernelReport::Refusal &refusal : kernel.refusals)
      refusal = {printable(refusal.producer), printable(refusal.reason)};
  }
  std::cout << (request.asGraphviz ? explanation.graphviz() : explanation.text());
}

void lower(const Graph &graph, const Request &request) {
  NamedArrays examples = readExamples(graph, request);
  std::string text =
      graph.lower(outputsOf(graph, request), operandsNamed(request.gradients), request.stage,
                  request.compile, {examples.begin(), examples.end()});
  std::cout << text << (text.ends_with('\n') ? "" : "\n");
}

void compile(const Graph &graph, const Request &request) {
  NamedArrays examples = readExamples(graph, request);
  std::filesystem::path header = exportLibrary(graph, request.destination,
                                               {.outputs = outputsOf(graph, request),
                                                .gradients = operandsNamed(request.gradients),
                                                .compile = request.compile,
                                                .examples = {examples.begin(), examples.end()},
                                                .prefix = request.prefix});
  std::cerr << "wrote " << request.destination << " and " << header.string() << '\n';
}

} // namespace sdfuse::command
