// A recipe under construction, which takes only steps that can be judged.

#pragma once

#include "Evaluation.h"

#include <cmath>

namespace sdfuse::test {

class Draft {
public:
  struct Limits {
    int64_t elements = INT64_MAX;
    /// Roughly, the multiplications that a step's reference may take.
    double work = HUGE_VAL;
    /// Whether finite operands may give NaN or an infinity.
    bool mayLeaveDomain = true;
  };

  /// Nothing unless it takes every step, and each gradient that a step reads is a result.
  static std::optional<Draft> of(const Recipe &recipe);

  /// These two make up the names that are not given.
  Name add(Source source);
  /// Returns no results if sdfuse refuses the step at static shapes, if an index is out of range,
  /// or if a result is so large or small that a later formula could overflow where its reference
  /// does not.
  Names tryAdd(Step step, const Limits &limits);

  /// A gradient's elements are made up, since it has no reference.
  const Typed &operator[](const Name &name) const { return values.at(name); }

  Recipe recipe;

private:
  std::optional<Nds> resultsOf(const Step &step, const std::vector<Value> &built) const;
  double workOf(const Step &step, int64_t resultSize) const;
  bool isTame(const Step &step, const Nd &exact, DType dtype, const Limits &limits) const;

  BuiltGraph graph;
  Values values;
};

} // namespace sdfuse::test
