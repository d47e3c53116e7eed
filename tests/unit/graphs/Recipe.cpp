#include "Recipe.h"
#include "Random.h"
#include "Rounding.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace sdfuse::test {

Nd Source::elements() const {
  if (listed)
    return {shape, *listed};
  Nd array = generate(shape, [&](const Index &index) {
    uint64_t position = 0;
    for (int64_t entry : index)
      position = position * 1000003 + entry;
    Random random(seed, position);
    return isWhole ? std::floor(random.uniform(low, high + 1)) : random.uniform(low, high);
  });
  if (array.size() > 0)
    for (auto [position, value] : planted)
      array.data[position % array.size()] = value;
  for (double &element : array.data)
    element = converted(element, dtype);
  return array;
}

const Row &rowOf(const std::string &op) {
  static const std::map<std::string, const Row *> rows = [] {
    std::map<std::string, const Row *> byName;
    for (const Row &row : opTable()) {
      byName[row.op] = &row;
      if (!row.backwardOp.empty())
        byName[row.backwardOp] = &row;
    }
    return byName;
  }();
  auto found = rows.find(op);
  if (found == rows.end())
    throw std::invalid_argument("the op table has no row for '" + op + "'");
  return *found->second;
}

bool Step::isGradient() const { return op == gradOp || op != rowOf(op).op; }

static bool holdsAny(const std::set<Name> &set, const Names &names) {
  return std::ranges::any_of(names, [&](const Name &name) { return set.contains(name); });
}

std::set<Name> Recipe::ancestorsOf(const Names &names) const {
  std::set<Name> needed(names.begin(), names.end());
  for (const Step &step : std::views::reverse(steps))
    if (holdsAny(needed, step.results))
      needed.insert(step.operands.begin(), step.operands.end());
  needed.erase(noOperand);
  return needed;
}

Recipe Recipe::pruned() const {
  std::set<Name> needed = ancestorsOf(results);
  Recipe rest = *this;
  std::erase_if(rest.sources, [&](const Source &source) { return !needed.contains(source.name); });
  std::erase_if(rest.steps, [&](const Step &step) { return !holdsAny(needed, step.results); });
  return rest;
}

BuiltGraph::BuiltGraph(const Recipe &recipe) {
  for (const Source &source : recipe.sources)
    add(source);
  for (const Step &step : recipe.steps)
    bind(step.results, apply(step));
}

void BuiltGraph::add(const Source &source) {
  const Name &name = source.name;
  Array contents = Array::fromDoubles(source.dtype, source.shape, source.elements().data);
  if (source.kind != Source::Kind::Placeholder) {
    values[name] = source.kind == Source::Kind::Variable ? graph.var(name, contents)
                                                         : graph.constant(name, contents);
    return;
  }
  Shape declared = source.shape;
  for (int64_t axis : source.dynamicAxes)
    declared[axis] = dynamic;
  values[name] = graph.placeholder(name, source.dtype, declared);
  feeds[name] = std::move(contents);
}

std::vector<Value> BuiltGraph::apply(const Step &step) const {
  std::vector<Value> operands;
  operands.reserve(step.operands.size());
  for (const Name &name : step.operands)
    operands.push_back(name == noOperand ? Value() : values.at(name));
  if (step.op == gradOp)
    return graph.grad(operands[0], std::vector(operands.begin() + 1, operands.end()));
  return graph.op(step.op, operands, step.arguments);
}

void BuiltGraph::bind(const Names &names, const std::vector<Value> &results) {
  if (names.size() != results.size())
    throw Error("expected " + std::to_string(names.size()) + " results but got " +
                std::to_string(results.size()));
  for (size_t i = 0; i < names.size(); ++i)
    values[names[i]] = results[i];
}

std::vector<Array> BuiltGraph::run(const Names &results, const CompileOptions &options) const {
  Operands outputs;
  for (const Name &name : results)
    outputs.emplace_back(values.at(name));
  Function function = graph.compile(outputs, {}, options);
  std::vector<ArrayView> inputs;
  for (const TensorInfo &input : function.inputs())
    inputs.push_back(feeds.at(input.name));
  return function.call(inputs);
}

} // namespace sdfuse::test
