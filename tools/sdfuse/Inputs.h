// Turns the files on a command line into the inputs of a call.

#pragma once

#include "tools/sdfuse/data/CsvRows.h"

#include "sdfuse/Graph.h"

namespace sdfuse::command {

struct InputRequest {
  /// Each is NAME=FILE or FILE.
  std::vector<std::string> files;
  /// Each is NAME=LIST.
  std::vector<std::string> columns;
  std::string labelColumn;
  CsvOptions csv;
};

using NamedArrays = std::map<std::string, Array, std::less<>>;

/// The arrays that the files have for `wanted`, in its dtypes. Those for the graph's other
/// placeholders are passed over.
NamedArrays readInputs(const Graph &graph, const std::vector<TensorInfo> &wanted,
                       const InputRequest &request);

/// In the order of `wanted`. Refuses to leave out an input that has no default.
std::vector<ArrayView> inCallingOrder(const NamedArrays &arrays,
                                      const std::vector<TensorInfo> &wanted);

std::vector<TensorInfo> infosOf(const std::vector<Value> &values);

} // namespace sdfuse::command
