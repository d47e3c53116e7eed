// Runs cases of a row through the compiler, and judges them by its reference.

#pragma once

#include "Row.h"

#include "sdfuse/Graph.h"

#include <map>

namespace sdfuse::test {

enum class Derivative : uint8_t {
  None,
  /// The gradients of `sum(outputs * incoming)`, where `incoming` is random.
  First,
  /// The gradients of the sum of the first ones, each times a random tangent.
  Second,
  /// The first ones, from a call of the row's Bp op.
  BackwardOp,
};

struct Setup {
  DType dtype = DType::Float32;
  Derivative derivative = Derivative::First;
  /// Without sizes, the extents that depend on them are dynamic.
  std::optional<Sizes> sizes = usualSizes;
};

/// Adds the inputs of `call` to `graph`, with names that start with `prefix`.
std::vector<Value> declareInputs(const Graph &graph, const Case &call, const Setup &setup,
                                 const std::string &prefix);

/// Several cases in one graph, which share the cost of a compile.
class Trials {
public:
  explicit Trials(const Row &row) : row(row) {}

  void add(const Case &call, const Setup &setup);
  void compile(CompileOptions options = {});
  /// Goes on with the graph that comes back from a file.
  void saveAndLoad(const std::filesystem::path &path);

  /// Runs on seeded inputs and expects the reference's results. `planted` replaces one element of
  /// each case's first float input; derivatives are then not judged.
  void check(Sizes sizes = usualSizes, std::optional<double> planted = {}) const;

private:
  struct Trial {
    Case call;
    Setup setup;
    std::string prefix;
    /// The positions of the inputs that are differentiated for.
    std::vector<size_t> varied;
    size_t numOutputs = 0;
  };
  struct Sample;
  using Feeds = std::map<std::string, Array>;

  Sample draw(const Trial &trial, Sizes sizes, std::optional<double> planted, Feeds &feeds) const;
  void judgeDerivative(const Trial &trial, const Sample &sample, size_t input,
                       const Array &got) const;

  const Row &row;
  Graph graph;
  std::vector<Trial> trials;
  /// For each trial, its outputs and then its derivatives.
  std::vector<Value> results;
  std::optional<Function> function;
};

/// Expects `got` to be `want`, to within the rounding of its dtype.
void expectMatches(const Array &got, const Nd &want);

} // namespace sdfuse::test
