// A graph and its inputs as plain data, which can be drawn, shrunk, printed and read back.

#pragma once

#include "../ops/Row.h"

#include "sdfuse/Graph.h"

#include <iosfwd>
#include <map>
#include <set>

namespace sdfuse::test {

using sdfuse::toString;

using Name = std::string;
using Names = std::vector<Name>;

/// In place of an operand that is left out.
inline const Name noOperand = "_";
/// The step `grad of,wrt...` is `Graph::grad`.
inline const std::string gradOp = "grad";

/// A value that no step computes.
struct Source {
  enum class Kind : uint8_t { Placeholder, Variable, Constant };

  /// An element depends only on the seed and its index, so a smaller shape crops the array.
  Nd elements() const;

  Name name;
  Kind kind = Kind::Placeholder;
  DType dtype = DType::Float32;
  Shape shape;
  /// The axes that the graph declares as -1.
  std::set<int64_t> dynamicAxes;
  /// The elements are uniform between these bounds.
  double low = 0, high = 0;
  bool isWhole = false;
  uint64_t seed = 0;
  /// Replaces the element at this position, modulo the size.
  std::map<int64_t, double> planted;
  /// If set, these are the elements. They say what an op does, as its axes do, so they are exact.
  std::optional<Doubles> listed;
};

struct Step {
  /// Whether it is `gradOp` or a Bp op.
  bool isGradient() const;

  std::string op;
  Names operands;
  Arguments arguments;
  Names results;
};

struct Recipe {
  /// `names`, and all that they are computed from.
  std::set<Name> ancestorsOf(const Names &names) const;
  /// Without what no result needs.
  Recipe pruned() const;

  std::vector<Source> sources;
  /// In an order in which they can run.
  std::vector<Step> steps;
  Names results;
  bool fuse = true;
};

/// The row of an op, or of the forward op of a Bp op.
const Row &rowOf(const std::string &op);

/// A line for each source and step, as docs/testing.md shows.
std::string toString(const Recipe &recipe);
Recipe readRecipe(std::istream &in);

/// The graph of a recipe. What sdfuse refuses raises its `Error`.
class BuiltGraph {
public:
  BuiltGraph() = default;
  explicit BuiltGraph(const Recipe &recipe);

  void add(const Source &source);
  /// Returns the results, which `bind` then gives their names.
  std::vector<Value> apply(const Step &step) const;
  void bind(const Names &names, const std::vector<Value> &results);
  const Value &operator[](const Name &name) const { return values.at(name); }

  /// Compiles the values of these names, and calls the function on the sources' elements.
  std::vector<Array> run(const Names &results, const CompileOptions &options) const;

private:
  Graph graph;
  std::map<Name, Value> values;
  std::map<Name, Array> feeds;
};

} // namespace sdfuse::test
