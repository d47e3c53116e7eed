#include "Judge.h"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace sdfuse::test {

/// The tolerance, over the largest effect of the noise.
static constexpr double margin = 6;
/// A few noisy evaluations may all miss by chance what rounding can do, so a result that they do
/// not explain gets more before it is called wrong.
static constexpr size_t noisyEvaluations[] = {4, 6, 10, 16, 32, 64};
/// Below this magnitude a tolerance is large or small in absolute terms.
static constexpr double smallMagnitude = 0.1;

/// 0 between equal infinities and between NaNs, and infinite between different kinds of number.
static double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b)))
    return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : HUGE_VAL;
}

/// Noise that changes a value by much of itself is near a pole or a jump, and bounds nothing.
static double toleranceFor(double effect, double magnitude) {
  return margin * effect > magnitude + smallMagnitude ? HUGE_VAL : margin * effect;
}

static std::string mismatch(const std::string &what, double got, double want, double tolerance) {
  std::ostringstream text;
  text.precision(10);
  text << what << " is " << got << ", expected " << want << " within " << tolerance;
  return text.str();
}

Judge::Judge(const Recipe &recipe) : recipe(recipe) {
  // The dtypes are sdfuse's, which the op table has checked. Dynamic extents may defer them.
  BuiltGraph graph;
  for (Source source : recipe.sources) {
    known[source.name] = valueOf(source);
    source.dynamicAxes.clear();
    graph.add(source);
  }
  for (const Step &step : recipe.steps) {
    graph.bind(step.results, graph.apply(step));
    for (const Name &name : step.results)
      known[name].dtype = graph[name].dtype();
  }
  for (const auto &[name, value] : known)
    has16BitFloats |= byteSize(value.dtype) == 2;
}

bool Judge::isTight(double tolerance, double magnitude) const {
  return tolerance == 0 || tolerance < (has16BitFloats ? 0.1 : 1e-3) * (magnitude + smallMagnitude);
}

const Evaluation &Judge::evaluation(size_t number) {
  while (evaluations.size() <= number)
    evaluations.emplace_back(recipe, known, std::ssize(evaluations)).adoptGradients(*judged);
  return evaluations[number];
}

std::optional<std::string> Judge::objectToValue(const Name &name, const Nd &got, Tally &tally) {
  const Nd &want = evaluation(0)[name];
  if (got.shape != want.shape)
    return name + " has shape " + toString(got.shape) + ", expected " + toString(want.shape);
  Doubles effects(want.size());
  auto toleranceAt = [&](int64_t at) { return toleranceFor(effects[at], std::abs(want.data[at])); };
  int64_t at = 0;
  size_t used = 0;
  for (size_t count : noisyEvaluations) {
    while (used < count) {
      const Nd &noisy = evaluation(++used)[name];
      for (int64_t i = 0; i < want.size(); ++i)
        effects[i] = std::max(effects[i], distance(noisy.data[i], want.data[i]));
    }
    while (at < want.size() && distance(got.data[at], want.data[at]) <= toleranceAt(at))
      ++at;
    if (at == want.size())
      break;
  }
  if (at < want.size())
    return mismatch("element " + std::to_string(at) + " of " + name, got.data[at], want.data[at],
                    toleranceAt(at));

  int64_t tight = 0;
  for (int64_t i = 0; i < want.size(); ++i)
    tight += isTight(toleranceAt(i), std::abs(want.data[i])) ? 1 : 0;
  tally.elements += want.size();
  tally.tightElements += tight;
  tally.exactElements += std::ranges::count(effects, 0);
  tally.results += want.size() > 0 ? 1 : 0;
  tally.tightResults += want.size() > 0 && tight == want.size() ? 1 : 0;
  return {};
}

std::optional<std::string> Judge::objectToGradient(const Step &gradient, Tally &tally) {
  // No element of a direction is near 0, so one wrong element of a gradient changes the sum.
  Random random(gradient.results.size());
  Nds directions;
  double got = 0, squares = 0;
  for (size_t operand : variedOperands(gradient, known)) {
    const Name &name = gradient.results.at(directions.size());
    const Nd &result = evaluation(0)[name], &model = evaluation(0)[gradient.operands[operand]];
    if (std::ranges::count(recipe.results, name) == 0) {
      directions.push_back(broadcastTo(0, model.shape));
      continue;
    }
    if (result.shape != model.shape)
      return name + " has shape " + toString(result.shape) + ", expected " + toString(model.shape);
    directions.push_back(
        each(model, [&](double) { return random.sign() * random.uniform(0.5, 1); }));
    Nd terms = result * directions.back();
    got += total(terms.data);
    squares += total((terms * terms).data);
  }
  ++tally.gradients;
  if (!std::isfinite(got) && evaluation(0).isSingular(gradient))
    return {};

  Doubles &found = slopes[&gradient];
  double tolerance = 0;
  for (size_t count : noisyEvaluations) {
    while (found.size() <= count)
      found.push_back(evaluation(found.size()).slope(gradient, directions));
    if (!std::isfinite(found[0]))
      return {};
    for (double slope : found)
      tolerance = std::max(tolerance, toleranceFor(distance(slope, found[0]),
                                                   std::abs(found[0]) + std::sqrt(squares)));
    if (distance(got, found[0]) <= tolerance) {
      tally.tightGradients += isTight(tolerance, std::sqrt(squares)) ? 1 : 0;
      return {};
    }
  }
  return mismatch("the slope of " + gradient.results[0] + "'s step along a random direction", got,
                  found[0], tolerance);
}

std::optional<std::string> Judge::objection(const std::vector<Array> &results, Tally &tally) {
  judged = &results;
  for (Evaluation &kept : evaluations)
    kept.adoptGradients(results);
  std::set<Name> gradients;
  for (const Step &step : recipe.steps) {
    if (!step.isGradient())
      continue;
    if (std::optional<std::string> found = objectToGradient(step, tally))
      return found;
    gradients.insert(step.results.begin(), step.results.end());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Name &name = recipe.results[i];
    if (results[i].dtype() != known.at(name).dtype)
      return name + " is " + toString(results[i].dtype()) + ", expected " +
             toString(known.at(name).dtype);
    if (gradients.contains(name))
      continue;
    if (std::optional<std::string> found = objectToValue(name, Nd(results[i]), tally))
      return found;
  }
  return {};
}

} // namespace sdfuse::test
