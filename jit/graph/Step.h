// Steps: what an importer asks a graph to compute, in its own terms. A resolver turns a step into
// ops, at once if it can, and otherwise at each call that brings new ranks or elements.

#pragma once

#include "sdfuse/Graph.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace sdfuse {

struct Step {
  struct Result {
    /// Empty to have one made up.
    std::string name;
    /// If it is given, it is known even while the step waits, and the resolver must produce it.
    std::optional<DType> dtype;
  };

  /// Chooses the resolver.
  std::string kind;
  std::string op;
  /// An input that is left out is an absent value.
  std::vector<Value> inputs;
  /// Builtin attributes, in the graph's context. Saved files hold them, so their meaning is fixed.
  mlir::DictionaryAttr attributes;
  std::vector<Result> results;
};

/// Adds a step's ops through the public API, and returns at least one value for each result. It may
/// run many times and on other graphs, so it must depend on nothing but its arguments.
using Resolver = std::vector<Value>(const Graph &graph, const Step &step);

/// Thrown by a question that only a call can answer: `Value::shape`, `Value::dtype`, `elementsOf`,
/// `staticShapeOf`, or an op that needs one of these. A resolver lets it pass.
class NotKnownYet : public Error {
public:
  using Error::Error;

  /// The placeholders and stored arrays whose elements would decide it.
  std::vector<std::string> elements;
  /// The dynamic extents would decide it.
  bool extents = false;
};

/// Thrown by a resolver for what we cannot run. The message is a noun phrase, such as "the op
/// 'lstmLayer'", which reaches the user only if a requested result depends on the step.
class Unsupported : public Error {
public:
  using Error::Error;
};

/// Resolves `step`, or else keeps it as an `sd.deferred`. Any other error leaves the graph as it
/// was. A result that already has a name gets its new one through an `identity`.
std::vector<Value> addStep(const Graph &graph, const Step &step);

/// For a resolver that has an op's attributes, and not ND4J's lists. The inputs must be present.
std::vector<Value> addNamedOp(const Graph &graph, std::string_view name,
                              llvm::ArrayRef<Value> inputs, mlir::DictionaryAttr attributes);

/// Null for an unknown kind. The table is in formats/Formats.cpp.
Resolver *resolverFor(std::string_view kind);

/// A constant's elements, or those of a value that is computed from constants and static shapes.
/// For any other value the step waits, and is compiled for each set of elements that calls bring.
Array elementsOf(const Value &value);

/// A shape with no -1. The step is compiled for each size of the dynamic extents in it.
Shape staticShapeOf(const Value &value);

/// The kind of a step in the catalogue's generic form.
inline constexpr std::string_view genericKind = "generic";

/// The kind of a step that waits to become an `sd.grad`. Its inputs are that op's.
inline constexpr std::string_view gradKind = "grad";

/// The step that an `sd.deferred` holds, on other values for its operands and with no names.
Step stepOn(mlir::Operation *deferred, llvm::ArrayRef<Value> inputs);
/// The step that an `sd.deferred` of `graph` holds.
Step stepOf(const Graph &graph, mlir::Operation *deferred);

/// The inputs and the argument lists of a step of `genericKind`.
std::pair<Operands, Arguments> genericFormOf(const Step &step);

} // namespace sdfuse
