// A recipe computed by the op table's float64 references, with or without simulated rounding
// errors.

#pragma once

#include "Random.h"
#include "Recipe.h"

namespace sdfuse::test {

/// An array in float64, and the dtype that the graph has for it.
struct Typed {
  Nd array;
  DType dtype = DType::Float32;
  /// Its source lists its elements.
  bool isListed = false;
};

using Values = std::map<Name, Typed>;

Typed valueOf(const Source &source);
/// The unrounded results of a step that is no gradient.
Nds exactResults(const Step &step, const Values &values);
/// What the step stores for one of them.
Typed stored(Nd exact, DType dtype, const Step &step, const Values &values);
/// The operands that a gradient's results belong to, as positions.
std::vector<size_t> variedOperands(const Step &gradient, const Values &values);

/// The rounding errors of one evaluation. Number 0 has none, and the others come in pairs of
/// opposite errors, so that a pair lands on both sides of any kink or jump nearby.
class Noise {
public:
  Noise(int number, uint64_t stream);

  bool isSilent() const { return gain == 0; }
  /// Between -1 and 1.
  double next() { return gain * random.uniform(-1, 1); }
  double nextSign() { return gain > 0 ? random.sign() : gain < 0 ? -random.sign() : 0; }
  /// Moves each element by up to `relative` times itself, and by up to `absolute`.
  void disturb(Nd &array, double relative, double absolute = 0);

private:
  Random random;
  double gain;
  /// All elements of an array err to one side, as they do after a rounded constant.
  bool isBiased;
};

class Evaluation {
public:
  /// `known` has the sources, and the dtypes of all other values.
  Evaluation(const Recipe &recipe, Values known, int number);

  /// Takes the gradients, which have no reference, from `results`, and computes what follows them.
  void adoptGradients(const std::vector<Array> &results);
  const Nd &operator[](const Name &name) const { return values.at(name).array; }

  /// The sum of a gradient's results times `directions`, by finite differences.
  double slope(const Step &gradient, const Nds &directions) const;
  /// Whether backpropagation meets an infinite or undefined derivative, or may overflow. It then
  /// gives NaN, by 0 times infinity, even where the slope exists.
  bool isSingular(const Step &gradient) const;

private:
  using Tangents = std::map<size_t, Nd>;
  struct Differences {
    Nds ahead, behind;
    /// The largest rounding error of each, over the size of the result.
    double resolution;
  };

  void compute(const Step &step);
  Call callOf(const Step &step, Noise &noise) const;
  /// The steps that a gradient passes through, in order.
  std::vector<const Step *> pathOf(const Step &gradient) const;
  Differences differences(const Step &step, const Tangents &tangents, Noise &noise) const;
  Nds pushForward(const Step &step, Tangents tangents, Noise &noise) const;

  const Recipe &recipe;
  Values values;
  int number;
  /// The gradients, and what is computed from them.
  std::set<Name> late;
};

} // namespace sdfuse::test
