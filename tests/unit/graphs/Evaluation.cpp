#include "Evaluation.h"
#include "Rounding.h"

#include <algorithm>
#include <cmath>

namespace sdfuse::test {

/// The noise, in roundings of the dtype that an op computes in. This is 2 to 4 ULP.
static constexpr double noiseRoundings = 4;
/// Of a finite difference, at the element that moves most. Errors of curvature and of float64's
/// rounding are then both below 1e-7.
static constexpr double differenceStep = 0x1p-25;
/// A difference above this, over the size of the result, is a jump. It has no slope.
static constexpr double smallestJump = 1e-2;
/// A slope above this is taken for a pole or a jump.
static constexpr double steepestSlope = 1e4;

static Call exactCall(const Step &step, const Values &values) {
  Call call{.arguments = step.arguments};
  for (const Name &name : step.operands) {
    call.isGiven.push_back(name != noOperand);
    call.inputs.push_back(name == noOperand ? Nd(1) : values.at(name).array);
  }
  if (call.has(0))
    call.dtype = values.at(step.operands[0]).dtype;
  return call;
}

Typed valueOf(const Source &source) {
  return {source.elements(), source.dtype, source.listed.has_value()};
}

Nds exactResults(const Step &step, const Values &values) {
  return rowOf(step.op).reference(exactCall(step, values));
}

Typed stored(Nd exact, DType dtype, const Step &step, const Values &values) {
  bool castsFloat = step.op == "cast" && isFloat(values.at(step.operands[0]).dtype);
  bool goesThroughFloat32 = !castsFloat && byteSize(dtype) == 2;
  for (double &element : exact.data) {
    if (goesThroughFloat32)
      element = converted(element, DType::Float32);
    element = isFloat(dtype) || castsFloat ? converted(element, dtype) : asStored(element, dtype);
  }
  return {std::move(exact), dtype};
}

std::vector<size_t> variedOperands(const Step &gradient, const Values &values) {
  bool isGrad = gradient.op == gradOp;
  std::vector<size_t> positions;
  for (size_t i = isGrad ? 1 : 0; i < gradient.operands.size() - (isGrad ? 0 : 1); ++i)
    if (gradient.operands[i] != noOperand && isFloat(values.at(gradient.operands[i]).dtype))
      positions.push_back(i);
  return positions;
}

Noise::Noise(int number, uint64_t stream) : random((number + 1) / 2, stream) {
  int pair = (number + 1) / 2;
  // Faint noise lands on a neighbouring float, which may equal another value.
  gain = (number == 0 ? 0 : number % 2 == 0 ? -1 : 1) * (pair % 4 == 0 ? 0.25 : 1);
  isBiased = pair % 4 == 2;
}

void Noise::disturb(Nd &array, double relative, double absolute) {
  if (isSilent() || relative + absolute == 0)
    return;
  double bias = isBiased ? nextSign() / 2 : 0, spread = isBiased ? 0.5 : 1;
  for (double &element : array.data) {
    double error = (bias + spread * next()) * relative * element + next() * absolute;
    if (std::isfinite(element))
      element += error;
  }
}

/// The relative noise of a step on values of `dtype`. 16-bit floats are computed in float32.
static double noiseOf(const Call &call, Accuracy accuracy, DType dtype) {
  double noise = noiseRoundings * std::min(roundoffOf(dtype), roundoffOf(DType::Float32));
  if (accuracy != Accuracy::Formula)
    return noise;
  // A sum rounds its running total, which outgrows the terms.
  int64_t terms = 0;
  for (const Nd &input : call.inputs)
    terms = std::max(terms, input.size());
  return noise * (1 + std::sqrt(terms) / 8);
}

static double largestFinite(const Nd &array) {
  double top = 0;
  for (double element : array.data)
    if (std::isfinite(element))
      top = std::max(top, std::abs(element));
  return top;
}

/// The step whose derivative a Bp op is.
static Step forwardOf(const Step &backward) {
  return {rowOf(backward.op).op,
          {backward.operands.begin(), backward.operands.end() - 1},
          backward.arguments,
          {backward.operands.back()}};
}

Evaluation::Evaluation(const Recipe &recipe, Values known, int number)
    : recipe(recipe), values(std::move(known)), number(number) {
  for (const Step &step : recipe.steps) {
    if (step.isGradient() ||
        std::ranges::any_of(step.operands, [&](const Name &name) { return late.contains(name); }))
      late.insert(step.results.begin(), step.results.end());
    else
      compute(step);
  }
}

void Evaluation::adoptGradients(const std::vector<Array> &results) {
  for (const Step &step : recipe.steps) {
    if (step.isGradient()) {
      for (size_t i = 0; i < results.size(); ++i)
        if (std::ranges::count(step.results, recipe.results[i]) > 0)
          values.at(recipe.results[i]).array = Nd(results[i]);
    } else if (late.contains(step.results[0])) {
      compute(step);
    }
  }
}

Call Evaluation::callOf(const Step &step, Noise &noise) const {
  Call call = exactCall(step, values);
  if (accuracyOf(step.op) != Accuracy::Formula)
    return call;
  DType result = values.at(step.results[0]).dtype;
  for (size_t i = 0; i < step.operands.size(); ++i) {
    // An operand is converted to the result's dtype, unless it holds indices.
    if (call.has(i) && !values.at(step.operands[i]).isListed &&
        isFloat(values.at(step.operands[i]).dtype))
      noise.disturb(call.inputs[i], noiseOf(call, Accuracy::Formula, result));
  }
  return call;
}

void Evaluation::compute(const Step &step) {
  Noise noise(number, &step - recipe.steps.data());
  Accuracy accuracy = accuracyOf(step.op);
  Call call = callOf(step, noise);
  Nds results = rowOf(step.op).reference(call);
  for (size_t i = 0; i < step.results.size(); ++i) {
    Typed &value = values.at(step.results[i]);
    Nd &result = results.at(i);
    if (double size = noiseOf(call, accuracy, value.dtype); accuracy != Accuracy::Exact)
      noise.disturb(result, size, accuracy == Accuracy::Formula ? size : 0);
    value = stored(std::move(result), value.dtype, step, values);
    // The sign of a computed zero is left open, and a quotient would turn it into a large error.
    if (isFloat(value.dtype) && !noise.isSilent())
      for (double &element : value.array.data)
        if (double sign = noise.nextSign(); element == 0)
          element = std::copysign(0.0, sign);
  }
}

Evaluation::Differences Evaluation::differences(const Step &step, const Tangents &tangents,
                                                Noise &noise) const {
  double longest = 0;
  for (const auto &[operand, tangent] : tangents)
    longest = std::max(longest, largestFinite(tangent));
  double distance = differenceStep / (longest > 0 ? longest : 1);
  Call call = callOf(step, noise);
  auto resultsAt = [&](double offset) {
    Call moved = call;
    for (const auto &[operand, tangent] : tangents)
      for (int64_t i = 0; i < tangent.size(); ++i)
        moved.inputs[operand].data[i] += offset * tangent.data[i];
    return rowOf(step.op).reference(moved);
  };
  Nds here = rowOf(step.op).reference(call);
  Differences found{resultsAt(distance), resultsAt(-distance), 0x1p-52 / distance};
  for (size_t i = 0; i < here.size(); ++i) {
    found.ahead[i] = (found.ahead[i] - here[i]) / distance;
    found.behind[i] = (here[i] - found.behind[i]) / distance;
  }
  return found;
}

/// Backpropagation is the transpose of this walk, so noise here stands for its rounding errors.
Nds Evaluation::pushForward(const Step &step, Tangents tangents, Noise &noise) const {
  Accuracy accuracy = accuracyOf(step.op);
  Call call = exactCall(step, values);
  auto noiseFor = [&](const Name &name) {
    DType dtype = values.at(name).dtype;
    return std::max(noiseOf(call, accuracy, dtype), roundoffOf(dtype) / 2);
  };
  double longest = 0, longestTerm = 0;
  for (auto &[operand, tangent] : tangents) {
    noise.disturb(tangent, noiseFor(step.operands[operand]));
    longest = std::max(longest, largestFinite(tangent));
    // A formula may divide by an operand, as a mean does by its weights.
    double size = accuracy == Accuracy::Formula ? std::min(largestFinite(call[operand]), 1.0) : 1;
    longestTerm = std::max(longestTerm, largestFinite(tangent) / (size > 0 ? size : 1));
  }
  // docs/losses.md: such a loss and all its gradients are 0.
  if (step.op.ends_with("_loss") && call.iarg(0) >= 2 && call.has(1) &&
      largest(abs(call[1]).data) == 0)
    return Nd(0);
  auto [ahead, behind, resolution] = differences(step, tangents, noise);
  for (size_t i = 0; i < ahead.size(); ++i) {
    const Typed &result = values.at(step.results[i]);
    // The terms of a derivative may cancel, as those of tanh's 1 - y * y do.
    double cancelled =
        accuracy == Accuracy::Exact ? 0 : noiseOf(call, accuracy, result.dtype) * longestTerm;
    for (int64_t at = 0; at < ahead[i].size(); ++at) {
      // At a kink any slope between the two sides' is right.
      double &slope = ahead[i].data[at], other = behind[i].data[at];
      double size = 1 + std::abs(result.array.data[at]);
      if (std::abs(slope) * differenceStep > smallestJump * size * longest)
        slope = NAN;
      double error = noise.next() * size * (cancelled + (slope == 0 ? 0 : resolution));
      slope = (slope + other + noise.nextSign() * (slope - other)) / 2 + error;
    }
    noise.disturb(ahead[i], noiseFor(step.results[i]));
  }
  return ahead;
}

std::vector<const Step *> Evaluation::pathOf(const Step &gradient) const {
  std::set<Name> needed = recipe.ancestorsOf({gradient.operands[0]});
  std::set<Name> active(gradient.operands.begin() + 1, gradient.operands.end());
  auto isIn = [](const std::set<Name> &set) {
    return [&set](const Name &name) { return set.contains(name); };
  };
  std::vector<const Step *> path;
  for (const Step &step : recipe.steps) {
    if (std::ranges::any_of(step.operands, isIn(active)) &&
        std::ranges::any_of(step.results, isIn(needed)) && !isFlat(step.op) &&
        isFloat(values.at(step.results[0]).dtype)) {
      path.push_back(&step);
      active.insert(step.results.begin(), step.results.end());
    }
  }
  return path;
}

double Evaluation::slope(const Step &gradient, const Nds &directions) const {
  Noise noise(number, recipe.steps.size() + (&gradient - recipe.steps.data()));
  std::vector<size_t> varied = variedOperands(gradient, values);
  if (gradient.op != gradOp) {
    Tangents seeds;
    for (size_t i = 0; i < varied.size(); ++i)
      seeds[varied[i]] = directions[i];
    const Nd &incoming = (*this)[gradient.operands.back()];
    return total((pushForward(forwardOf(gradient), seeds, noise)[0] * incoming).data);
  }

  std::map<Name, Nd> tangents;
  double underflow = 0;
  auto accumulate = [&](const Name &name, const Nd &tangent) {
    tangents[name] = tangents[name] + tangent;
    // A float16 gradient is soon subnormal, and its error is then no longer relative.
    if (values.at(name).dtype == DType::Float16)
      for (double element : tangent.data)
        underflow += noise.next() * 0x1p-25 * element;
  };
  for (size_t i = 0; i < varied.size(); ++i)
    accumulate(gradient.operands[varied[i]], directions[i]);
  for (const Step *step : pathOf(gradient)) {
    Tangents reaching;
    for (size_t i = 0; i < step->operands.size(); ++i)
      if (auto found = tangents.find(step->operands[i]); found != tangents.end())
        reaching[i] = found->second;
    Nds results = pushForward(*step, std::move(reaching), noise);
    for (size_t i = 0; i < results.size(); ++i)
      accumulate(step->results[i], results[i]);
  }
  return total(tangents[gradient.operands[0]].data) + underflow;
}

bool Evaluation::isSingular(const Step &gradient) const {
  Random random(0);
  Noise silence(0, 0);
  Step forward = gradient.op == gradOp ? Step() : forwardOf(gradient);
  // No gradient exceeds the product of the steepest slopes, times the most terms of a sum.
  double bound = 1, terms = 1;
  if (gradient.op != gradOp)
    bound = largest(abs((*this)[gradient.operands.back()]).data);
  bool hasFloat16 = false;
  for (const Step *step :
       gradient.op == gradOp ? pathOf(gradient) : std::vector<const Step *>{&forward}) {
    Tangents probes;
    for (size_t i = 0; i < step->operands.size(); ++i) {
      auto operand = values.find(step->operands[i]);
      if (operand == values.end() || !isFloat(operand->second.dtype) || operand->second.isListed)
        continue;
      const Nd &array = operand->second.array;
      if (!std::isfinite(total(array.data)))
        return true;
      probes[i] = each(array, [&](double) { return random.sign() * random.uniform(0.5, 1); });
      hasFloat16 |= operand->second.dtype == DType::Float16;
    }
    Differences found = differences(*step, probes, silence);
    // An empty result hides the root of a negative variance.
    if (step->op == "batchnorm" && !std::isfinite(total(sqrt((*this)[step->operands[2]]).data)))
      return true;
    double steepest = 1;
    for (size_t i = 0; i < found.ahead.size(); ++i) {
      steepest = larger(steepest, largest(maximum(abs(found.ahead[i]), abs(found.behind[i])).data));
      terms = std::max<double>(terms, found.ahead[i].size());
    }
    if (!(steepest < steepestSlope))
      return true;
    bound *= steepest;
  }
  return !(bound * terms < (hasFloat16 ? 0x1p15 : 0x1p127));
}

} // namespace sdfuse::test
