#include "Trials.h"
#include "Expectations.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace sdfuse::test {

using Random = std::mt19937_64;
using testing::PrintToString;

/// Relative to `1 + |want|`, since the inputs are near 1 and sums of them cancel.
static double toleranceOf(DType dtype) {
  switch (dtype) {
  case DType::BFloat16:
    return 0x1p-8;
  case DType::Float16:
    return 0x1p-11;
  case DType::Float32:
    return 1e-5;
  case DType::Float64:
    return 1e-12;
  default:
    return 0;
  }
}

void expectMatches(const Array &got, const Nd &want) {
  ASSERT_EQ(got.shape(), want.shape);
  Doubles values = got.toDoubles();
  for (size_t i = 0; i < values.size(); ++i) {
    double expected = asStored(want.data[i], got.dtype());
    if (std::isnan(expected))
      ASSERT_TRUE(std::isnan(values[i])) << "element " << i << " is " << values[i];
    else if (std::isinf(expected))
      ASSERT_EQ(values[i], expected) << "element " << i;
    else
      ASSERT_NEAR(values[i], expected, toleranceOf(got.dtype()) * (1 + std::abs(expected)))
          << "element " << i;
  }
}

static Shape shapeAt(const Dims &dims, std::optional<Sizes> sizes) {
  Shape shape;
  for (Dim dim : dims)
    shape.push_back(sizes ? dim.at(*sizes) : dim.varies() ? dynamic : dim.fixed);
  return shape;
}

static Nd uniform(const Shape &shape, double low, double high, Random &random) {
  std::uniform_real_distribution distribution(low, high);
  return generate(shape, [&](const Index &) { return distribution(random); });
}

static Nd drawInput(const Input &input, DType dtype, Sizes sizes, Random &random) {
  Shape shape = shapeAt(input.dims, sizes);
  if (input.kind == Input::Kind::Constant)
    return {shape, input.constant};
  if (input.kind == Input::Kind::Real && isFloat(dtype))
    return uniform(shape, input.low, input.high, random);
  double scale = input.kind == Input::Kind::Real ? 4 : 1;
  double high = input.within ? input.within->at(sizes) - 1 : input.high * scale;
  return each(uniform(shape, input.low * scale, high + 1, random), [&](double value) {
    return dtype == DType::UInt8 ? std::abs(std::floor(value)) : std::floor(value);
  });
}

std::vector<Value> declareInputs(const Graph &graph, const Case &call, const Setup &setup,
                                 const std::string &prefix) {
  std::vector<Value> values;
  for (const Input &input : call.inputs) {
    std::string name = prefix + "input" + std::to_string(values.size());
    DType dtype = input.dtype.value_or(setup.dtype);
    Shape shape = shapeAt(input.dims, setup.sizes);
    if (input.kind == Input::Kind::Absent)
      values.emplace_back();
    else if (input.kind == Input::Kind::Constant)
      values.push_back(graph.constant(name, Array::fromDoubles(dtype, shape, input.constant)));
    else
      values.push_back(graph.placeholder(name, dtype, shape));
  }
  return values;
}

/// The sum of `values`' elements, each times an element of a new placeholder.
static Value weightedSum(const Graph &graph, const std::vector<Value> &values,
                         const std::string &name) {
  Value total;
  for (size_t i = 0; i < values.size(); ++i) {
    Value weights =
        graph.placeholder(name + std::to_string(i), values[i].dtype(), values[i].shape());
    Value term = graph.op("reduce_sum", {values[i] * weights})[0];
    total = total ? total + term : term;
  }
  return total;
}

void Trials::add(const Case &call, const Setup &setup) {
  Trial trial{call, setup, "case" + std::to_string(trials.size()) + "_"};
  std::vector<Value> inputs = declareInputs(graph, call, setup, trial.prefix);
  std::vector<Value> outputs = graph.op(row.op, inputs, call.arguments);
  trial.numOutputs = outputs.size();
  results.insert(results.end(), outputs.begin(), outputs.end());

  std::vector<Value> varied;
  bool isDifferentiated = setup.derivative != Derivative::None && isFloat(outputs[0].dtype());
  for (size_t i = 0; isDifferentiated && i < inputs.size(); ++i) {
    if (call.inputs[i].kind == Input::Kind::Real && isFloat(inputs[i].dtype())) {
      trial.varied.push_back(i);
      varied.push_back(inputs[i]);
    }
  }
  trials.push_back(trial);
  if (varied.empty())
    return;

  std::vector<Value> derivatives;
  if (setup.derivative == Derivative::BackwardOp) {
    inputs.push_back(
        graph.placeholder(trial.prefix + "incoming0", outputs[0].dtype(), outputs[0].shape()));
    derivatives = graph.op(row.backwardOp, inputs, call.arguments);
  } else {
    derivatives = graph.grad(weightedSum(graph, outputs, trial.prefix + "incoming"), varied);
  }
  if (setup.derivative == Derivative::Second)
    derivatives = graph.grad(weightedSum(graph, derivatives, trial.prefix + "tangent"), varied);
  if (derivatives.size() != varied.size())
    throw std::logic_error("a Bp op's case must have a real input for each of its gradients");
  results.insert(results.end(), derivatives.begin(), derivatives.end());
}

void Trials::compile(CompileOptions options) {
  options.target = testedTarget();
  function = graph.compile(results, {}, options);
}

void Trials::saveAndLoad(const std::filesystem::path &path) {
  graph.setOutputs(results);
  graph.save(path);
  graph = load(path);
  results = graph.outputs();
}

struct Trials::Sample {
  Call call;
  Nds outputs;
  Nds incoming;
  Nds tangents;
};

Trials::Sample Trials::draw(const Trial &trial, Sizes sizes, std::optional<double> planted,
                            Feeds &feeds) const {
  Random random(sizes.m * 1000 + sizes.n);
  // The reference sees what the compiled code does: the values after rounding.
  auto feed = [&](const std::string &name, Nds &list, const Nd &values, DType dtype) {
    Array &array = feeds[trial.prefix + name + std::to_string(list.size())];
    array = Array::fromDoubles(dtype, values.shape, values.data);
    list.emplace_back(array);
  };
  Sample sample{{.arguments = trial.call.arguments, .dtype = trial.setup.dtype}};
  for (const Input &input : trial.call.inputs) {
    DType dtype = input.dtype.value_or(trial.setup.dtype);
    bool isGiven = input.kind != Input::Kind::Absent;
    Nd values = isGiven ? drawInput(input, dtype, sizes, random) : Nd(1);
    if (planted && isGiven && isFloat(dtype) && values.size() > 0)
      values.data[values.size() / 2] = *std::exchange(planted, std::nullopt);
    feed("input", sample.call.inputs, values, dtype);
    sample.call.isGiven.push_back(isGiven);
  }
  sample.outputs = row.reference(sample.call);
  for (const Nd &output : sample.outputs)
    feed("incoming", sample.incoming, uniform(output.shape, -1, 1, random),
         row.resultType(trial.setup.dtype, trial.call.arguments));
  for (size_t input : trial.varied)
    feed("tangent", sample.tangents, uniform(sample.call[input].shape, -1, 1, random),
         trial.call.inputs[input].dtype.value_or(trial.setup.dtype));
  return sample;
}

/// Each element on its own if there are few, and else random mixtures of all.
static Nds directionsFor(const Nd &x) {
  constexpr int64_t few = 16;
  Random random(x.size());
  if (x.size() > few)
    return {uniform(x.shape, -1, 1, random), uniform(x.shape, -1, 1, random)};
  Nds directions(x.size(), broadcastTo(0, x.shape));
  for (int64_t i = 0; i < x.size(); ++i)
    directions[i].data[i] = 1;
  return directions;
}

void Trials::judgeDerivative(const Trial &trial, const Sample &sample, size_t input,
                             const Array &got) const {
  ASSERT_EQ(got.shape(), sample.call[input].shape);
  bool isSecond = trial.setup.derivative == Derivative::Second;
  double step = isSecond ? 1e-4 : 1e-6;
  auto objective = [&](const Call &call) {
    Nds outputs = row.reference(call);
    double value = 0;
    for (size_t i = 0; i < outputs.size(); ++i)
      value += total((outputs[i] * sample.incoming[i]).data);
    return value;
  };
  auto alongTangents = [&](Call call, double distance) {
    for (size_t i = 0; i < trial.varied.size(); ++i)
      call.inputs[trial.varied[i]] = call[trial.varied[i]] + distance * sample.tangents[i];
    return objective(call);
  };
  // The mean of no elements, for one, has no derivative.
  if (!std::isfinite(objective(sample.call)))
    return;

  for (const Nd &direction : directionsFor(sample.call[input])) {
    auto valueAt = [&](double distance) {
      Call call = sample.call;
      call.inputs[input] = call[input] + distance * direction;
      return isSecond ? (alongTangents(call, step) - alongTangents(call, -step)) / (2 * step)
                      : objective(call);
    };
    Nd terms = Nd(got) * direction;
    double tolerance = std::max(toleranceOf(got.dtype()), isSecond ? 1e-5 : 1e-6);
    ASSERT_NEAR(total(terms.data), (valueAt(step) - valueAt(-step)) / (2 * step),
                tolerance * (1 + total(abs(terms).data)))
        << "the derivative for input " << input << " is " << PrintToString(got.toDoubles());
  }
}

static std::string describe(const Call &call, DType dtype) {
  std::string text = toString(dtype);
  for (size_t i = 0; i < call.inputs.size(); ++i)
    text += " " + (call.has(i) ? toString(call[i].shape) : "absent");
  return text + ", iargs " + PrintToString(call.arguments.iargs) + ", targs " +
         PrintToString(call.arguments.targs) + ", bargs " + PrintToString(call.arguments.bargs);
}

void Trials::check(Sizes sizes, std::optional<double> planted) const {
  Feeds feeds;
  std::vector<Sample> samples;
  samples.reserve(trials.size());
  for (const Trial &trial : trials)
    samples.push_back(draw(trial, trial.setup.sizes.value_or(sizes), planted, feeds));
  std::vector<ArrayView> inputs;
  for (const TensorInfo &input : function->inputs())
    inputs.push_back(feeds.at(input.name));
  std::vector<Array> got = function->call(inputs);

  const Array *next = got.data();
  for (size_t i = 0; i < trials.size(); ++i) {
    const Trial &trial = trials[i];
    SCOPED_TRACE(describe(samples[i].call, trial.setup.dtype));
    EXPECT_EQ(trial.numOutputs, samples[i].outputs.size());
    for (size_t output = 0; output < trial.numOutputs; ++output, ++next) {
      SCOPED_TRACE("output " + std::to_string(output));
      EXPECT_EQ(toString(next->dtype()),
                toString(row.resultType(trial.setup.dtype, trial.call.arguments)));
      expectMatches(*next, samples[i].outputs.at(output));
    }
    for (size_t input : trial.varied)
      if (const Array &derivative = *next++; !planted)
        judgeDerivative(trial, samples[i], input, derivative);
  }
}

} // namespace sdfuse::test
