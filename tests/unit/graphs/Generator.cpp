// Grows a graph one op at a time. A case of the op's row is the pattern: one of its inputs becomes
// a value of the graph, whose shape decides the extents of the others. sdfuse's own checks, and the
// draft's, reject what does not fit.

#include "Generator.h"
#include "Draft.h"
#include "Rounding.h"
#include "Variations.h"

#include "sdfuse/Exec.h"

#include <algorithm>

namespace sdfuse::test {
namespace {

/// Either side of the vector widths, and of a warp.
const Shape smallExtents = {1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65};
/// Two of the first, or one of the second beside small ones, make several tiles.
const Shape largeExtents = {70, 96, 127, 128, 130, 200, 257},
            longExtents = {1025, 2048, 4099, 9001};

constexpr int64_t mostAxes = 6;

/// These give a graph the structure that fusion works on, so they are drawn more often.
const Names commonOps = {"add",         "multiply",   "subtract",    "multiply", "reduce_sum",
                         "reduce_sum",  "reduce_max", "reduce_mean", "matmul",   "matmul",
                         "permute",     "permute",    "reshape",     "softmax",  "concat",
                         "expand_dims", "slice",      "cast",        "tanh",     "gather"};
/// These take any values, as they must after a gradient, which the draft does not know.
const Names opsAfterGradients = {"add",          "multiply",         "reduce_sum", "reduce_sqnorm",
                                 "permute",      "matmul",           "apply_sgd",  "ClipByValue",
                                 "adam_updater", "nesterovs_updater"};

/// What the extents of a case stand for in one call. One may stand for several axes, or for none.
using Bindings = std::map<std::array<int64_t, 3>, Shape>;

std::array<int64_t, 3> keyOf(Dim dim) { return {dim.fixed, dim.perM, dim.perN}; }
bool isUnit(Dim dim) { return !dim.varies() && dim.fixed == 1; }

/// Aligns the last axes. The first of `dims` takes all the axes that are left.
Bindings bindingsFor(const Dims &dims, Shape shape) {
  Bindings bindings;
  for (size_t i = dims.size(); i-- > 0;) {
    auto first = i == 0 || shape.empty() ? shape.begin() : shape.end() - 1;
    bindings[keyOf(dims[i])] = {first, shape.end()};
    shape.erase(first, shape.end());
  }
  return bindings;
}

bool broadcastsTo(const Shape &shape, const Shape &target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](int64_t extent, int64_t wanted) { return extent == wanted || extent == 1; });
}

/// Unless their iArgs say it, a convolution takes its kernel from a static shape, and `squeeze` the
/// rank against which later ops are checked.
std::optional<Name> operandWithStaticShape(const Step &step) {
  const Axes &iargs = step.arguments.iargs;
  if (step.op.starts_with("conv") &&
      (iargs.size() < 3 || std::min({iargs[0], iargs[1], iargs[2]}) <= 0))
    return step.operands[1];
  if (step.op == "squeeze" && iargs.empty() && step.operands.size() == 1)
    return step.operands[0];
  return {};
}

class Generator {
public:
  explicit Generator(uint64_t seed) : random(seed) {
    bool isLarge = random.chance(0.04), isLong = random.chance(0.4);
    for (int i = 0; i < 3; ++i)
      extents.push_back(random.among(smallExtents));
    if (isLarge)
      extents = {random.among(isLong ? longExtents : largeExtents),
                 isLong ? random.between(2, 17) : random.among(largeExtents), extents[0]};
    else if (random.chance(0.03))
      extents[0] = 0;
    limits.elements = isLarge ? 70000 : 4500;
    limits.work = isLarge ? 3e6 : 1.5e5;
    using enum DType;
    dtype = random.chance(0.8)
                ? random.among({Float32, Float32, Float32, Float64})
                : random.among({Float16, BFloat16, Float16, BFloat16, Int32, Int32, Int64, UInt8});
    hasSpecials = random.chance(0.2);
  }

  Recipe run() {
    static const Names catalogue = opNames();
    for (int64_t left = random.between(2, 7); left > 0 || pool.empty(); --left) {
      const std::string &op = random.among(random.chance(0.5) ? commonOps : catalogue);
      Names results = grow(op);
      if (op == rowOf(op).op)
        pool.insert(pool.end(), results.begin(), results.end());
      else
        returnGradients(results);
    }
    if (random.chance(0.5))
      differentiate();
    chooseResults();
    Recipe recipe = draft.recipe.pruned();
    recipe.fuse = !random.chance(0.03);
    if (random.chance(0.4))
      makeDynamic(recipe);
    return recipe;
  }

private:
  const Shape &shapeOf(const Name &name) const { return draft[name].array.shape; }

  /// A new step on one value, or that value if the step is refused.
  Name through(const std::string &op, const Name &x, const Arguments &arguments = {}) {
    Names results = draft.tryAdd({op, {x}, arguments}, limits);
    return results.empty() ? x : results[0];
  }

  Name asType(const Name &x, DType wanted) {
    if (draft[x].dtype == wanted)
      return x;
    return wanted == DType::Bool ? through("greaterthan_scalar", x, {.targs = {0}})
                                 : through("cast", x, {.dargs = {wanted}});
  }

  /// Scales and shifts a float into the range of an input, for an op with a narrow domain.
  Name intoRange(const Name &x, const Input &input) {
    double radius = largest(abs(draft[x].array).data);
    if (!isFloat(draft[x].dtype) || radius <= 0 || !std::isfinite(radius))
      return x;
    auto scalar = [](double value) { return Arguments{.targs = {static_cast<float>(value)}}; };
    Name scaled = through("mul_scalar", x, scalar((input.high - input.low) / 2 / radius));
    return through("add_scalar", scaled, scalar((input.high + input.low) / 2));
  }

  /// Mostly one of the last.
  const Name &recent() {
    size_t age = 0;
    while (age + 1 < pool.size() && random.chance(0.3))
      ++age;
    return pool[pool.size() - 1 - age];
  }

  Shape resolve(const Dims &dims, Bindings &bindings) {
    Shape shape;
    for (Dim dim : dims) {
      if (!bindings.contains(keyOf(dim))) {
        // The first extents of a graph are all different, so that a large graph starts large.
        int64_t extent = pool.empty() && random.chance(0.8)
                             ? extents[bindings.size() % extents.size()]
                             : random.among(extents);
        bindings[keyOf(dim)] = {dim.varies()         ? dim.at({extent, extent})
                                : random.chance(0.5) ? dim.fixed
                                                     : extent};
        if (dim.varies() && random.chance(0.1))
          bindings[keyOf(dim)].push_back(random.among(extents));
      }
      const Shape &bound = isUnit(dim) ? Shape{1} : bindings[keyOf(dim)];
      shape.insert(shape.end(), bound.begin(), bound.end());
    }
    return shape;
  }

  Name newSource(const Input &input, DType type, const Shape &shape) {
    using enum Source::Kind;
    Source source{.kind = random.chance(0.8) ? Placeholder : random.among({Variable, Constant}),
                  .dtype = type,
                  .shape = shape,
                  .low = input.low,
                  .high = input.high,
                  .isWhole = input.kind == Input::Kind::Whole || !isFloat(type),
                  .seed = random.bits() % 1000};
    if (source.kind == Variable && !isFloat(type))
      source.kind = Constant;
    if (input.kind == Input::Kind::Real && (!isFloat(type) || random.chance(0.05))) {
      double scale = isFloat(type) ? 1 : 4;
      source.isWhole = true;
      source.low = std::ceil(source.low * scale);
      source.high = std::max(source.low, std::floor(source.high * scale));
    }
    // The simplifier has rules for constants that are all 0, 1, 2 or -1.
    if (source.kind == Constant && !input.within && random.chance(0.4))
      source.low = source.high = random.between(-1, 2);
    if (hasSpecials && isFloat(type))
      while (random.chance(0.4))
        source.planted[random.between(0, std::max<int64_t>(elementCount(shape) - 1, 0))] =
            random.among({std::nan(""), HUGE_VAL, -HUGE_VAL, -0.0});
    sources.push_back(draft.add(source));
    return sources.back();
  }

  /// A value that the graph has, or a new one. Nothing if it would be too large.
  std::optional<Name> operandFor(Input input, DType type, Bindings &bindings, bool mayBroadcast) {
    Shape shape = resolve(input.dims, bindings);
    double size = 1;
    for (int64_t extent : shape)
      size *= std::max<double>(extent, 1);
    if (size > limits.elements || std::ssize(shape) > mostAxes)
      return {};
    Names fitting;
    for (const Names &names : {pool, sources})
      std::ranges::copy_if(names, std::back_inserter(fitting), [&](const Name &name) {
        return draft[name].dtype == type &&
               (mayBroadcast ? broadcastsTo(shapeOf(name), shape) : shapeOf(name) == shape);
      });
    if (!fitting.empty() && random.chance(0.55))
      return random.among(fitting);
    if (mayBroadcast) {
      for (int64_t &extent : shape)
        extent = random.chance(0.4) ? 1 : extent;
      shape.erase(shape.begin(), shape.begin() + random.between(0, std::ssize(shape) / 2));
    }
    if (input.within)
      input.high = static_cast<double>(elementCount(resolve({*input.within}, bindings)) - 1);
    // Operands that are computed make prologues.
    if (shape.size() > 1 && random.chance(0.08))
      return through("transpose", newSource(input, type, {shape.rbegin(), shape.rend()}));
    Name source = newSource(input, type, shape);
    return random.chance(0.08) ? through(input.low < 0 ? "neg" : "abs", source) : source;
  }

  /// Calls `op` as in one of its row's cases, with `anchor`, if any, among the operands.
  Names tryCase(const std::string &op, std::optional<Name> anchor, bool isAfterGradient) {
    const Row &row = rowOf(op);
    Case call = random.among(row.cases);
    size_t place = isAfterGradient || random.chance(0.6) ? 0 : random.bits() % 3;
    if (place >= call.inputs.size() || call.inputs[place].within ||
        call.inputs[place].kind == Input::Kind::Absent ||
        call.inputs[place].kind == Input::Kind::Constant)
      anchor.reset();
    DType type = anchor && !call.inputs[place].dtype ? draft[*anchor].dtype : dtype;
    if (!isTaken(op == row.op ? row.takes : Takes::Floats, type))
      type = isFloat(dtype) ? dtype : DType::Float32;

    Step step{op, Names(call.inputs.size(), noOperand)};
    Bindings bindings;
    if (anchor) {
      const Input &input = call.inputs[place];
      bindings = bindingsFor(input.dims, shapeOf(*anchor));
      Name operand = asType(*anchor, input.dtype.value_or(type));
      bool isNarrow = input.low > -2 && input.kind == Input::Kind::Real && !isAfterGradient;
      step.operands[place] = isNarrow && random.chance(0.4) ? intoRange(operand, input) : operand;
    }
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const Input &input = call.inputs[i];
      if (input.kind == Input::Kind::Constant) {
        Shape shape;
        for (Dim dim : input.dims)
          shape.push_back(dim.fixed);
        step.operands[i] = draft.add({.kind = Source::Kind::Constant,
                                      .dtype = *input.dtype,
                                      .shape = shape,
                                      .listed = input.constant});
      } else if (input.kind != Input::Kind::Absent && step.operands[i] == noOperand) {
        bool mayBroadcast = (anchor || i > 0) && random.chance(0.3);
        std::optional<Name> operand =
            operandFor(input, input.dtype.value_or(type), bindings, mayBroadcast);
        if (!operand)
          return {};
        step.operands[i] = *operand;
      }
      if (i == 0) {
        varyArguments(op, call, shapeOf(step.operands[0]), random);
        step.operands.resize(call.inputs.size());
      }
    }
    step.arguments = call.arguments;
    // The reference must see the numbers that the op does.
    for (double &targ : step.arguments.targs)
      targ = converted(targ, isFloat(type) ? DType::Float32 : type);
    Draft::Limits allowed = limits;
    allowed.mayLeaveDomain = random.chance(hasSpecials ? 0.3 : 0.02) || extents[0] == 0;
    if (op != row.op) {
      Names forward = draft.tryAdd({row.op, step.operands, step.arguments}, allowed);
      if (forward.empty() || std::ranges::count(step.operands, noOperand) > 0)
        return {};
      step.operands.push_back(newSource(real({}), draft[forward[0]].dtype, shapeOf(forward[0])));
    }
    return draft.tryAdd(step, allowed);
  }

  /// Adds `op`, on a value of the graph if one can be made to fit.
  Names grow(const std::string &op, const std::optional<Name> &gradient = {}) {
    constexpr int anchoredAttempts = 8, attempts = 16;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      std::optional<Name> anchor = gradient;
      if (!anchor && !pool.empty() && attempt < anchoredAttempts)
        anchor = recent();
      size_t numSources = sources.size();
      if (Names results = tryCase(op, anchor, gradient.has_value()); !results.empty())
        return results;
      sources.resize(numSources);
    }
    return {};
  }

  void returnGradients(const Names &gradients) {
    Names &results = draft.recipe.results;
    for (const Name &gradient : gradients) {
      results.push_back(gradient);
      if (random.chance(0.15))
        std::ranges::copy(grow(random.among(opsAfterGradients), gradient),
                          std::back_inserter(results));
    }
  }

  void differentiate() {
    Name objective = recent();
    DType type = draft[objective].dtype;
    if (!isFloat(type))
      return;
    Names wrt;
    std::set<Name> ancestors = draft.recipe.ancestorsOf({objective});
    for (const Source &source : draft.recipe.sources)
      if (ancestors.contains(source.name) && isFloat(source.dtype) &&
          source.kind != Source::Kind::Constant && (wrt.empty() || random.chance(0.6)))
        wrt.push_back(source.name);
    if (const Name &inner = random.among(pool); isFloat(draft[inner].dtype) && random.chance(0.2))
      wrt.push_back(inner);
    if (wrt.empty())
      return;
    // Without weights the incoming gradient is a constant, which takes other paths.
    if (random.chance(0.7)) {
      Name weights = newSource(real({}), type, shapeOf(objective));
      if (Names weighted = draft.tryAdd({"multiply", {objective, weights}}, limits);
          !weighted.empty())
        objective = weighted[0];
    }
    wrt.insert(wrt.begin(), objective);
    returnGradients(draft.tryAdd({gradOp, wrt}, limits));
  }

  /// The values that nothing returned needs, so that every op counts, and some of the others.
  void chooseResults() {
    Names &results = draft.recipe.results;
    for (size_t i = pool.size(); i-- > 0;) {
      bool isNeeded = draft.recipe.ancestorsOf(results).contains(pool[i]);
      bool isLast = i + 1 == pool.size();
      if (results.empty() || random.chance(!isNeeded ? 0.9 : isLast ? 0.6 : 0.15))
        results.insert(results.begin(), pool[i]);
      if (results.size() > 8)
        break;
    }
    if (random.chance(0.03))
      results.push_back(random.among(sources.empty() || random.chance(0.5) ? pool : sources));
  }

  /// Equal extents are mostly dynamic together. A dynamic 1 costs a second compile, so it is rare.
  void makeDynamic(Recipe &recipe) {
    Names neededStatic;
    for (const Step &step : recipe.steps)
      if (std::optional<Name> operand = operandWithStaticShape(step))
        neededStatic.push_back(*operand);
    std::set<Name> fixed = recipe.ancestorsOf(neededStatic);
    std::map<int64_t, bool> isDynamic;
    for (Source &source : recipe.sources) {
      if (fixed.contains(source.name))
        continue;
      for (int64_t axis = 0; axis < std::ssize(source.shape); ++axis) {
        int64_t extent = source.shape[axis];
        isDynamic.emplace(extent, random.chance(extent == 1 ? 0.15 : 0.6));
        if (source.kind == Source::Kind::Placeholder && isDynamic[extent] && random.chance(0.93))
          source.dynamicAxes.insert(axis);
      }
    }
  }

  Random random;
  /// Few, so that the shapes of values often agree.
  Shape extents;
  Draft::Limits limits;
  DType dtype;
  bool hasSpecials;
  Draft draft;
  /// What later steps may read: the results of the ops that were drawn, and their sources.
  Names pool, sources;
};

} // namespace

Recipe drawRecipe(uint64_t seed) { return Generator(seed).run(); }

} // namespace sdfuse::test
