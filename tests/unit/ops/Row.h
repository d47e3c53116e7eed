// The op table. A row says what one op computes, which calls to try, and which it must refuse.

#pragma once

#include "Nd.h"

#include "sdfuse/Value.h"

#include <optional>

namespace sdfuse::test {

/// The values of the two sizes that a case's shapes may depend on.
struct Sizes {
  int64_t m;
  int64_t n;
};

/// An extent of the form `fixed + perM * m + perN * n`.
struct Dim {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Dim(int64_t fixed, int64_t perM = 0, int64_t perN = 0)
      : fixed(fixed), perM(perM), perN(perN) {}

  Dim operator+(int64_t more) const { return {fixed + more, perM, perN}; }
  Dim operator*(int64_t times) const { return {fixed * times, perM * times, perN * times}; }
  bool varies() const { return perM != 0 || perN != 0; }
  int64_t at(Sizes sizes) const { return fixed + perM * sizes.m + perN * sizes.n; }

  int64_t fixed, perM, perN;
};

using Dims = std::vector<Dim>;

inline constexpr Dim m(0, 1, 0), n(0, 0, 1);

/// How one input of a case is made.
struct Input {
  enum class Kind : uint8_t { Absent, Real, Whole, Constant };

  /// Keeps one dtype while the table varies that of the others.
  Input as(DType fixedType) const;

  Kind kind = Kind::Absent;
  Dims dims;
  double low = 0, high = 0;
  /// If set, `high` is the last position in an axis of this extent.
  std::optional<Dim> within;
  Doubles constant;
  std::optional<DType> dtype;
};

/// Uniform between the bounds. Only these inputs are differentiated for.
Input real(Dims dims, double low = -2, double high = 2);
Input positive(Dims dims);
/// Whole numbers, bounds included, so that zeros and ties occur.
Input whole(Dims dims, double low = -2, double high = 2);
Input indices(Dims dims, Dim extent);
/// An int64 constant of the graph.
Input constant(Dims dims, Doubles values);
Input list(const Doubles &values);
inline Input absent() { return {}; }

struct Case {
  std::vector<Input> inputs;
  Arguments arguments;
};

/// What a reference sees. An absent input is a scalar 1.
struct Call {
  const Nd &operator[](size_t index) const { return inputs[index]; }
  bool has(size_t index) const { return index < isGiven.size() && isGiven[index]; }
  int64_t iarg(size_t index, int64_t fallback = 0) const;
  double targ(size_t index, double fallback = 0) const;
  bool barg(size_t index, bool fallback = false) const;
  /// Input `input` if it is given, and else the iArgs from `first` on.
  Axes listAt(size_t input, size_t first = 0) const;
  /// Input `input` if it is given, and else a tArg.
  double scalarAt(size_t input, size_t index, double fallback = 0) const;

  Nds inputs;
  std::vector<bool> isGiven;
  Arguments arguments;
  /// That of the first input.
  DType dtype = DType::Float64;
};

/// A call, at `usualSizes` and in float32, and all of its error that follows the op's name.
struct Refusal {
  Case call;
  std::string message;
};

inline constexpr Sizes usualSizes = {3, 5};

enum class Takes : uint8_t { Floats, Numbers, Anything };

bool isTaken(Takes takes, DType dtype);
/// What integer arithmetic makes of an exact result.
double asStored(double exact, DType dtype);

using ResultType = std::function<DType(DType input, const Arguments &)>;

DType sameType(DType input, const Arguments &);
/// float32 for integers.
DType floatType(DType input, const Arguments &);
/// The first dArg if there is one, and else `dtype`.
ResultType fixedType(DType dtype);

struct Row {
  std::string op;
  Takes takes;
  std::function<Nds(const Call &)> reference;
  /// The first case is also tried in every dtype, unfused, and for its second derivatives.
  std::vector<Case> cases;
  std::vector<Refusal> refusals;
  ResultType resultType = sameType;
  /// The op's Bp op, which this row covers too.
  std::string backwardOp;
};

using Table = std::vector<Row>;

void addElementwiseRows(Table &table);
void addReductionRows(Table &table);
void addShapeRows(Table &table);
void addIndexingRows(Table &table);
void addLayerRows(Table &table);
void addNormalizationRows(Table &table);
void addConvolutionRows(Table &table);
void addLossRows(Table &table);
void addUpdaterRows(Table &table);

const Table &opTable();

} // namespace sdfuse::test
