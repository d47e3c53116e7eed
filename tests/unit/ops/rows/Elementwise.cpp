// Arithmetic, math, logic, activations and dropout.

#include "../Row.h"

#include <cmath>
#include <numbers>

namespace sdfuse::test {

using enum Takes;
using Unary = std::function<double(double)>;
using Binary = std::function<double(double, double)>;

static Row unary(const std::string &op, Takes takes, const Unary &f, Input x = real({m, n})) {
  Row row{op, takes, [=](const Call &c) { return each(c[0], f); }, {{{x}}}};
  row.refusals = {{{{x, x}}, "takes 1 inputs (x) but got 2"}};
  if (takes != Anything)
    row.refusals.push_back(
        {{{x.as(DType::Bool)}},
         takes == Floats ? "x is bool, expected a float" : "x is bool, expected a number"});
  return row;
}

/// An op of one input and one tArg.
static Row tuned(const std::string &op, Takes takes, double fallback, double other,
                 const Binary &f) {
  Input x = real({m, n}, -8, 8);
  return {op,
          takes,
          [=](const Call &c) { return each(c[0], c.targ(0, fallback), f); },
          {{{x}}, {{x}, {.targs = {other}}}},
          {{{{x}, {.targs = {1, 2}}}, "takes 1 targs but got 2"}}};
}

using Draw = std::function<Input(Dims)>;

static Input anyReal(Dims dims) { return real(std::move(dims)); }
static Input withTies(Dims dims) { return whole(std::move(dims)); }

static Row binary(const std::string &op, Takes takes, const Binary &f, const Draw &x = anyReal,
                  const Draw &y = anyReal) {
  return {op,
          takes,
          [=](const Call &c) { return each(c[0], c[1], f); },
          {{{x({m, n}), y({m, n})}}, {{x({m, 1}), y({n})}}},
          {{{{x({m, n}), y({m})}},
            "x has shape [3, 5] and y has shape [3], which do not broadcast together"},
           {{{x({n}), y({n}).as(DType::Float64)}}, "y is float64 but x is float32"}}};
}

static Row withScalar(const std::string &op, Takes takes, const Binary &f, const Draw &x = anyReal,
                      const Draw &value = positive) {
  return {op,
          takes,
          [=](const Call &c) { return each(c[0], c.scalarAt(1, 0), f); },
          {{{x({m, n})}, {.targs = {takes == Anything ? 1.0 : 3.0}}}, {{x({n}), value({})}}},
          {{{{x({n})}}, "needs value, as an input or in targs"},
           {{{x({n}), x({n})}}, "value has shape [5], expected a scalar"}}};
}

static double flooredRemainder(double x, double y) {
  double rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static void addArithmetic(Table &table) {
  auto reversed = [](const Binary &f) { return [=](double x, double y) { return f(y, x); }; };
  auto power = [](double x, double y) { return std::pow(x, y); };
  Row add = binary("add", Numbers, std::plus());
  add.cases.push_back({{real({}), real({})}});
  add.cases.push_back({{real({2, 1, m, 1, n}), real({3, m, 2, 1})}});
  table.push_back(add);
  table.push_back(binary("subtract", Numbers, std::minus()));
  table.push_back(binary("multiply", Numbers, std::multiplies()));
  table.push_back(binary("divide", Numbers, std::divides(), anyReal, positive));
  table.push_back(binary("reversesubtract", Numbers, reversed(std::minus())));
  table.push_back(binary("reversedivide", Numbers, reversed(std::divides()), positive));
  table.push_back(binary("maximum", Numbers, larger));
  table.push_back(binary("minimum", Numbers, smaller));
  table.push_back(binary("Pow", Floats, power, positive));
  table.push_back(
      binary("squaredsubtract", Numbers, [](double x, double y) { return (x - y) * (x - y); }));
  table.push_back(binary("tf_atan2", Floats, [](double x, double y) { return std::atan2(x, y); }));
  for (Row row : {binary("floordiv", Numbers, [](double x, double y) { return std::floor(x / y); }),
                  binary("floormod", Numbers, flooredRemainder)}) {
    row.cases = {{{real({m, n}), positive({m, n})}}, {{real({m, 1}), real({n}, -2, -0.5)}}};
    table.push_back(row);
  }
  Row mod = binary("mod", Numbers, {});
  mod.reference = [](const Call &c) {
    auto truncated = [](double x, double y) { return std::fmod(x, y); };
    return each(c[0], c[1], isFloat(c.dtype) ? flooredRemainder : truncated);
  };
  mod.cases = {{{real({m, n}), positive({m, n})}}, {{real({m, 1}), real({n}, -2, -0.5)}}};
  table.push_back(mod);
  table.push_back(binary("assign", Anything, [](double, double y) { return y; }));

  table.push_back(withScalar("add_scalar", Numbers, std::plus()));
  table.push_back(withScalar("sub_scalar", Numbers, std::minus()));
  table.push_back(withScalar("mul_scalar", Numbers, std::multiplies()));
  table.push_back(withScalar("div_scalar", Numbers, std::divides()));
  table.push_back(withScalar("rsub_scalar", Numbers, reversed(std::minus())));
  table.push_back(withScalar("rdiv_scalar", Numbers, reversed(std::divides()), positive));
  auto wide = [](Dims dims) { return real(std::move(dims), -4, 6); };
  table.push_back(withScalar("max_scalar", Numbers, larger, wide));
  table.push_back(withScalar("scalar_min", Numbers, smaller, wide));
  table.push_back(withScalar("pow", Floats, power, positive));

  table.push_back(
      {"ClipByValue",
       Numbers,
       [](const Call &c) {
         return each(maximum(c[0], c.scalarAt(1, 0)), c.scalarAt(2, 1), smaller);
       },
       {{{wide({m, n})}, {.targs = {1, 3}}}, {{real({n}), real({}, -1, 0), real({}, 0, 1)}}},
       {{{{real({n})}, {.targs = {1}}}, "needs high, as an input or in targs"}}});

  Row cast{"cast", Anything, [](const Call &c) { return c[0]; }, {}, {}, fixedType(DType::Float64)};
  cast.cases = {{{real({m, n})}, {.iargs = {6}}}, {{whole({n})}, {.dargs = {DType::Float16}}}};
  for (DType from : allDTypes)
    for (DType to : {DType::Bool, DType::Int64, DType::Float32})
      cast.cases.push_back(
          {{whole({n}).as(isFloat(to) || !isFloat(from) ? from : DType::Int32)}, {.dargs = {to}}});
  cast.refusals = {
      {{{real({n})}}, "needs dtype in iargs"},
      {{{real({n})}, {.iargs = {50}}}, "dtype is ND4J's type 50, which is not supported"}};
  table.push_back(cast);
}

static void addMath(Table &table) {
  // Each name picks the float64 overload of the standard function.
  auto standard = [](double (*f)(double)) { return Unary(f); };
  auto same = [](double x) { return x; };
  Input aboveZero = real({m, n}, 0.1, 4);
  table.push_back(unary("identity", Anything, same));
  table.push_back(unary("stop_gradient", Anything, same, whole({m, n})));
  table.push_back(unary("neg", Numbers, std::negate()));
  table.push_back(unary("abs", Numbers, standard(std::fabs)));
  table.push_back(unary("sign", Numbers, [](double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }));
  table.push_back(unary("square", Numbers, [](double x) { return x * x; }));
  table.push_back(unary("cube", Numbers, [](double x) { return x * x * x; }));
  table.push_back(unary("Reciprocal", Floats, [](double x) { return 1 / x; }, positive({m, n})));
  table.push_back(unary("floor", Numbers, standard(std::floor)));
  table.push_back(unary("ceil", Numbers, standard(std::ceil)));
  table.push_back(unary("round", Numbers, standard(std::round)));
  table.push_back(unary("rint", Numbers, standard(std::rint)));
  table.push_back(unary("sqrt", Floats, standard(std::sqrt), aboveZero));
  table.push_back(unary("rsqrt", Floats, [](double x) { return 1 / std::sqrt(x); }, aboveZero));
  table.push_back(unary("exp", Floats, standard(std::exp)));
  table.push_back(unary("expm1", Floats, standard(std::expm1)));
  table.push_back(unary("log", Floats, standard(std::log), aboveZero));
  table.push_back(unary("log1p", Floats, standard(std::log1p), real({m, n}, -0.8, 3)));
  table.push_back(unary("sin", Floats, standard(std::sin), real({m, n}, -20, 20)));
  table.push_back(unary("cos", Floats, standard(std::cos), real({m, n}, -20, 20)));
  Input belowOne = real({m, n}, -0.9, 0.9);
  table.push_back(unary("tan", Floats, standard(std::tan), belowOne));
  table.push_back(unary("asin", Floats, standard(std::asin), belowOne));
  table.push_back(unary("acos", Floats, standard(std::acos), belowOne));
  table.push_back(unary("atan", Floats, standard(std::atan)));
  table.push_back(unary("sinh", Floats, standard(std::sinh)));
  table.push_back(unary("cosh", Floats, standard(std::cosh)));
  table.push_back(unary("asinh", Floats, standard(std::asinh)));
  table.push_back(unary("acosh", Floats, standard(std::acosh), real({m, n}, 1.2, 4)));
  table.push_back(unary("atanh", Floats, standard(std::atanh), belowOne));
  table.push_back(unary("tanh", Floats, standard(std::tanh)));
  table.push_back(unary("erf", Floats, standard(std::erf)));
}

static Nd selected(const Nd &condition, const Nd &x, const Nd &y) {
  return generate(broadcastShape(broadcastShape(condition.shape, x.shape), y.shape),
                  [&](const Index &i) { return condition[i] != 0 ? x[i] : y[i]; });
}

static void addLogic(Table &table) {
  auto addTest = [&](Row row) {
    row.resultType = fixedType(DType::Bool);
    table.push_back(row);
  };
  auto addComparison = [&](const std::string &op, const std::string &scalarOp, const Binary &f) {
    addTest(binary(op, Anything, f, withTies, withTies));
    addTest(withScalar(scalarOp, Anything, f, withTies, withTies));
  };
  addComparison("equals", "equals_scalar", std::equal_to());
  addComparison("not_equals", "notequals_scalar", std::not_equal_to());
  addComparison("greater", "greaterthan_scalar", std::greater());
  addComparison("greater_equal", "greaterthanorequal_scalar", std::greater_equal());
  addComparison("less", "lessthan_scalar", std::less());
  addComparison("less_equal", "lessthanorequal_scalar", std::less_equal());
  auto addConnective = [&](const std::string &op, const std::function<bool(bool, bool)> &f) {
    addTest(binary(
        op, Anything, [=](double x, double y) { return f(x != 0, y != 0); }, withTies, withTies));
  };
  addConnective("and", std::logical_and());
  addConnective("or", std::logical_or());
  addConnective("xor", std::not_equal_to());

  auto mask = [](Dims dims) { return whole(std::move(dims), 0, 1).as(DType::Bool); };
  table.push_back(
      {"select",
       Anything,
       [](const Call &c) { return selected(c[0], c[1], c[2]); },
       {{{mask({m, n}), real({m, n}), real({m, n})}}, {{mask({m, 1}), real({n}), real({})}}},
       {{{{real({n}), real({n}), real({n})}}, "condition is float32, expected bool"},
        {{{mask({m}), real({}), real({n})}},
         "condition has shape [3] and y has shape [5], which do not broadcast together"}}});
  table.push_back(
      {"Where",
       Anything,
       [](const Call &c) {
         bool picksRows = c[0].rank() == 1 && c[1].rank() > 1;
         return selected(picksRows ? along(c[0], 0, c[1]) : c[0], c[1], c[2]);
       },
       {{{mask({m}), real({m, n}), real({m, n})}}, {{mask({m, n}), real({m, n}), real({m, n})}}},
       {{{{mask({n})}}, "takes 3 inputs (condition, x, y) but got 1"}}});
  table.push_back({"bool_not",
                   Anything,
                   [](const Call &c) { return each(c[0], std::logical_not()); },
                   {{{whole({m, n})}}},
                   {},
                   fixedType(DType::Bool)});
  table.push_back({"isnan",
                   Numbers,
                   [](const Call &c) { return each(c[0], [](double x) { return std::isnan(x); }); },
                   {{{real({m, n})}}},
                   {},
                   fixedType(DType::Bool)});
  table.push_back({"identity_n",
                   Anything,
                   [](const Call &c) { return Nds{c[0], c[1]}; },
                   {{{real({m, n}), real({n})}}}});
}

static double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
static double elu(double x, double alpha) { return x < 0 ? alpha * (std::exp(x) - 1) : x; }
static double leak(double x, double alpha) { return x < 0 ? alpha * x : x; }

static double geluByTanh(double x, double cubed) {
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + cubed))) / 2;
}

static Nds prelu(const Call &c) {
  Shape shape = c[0].shape;
  shape[0] = 1;
  for (int64_t axis : c.arguments.iargs)
    shape[c[0].axis(axis)] = 1;
  return each(c[0], c[1].reshaped(shape), leak);
}

static void addActivations(Table &table) {
  auto add = [&](const std::string &op, const Unary &f) {
    table.push_back(unary(op, Floats, f, real({m, n}, -4, 4)));
  };
  table.push_back(tuned("relu", Numbers, 0, 0.5, larger));
  table.push_back(
      tuned("relu6", Numbers, 0, -1, [](double x, double s) { return smaller(larger(x, s), 6); }));
  table.push_back(tuned("step", Numbers, 0, 2.5, std::greater()));
  table.push_back(tuned("leakyrelu", Floats, 0.01, 0.3, leak));
  table.push_back(tuned("elu", Floats, 1, 0.7, elu));
  table.push_back({"prelu",
                   Floats,
                   prelu,
                   {{{real({m, n}), real({n})}},
                    {{real({m, 2, 3, n}), real({2, 1, 1})}, {{2, 3}}},
                    {{real({m, 4, n}), real({n})}, {{1}}}},
                   {{{{real({m, n}), real({m})}}, "alpha has shape [3], expected [5]"}}});
  add("selu", [](double x) { return 1.0507009873554805 * elu(x, 1.6732632423543772); });
  add("sigmoid", sigmoid);
  add("logsigmoid", [](double x) { return -softplus(-x); });
  add("softplus", [](double x) { return softplus(x); });
  add("softsign", [](double x) { return x / (1 + std::abs(x)); });
  add("swish", [](double x) { return x * sigmoid(x); });
  add("hardtanh", [](double x) { return smaller(larger(x, -1), 1); });
  add("hard_sigmoid", [](double x) { return smaller(larger(0.2 * x + 0.5, 0), 1); });
  add("gelu", [](double x) { return x * sigmoid(1.702 * x); });
  add("precise_gelu", [](double x) { return geluByTanh(x, std::pow(0.044715 * x, 3)); });
  add("gelu_tanh", [](double x) { return geluByTanh(x, 0.044715 * std::pow(x, 3)); });
  add("gelu_erf", [](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; });
}

/// The generator, restated: a seed must give the same masks in every release.
static bool isKept(uint64_t seed, uint64_t step, uint32_t position, double probability) {
  auto splitMix = [](uint64_t z) {
    z += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  };
  auto murmur = [](uint32_t h) {
    h = (h ^ h >> 16) * 0x85ebca6b;
    h = (h ^ h >> 13) * 0xc2b2ae35;
    return h ^ h >> 16;
  };
  uint64_t key = splitMix(splitMix(seed) + step);
  uint32_t bits = murmur(murmur(position ^ (key & 0x7fffffff)) ^ (key >> 31 & 0x7fffffff));
  return (bits >> 2) < std::round(probability * 0x1p30);
}

static Row dropout(const std::string &op, bool isInverted) {
  auto reference = [=](const Call &c) {
    auto step = static_cast<uint64_t>(c.has(1) ? c[1].data[0] : 0);
    return generate(c[0].shape, [&](const Index &i) {
      bool kept = isKept(c.iarg(0), step, c[0].offsetOf(i), c.targ(0));
      return kept ? c[0][i] / (isInverted ? c.targ(0) : 1) : 0;
    });
  };
  Input step = whole({}, 0, 1000).as(DType::Int64);
  return {op,
          Floats,
          reference,
          {{{real({m, n}), step}, {{0x123456789abcdef1}, {0.7}}},
           {{real({2, m, n}), step}, {{-1}, {0.25}}},
           {{real({n}), step}, {{1}, {0}}},
           {{real({n}), step}, {{1}, {1}}}},
          {{{{real({n})}, {.targs = {1.5}}}, "keep_probability is 1.50, expected 0 to 1"},
           {{{real({n}), real({})}, {.targs = {0.5}}}, "step is float32, expected an integer"}}};
}

void addElementwiseRows(Table &table) {
  addArithmetic(table);
  addMath(table);
  addLogic(table);
  addActivations(table);
  table.push_back(dropout("dropout", false));
  table.push_back(dropout("dropout_inverted", true));
}

} // namespace sdfuse::test
