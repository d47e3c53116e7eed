// The language in which ONNX's operators are mapped onto catalogue ops and primitives.

#pragma once

#include "ops/Tracer.h"
#include "ops/formulas/Formulas.h"

#include "llvm/ADT/StringSet.h"

namespace sdfuse::sd::onnx {

using llvm::ArrayRef;
using llvm::StringRef;
using llvm::Twine;

class Node;

using Definition = std::function<Results(Node &)>;

struct Mapping {
  StringRef opType;
  /// The oldest opset whose meaning `define` follows.
  int64_t since;
  /// Names, with `?` after an optional one and `...` after a last one that repeats.
  StringRef inputs;
  /// The names of those that `define` reads; any other is refused. `name=a|b` is one of these
  /// strings, by default the first. `name:type` is a data type. `~name` cannot affect the dtypes
  /// and modes that we support, and so is not read.
  StringRef attributes;
  /// Gives at least the outputs that the node has.
  Definition define;
};

using Mappings = std::vector<Mapping>;

Mappings activationMappings();
Mappings attentionMappings();
Mappings convolutionMappings();
Mappings einsumMappings();
Mappings elementwiseMappings();
Mappings indexingMappings();
Mappings layerMappings();
Mappings normalizationMappings();
Mappings recurrentMappings();
Mappings reductionMappings();
Mappings resizeMappings();
Mappings shapeMappings();

/// Null if there is none.
const Mapping *findMapping(StringRef opType);

/// One word of `Mapping::attributes`.
struct Declaration {
  llvm::SmallVector<StringRef> choices;
  bool isDataType = false;
  bool isInert = false;
};

std::optional<Declaration> findDeclaration(const Mapping &mapping, StringRef attribute);

/// The node is the catalogue's op `name` on the same inputs.
Definition as(StringRef name);
/// The node is a function of one float tensor.
Definition ofFloat(std::function<Tensor(Node &, Tensor)> formula);

/// What a mapping sees of its node. A method that finds an error reports it and throws `Refused`,
/// so a mapping reads straight through.
class Node {
public:
  struct Refused {};

  Node(Tracer &tracer, const Mapping &mapping, int64_t opset, mlir::DictionaryAttr attributes,
       ArrayRef<int64_t> absent, int64_t numOutputs)
      : t(tracer), opset(opset), numOutputs(numOutputs), mapping(mapping), attributes(attributes),
        absent(absent) {}

  /// Runs the mapping, and refuses the node if that leaves an attribute unread.
  Results define();

  // Inputs, by ONNX's positions. See `Tracer::operands` on 16-bit floats.

  template <size_t N>
  std::array<Input, N> inputs() {
    return firstInputs<N>(allInputs());
  }
  template <size_t N>
  std::array<Input, N> storedInputs() {
    return firstInputs<N>(allStoredInputs());
  }
  llvm::SmallVector<Input> allInputs() { return placed(t.allOperands()); }
  llvm::SmallVector<Input> allStoredInputs() { return placed(t.allStoredOperands()); }

  // Attributes. One with no fallback is required.

  bool has(StringRef name) const { return attributes.contains(name); }
  int64_t integer(StringRef name, std::optional<int64_t> fallback = {});
  /// 0 or 1, since implementations differ on any other number.
  bool flag(StringRef name, bool fallback = false);
  double real(StringRef name, double fallback);
  Axes integers(StringRef name, ArrayRef<int64_t> fallback = {});
  /// One of the strings that the mapping declares.
  StringRef choice(StringRef name);
  mlir::Type dtype(StringRef name, mlir::Type fallback = {});
  /// Null if the node lacks it.
  template <typename Attr>
  Attr attribute(StringRef name) {
    read.insert(name);
    need(!has(name) || attributes.getAs<Attr>(name),
         "the attribute " + name + " has the wrong type");
    return attributes.getAs<Attr>(name);
  }

  // Checks.

  Checks expect() const { return t.expect(); }
  void need(const Checks &checks) const;
  void need(bool condition, const Twine &message) const;
  /// A dynamic extent is assumed not to be negative.
  void needNonNegative(Extent extent, const Twine &message);
  /// Makes a negative axis count from the end.
  int64_t axisOf(const Input &x, int64_t axis) const;
  /// `extent / parts`, which must leave nothing over.
  Extent share(Extent extent, Extent parts, const Twine &what);

  // Inputs that decide shapes. An absent one gives the fallback.

  Shape extentsIn(const Input &x, Shape fallback = {}) const;
  Axes numbersIn(const Input &x, Axes fallback = {}) const;
  /// As `extentsIn`, for a list whose entries are not negative.
  Shape shapeIn(const Input &x);
  /// Older opsets have as an attribute what later ones have as the input `x`.
  Axes numbersIn(const Input &x, StringRef attribute);

  // Building.

  /// The first result of the catalogue's op `name`.
  Tensor call(StringRef name, ArrayRef<Tensor> operands,
              ArrayRef<mlir::NamedAttribute> arguments = {});
  Tensor constant(double number, mlir::Type dtype) const;
  /// An int64 scalar.
  Tensor index(Extent extent) const;
  /// An int64 vector.
  Tensor list(ArrayRef<Extent> extents) const;
  /// 0, 1, 2 and so on, as int64.
  Tensor iota(Extent count) const;
  mlir::ImplicitLocOpBuilder &builder() const { return t.getBuilder(); }

  Tracer &t;
  const int64_t opset;
  const int64_t numOutputs;

private:
  llvm::SmallVector<Input> placed(llvm::SmallVector<Input> operands) const;

  const Mapping &mapping;
  mlir::DictionaryAttr attributes;
  ArrayRef<int64_t> absent;
  llvm::StringSet<> read;
};

/// The slices along `axis` of `x` that `indices`, which are in range, name.
Tensor take(Tensor x, int64_t axis, Tensor indices);
/// A position in `x` for `load` and `spread`: the one index along `axis`, and else the loops.
llvm::SmallVector<mlir::AffineExpr> positionWithIndex(Tensor x, int64_t axis);
/// `x` with `axis` cut into `parts`, the outermost first.
Tensor splitAxis(Tensor x, int64_t axis, ArrayRef<Extent> parts);
/// `x` with `count` axes, from `first` on, merged into one.
Tensor mergeAxes(Tensor x, int64_t first, int64_t count);
/// `x` if it is a float, and else `x` as float64, since float32 holds too few integers.
Tensor asPreciseFloat(Tensor x);
/// Keeps the digits of a logarithm near 0, which `logSoftmax` loses beside the maximum's 1.
Tensor preciseLogSoftmax(Tensor x, int64_t axis);
/// `x` repeated to `shape`, which it must broadcast to.
Tensor broadcastInput(Node &n, const Input &x, ArrayRef<Extent> shape);

} // namespace sdfuse::sd::onnx
