// Decides whether results are right, with a tolerance that follows from their conditioning.
//
// The recipe is evaluated once as exactly as its dtypes allow, and again with noise in place of
// each op's rounding errors. An element may differ from the first evaluation by a multiple of the
// most that the noise moved it. So the check is exact where the ops are, tight where they are well
// conditioned, and yields at a tie, a pole or a cancellation.

#pragma once

#include "Evaluation.h"

#include <deque>

namespace sdfuse::test {

/// How much was really compared. A loose check still catches gross errors, but is not counted.
struct Tally {
  int64_t elements = 0, tightElements = 0, exactElements = 0;
  /// Of those that have elements. A tight result has only tight elements.
  int64_t results = 0, tightResults = 0;
  /// Steps that give gradients.
  int64_t gradients = 0, tightGradients = 0;
};

class Judge {
public:
  explicit Judge(const Recipe &recipe);

  /// What is wrong with `results`, or nothing.
  std::optional<std::string> objection(const std::vector<Array> &results, Tally &tally);

private:
  std::optional<std::string> objectToValue(const Name &name, const Nd &got, Tally &tally);
  std::optional<std::string> objectToGradient(const Step &gradient, Tally &tally);
  const Evaluation &evaluation(size_t number);
  /// Whether a tolerance is small beside a value of this magnitude.
  bool isTight(double tolerance, double magnitude) const;

  const Recipe &recipe;
  Values known;
  bool has16BitFloats = false;
  /// These are kept for the next target's results.
  std::deque<Evaluation> evaluations;
  std::map<const Step *, Doubles> slopes;
  const std::vector<Array> *judged = nullptr;
};

} // namespace sdfuse::test
