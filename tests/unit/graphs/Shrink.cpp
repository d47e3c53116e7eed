#include "Shrink.h"
#include "Draft.h"

#include <algorithm>
#include <utility>

namespace sdfuse::test {
namespace {

using Recipes = std::vector<Recipe>;

/// Each proposes simpler recipes, the boldest first. They need not be valid.
using Simplification = void (*)(const Recipe &recipe, Recipes &simpler);

void dropResults(const Recipe &recipe, Recipes &simpler) {
  if (recipe.results.size() < 2)
    return;
  for (const Name &result : recipe.results)
    simpler.emplace_back(recipe).results = {result};
  for (size_t i = 0; recipe.results.size() > 2 && i < recipe.results.size(); ++i) {
    Names &results = simpler.emplace_back(recipe).results;
    results.erase(results.begin() + i);
  }
}

/// Has the users of a step's result read one of its operands.
void bypassSteps(const Recipe &recipe, Recipes &simpler) {
  for (const Step &step : recipe.steps) {
    for (const Name &result : step.results) {
      for (const Name &operand : std::set(step.operands.begin(), step.operands.end())) {
        if (operand == noOperand)
          continue;
        Recipe &bypassed = simpler.emplace_back(recipe);
        std::ranges::replace(bypassed.results, result, operand);
        for (Step &user : bypassed.steps)
          std::ranges::replace(user.operands, result, operand);
      }
    }
  }
}

/// A placeholder with the range of `value`, and one of each special value that it has.
Source sourceLike(const Name &name, const Typed &value) {
  Source source{.name = name, .dtype = value.dtype, .shape = value.array.shape};
  double low = HUGE_VAL, high = -HUGE_VAL;
  std::set<std::string> specials;
  source.isWhole = true;
  for (int64_t at = 0; at < value.array.size(); ++at) {
    if (double element = value.array.data[at]; std::isfinite(element)) {
      low = std::min(low, element);
      high = std::max(high, element);
      source.isWhole &= element == std::floor(element);
    } else if (specials.insert(std::to_string(element)).second) {
      source.planted[at] = element;
    }
  }
  if (low <= high) {
    source.low = std::floor(low * 16) / 16;
    source.high = std::ceil(high * 16) / 16;
  }
  return source;
}

void replaceStepsBySources(const Recipe &recipe, Recipes &simpler) {
  std::optional<Draft> draft = Draft::of(recipe);
  for (size_t i = recipe.steps.size(); draft && i-- > 0;) {
    Recipe &cut = simpler.emplace_back(recipe);
    for (const Name &name : recipe.steps[i].results)
      cut.sources.push_back(sourceLike(name, (*draft)[name]));
    cut.steps.erase(cut.steps.begin() + i);
  }
}

void dropGradients(const Recipe &recipe, Recipes &simpler) {
  for (size_t i = 0; i < recipe.steps.size(); ++i) {
    const Step &step = recipe.steps[i];
    for (size_t at = 0; step.op == gradOp && at < step.results.size(); ++at) {
      if (recipe.ancestorsOf(recipe.results).contains(step.results[at]))
        continue;
      Step &fewer = simpler.emplace_back(recipe).steps[i];
      fewer.results.erase(fewer.results.begin() + at);
      fewer.operands.erase(fewer.operands.begin() + at + 1);
    }
  }
}

/// Changes an extent wherever a source has it, and with it the bound of indices into it.
Recipe withExtent(Recipe recipe, int64_t from, int64_t to) {
  for (Source &source : recipe.sources) {
    if (source.listed)
      continue;
    std::ranges::replace(source.shape, from, to);
    if (!isFloat(source.dtype) && source.low == 0 && source.high == static_cast<double>(from - 1))
      source.high = static_cast<double>(to - 1);
  }
  return recipe;
}

void shrinkExtents(const Recipe &recipe, Recipes &simpler) {
  std::set<int64_t, std::greater<>> extents;
  for (const Source &source : recipe.sources)
    if (!source.listed)
      extents.insert(source.shape.begin(), source.shape.end());
  for (int64_t extent : extents)
    for (int64_t smaller :
         std::set<int64_t>{1, 2, 3, extent / 2, extent / 2 + 1, extent * 3 / 4, extent - 1})
      if (smaller > 0 && smaller < extent && (extent < 70 || smaller != extent - 1))
        simpler.push_back(withExtent(recipe, extent, smaller));
}

/// For an axis that merely has the extent of another.
void shrinkAxes(const Recipe &recipe, Recipes &simpler) {
  for (size_t i = 0; i < recipe.sources.size(); ++i) {
    const Source &source = recipe.sources[i];
    for (size_t axis = 0; !source.listed && axis < source.shape.size(); ++axis)
      if (source.shape[axis] > 1)
        simpler.emplace_back(recipe).sources[i].shape[axis] = 1;
  }
}

void plainSources(const Recipe &recipe, Recipes &simpler) {
  if (!recipe.fuse)
    simpler.emplace_back(recipe).fuse = true;
  for (size_t i = 0; i < recipe.sources.size(); ++i) {
    const Source &source = recipe.sources[i];
    auto changed = [&]() -> Source & { return simpler.emplace_back(recipe).sources[i]; };
    for (int64_t axis : source.dynamicAxes)
      changed().dynamicAxes.erase(axis);
    for (auto [position, value] : source.planted)
      changed().planted.erase(position);
    if (source.kind != Source::Kind::Placeholder && !source.listed)
      changed().kind = Source::Kind::Placeholder;
  }
}

} // namespace

Recipe shrink(Recipe recipe, const std::function<bool(const Recipe &)> &fails) {
  // A proposal that leaves the text as it was, or that has been tried, is no progress.
  std::set<std::string> tried = {toString(recipe)};
  auto improve = [&](Simplification propose) {
    Recipes simpler;
    propose(recipe, simpler);
    for (Recipe &candidate : simpler) {
      candidate = candidate.pruned();
      bool isSmaller = propose != bypassSteps || candidate.steps.size() < recipe.steps.size();
      if (isSmaller && tried.insert(toString(candidate)).second && Draft::of(candidate) &&
          fails(candidate)) {
        recipe = std::move(candidate);
        return true;
      }
    }
    return false;
  };
  for (bool changed = true; std::exchange(changed, false);)
    for (Simplification propose : {dropResults, dropGradients, shrinkExtents, replaceStepsBySources,
                                   bypassSteps, shrinkAxes, plainSources})
      while (improve(propose))
        changed = true;
  return recipe;
}

} // namespace sdfuse::test
