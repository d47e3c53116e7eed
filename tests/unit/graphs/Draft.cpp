#include "Draft.h"

#include <algorithm>

namespace sdfuse::test {

/// A product of three such numbers is still a normal float32.
static constexpr double smallestValue = 1e-12, largestValue = 1e6;
/// Far enough below float16's largest that most gradients are finite too.
static constexpr double largestFloat16 = 4096;

std::optional<Draft> Draft::of(const Recipe &recipe) {
  Draft draft;
  for (const Source &source : recipe.sources)
    draft.add(source);
  std::set<Name> hiddenGradients;
  for (const Step &step : recipe.steps) {
    auto isHidden = [&](const Name &name) { return hiddenGradients.contains(name); };
    if (std::ranges::any_of(step.operands, isHidden) || draft.tryAdd(step, {}).empty())
      return {};
    for (const Name &name : step.results)
      if (step.isGradient() && std::ranges::count(recipe.results, name) == 0)
        hiddenGradients.insert(name);
  }
  return draft;
}

Name Draft::add(Source source) {
  if (source.name.empty())
    source.name = "x" + std::to_string(values.size());
  recipe.sources.push_back(source);
  values[source.name] = valueOf(source);
  source.dynamicAxes.clear();
  graph.add(source);
  return source.name;
}

std::optional<Nds> Draft::resultsOf(const Step &step, const std::vector<Value> &built) const {
  if (!step.isGradient())
    return exactResults(step, values);
  if (variedOperands(step, values).size() != built.size())
    return {};
  Nds results;
  for (const Value &value : built)
    results.push_back(Source{.shape = value.shape(), .low = -1, .high = 1}.elements());
  return results;
}

double Draft::workOf(const Step &step, int64_t resultSize) const {
  auto operand = [&](size_t index) -> const Nd & { return values.at(step.operands[index]).array; };
  auto size = static_cast<double>(resultSize);
  const std::string &op = step.op == gradOp ? step.op : rowOf(step.op).op;
  if (op == "mean_pairwssqerr_loss")
    return std::pow(operand(0).size(), 2) / std::max<int64_t>(operand(0).shape[0], 1);
  if (op.ends_with("attention"))
    return static_cast<double>(operand(0).size() * operand(1).extent(-1)) * 8;
  bool isConvolution = op.starts_with("conv");
  if (isConvolution || op == "matmul" || op == "tensordot" || op == "xw_plus_b" ||
      op == "relu_layer")
    return std::sqrt(size * operand(0).size() * operand(1).size()) * (isConvolution ? 30 : 1);
  return size;
}

bool Draft::isTame(const Step &step, const Nd &exact, DType dtype, const Limits &limits) const {
  auto isFinite = [&](const Name &name) {
    return name == noOperand || std::isfinite(total(values.at(name).array.data));
  };
  // The references know no integer division by zero.
  bool maybeNonFinite = isFloat(dtype)
                            ? limits.mayLeaveDomain || !std::ranges::all_of(step.operands, isFinite)
                            : step.op == "cast";
  double top = dtype == DType::Float16 ? largestFloat16 : largestValue;
  return std::ranges::all_of(exact.data, [&](double element) {
    if (!std::isfinite(element))
      return maybeNonFinite && (isFloat(dtype) || std::isnan(element) || byteSize(dtype) == 1);
    return element == 0 || (std::abs(element) >= smallestValue && std::abs(element) <= top);
  });
}

Names Draft::tryAdd(Step step, const Limits &limits) {
  std::vector<Value> built;
  std::optional<Nds> results;
  try {
    built = graph.apply(step);
    for (const Value &value : built)
      if (int64_t size = elementCount(value.shape());
          size > limits.elements || workOf(step, size) > limits.work)
        return {};
    results = resultsOf(step, built);
  } catch (const Error &) {
    return {};
  } catch (const OutOfRange &) {
    return {};
  }
  if (!results || built.empty() || (!step.results.empty() && step.results.size() != built.size()))
    return {};
  for (size_t i = 0; i < built.size(); ++i)
    if (!isTame(step, results->at(i), built[i].dtype(), limits))
      return {};

  for (size_t i = 0; i < built.size(); ++i) {
    if (step.results.size() == i)
      step.results.push_back("v" + std::to_string(values.size()));
    Nd &result = (*results)[i];
    values[step.results[i]] = stored(std::move(result), built[i].dtype(), step, values);
  }
  graph.bind(step.results, built);
  recipe.steps.push_back(step);
  return step.results;
}

} // namespace sdfuse::test
