// The updaters, with their hyperparameters as tArgs and as inputs.

#include "../Row.h"

#include <cmath>

namespace sdfuse::test {

/// The hyperparameters, and then the iteration plus one.
using Rule = std::function<Nds(const Call &, const Doubles &)>;

/// `states` are named `firstState` and so on.
static Row updater(const std::string &op, const std::vector<Input> &states,
                   const std::string &firstState, const Doubles &hyperparameters,
                   const Rule &rule) {
  std::vector<Input> tensors = {real({m, n})};
  tensors.insert(tensors.end(), states.begin(), states.end());
  auto reference = [=](const Call &c) {
    Doubles given;
    for (size_t i = 0; i < hyperparameters.size(); ++i)
      given.push_back(c.scalarAt(tensors.size() + i, i));
    size_t iteration = tensors.size() + hyperparameters.size();
    given.push_back(1 + (c.has(iteration) ? c[iteration].data[0] : c.iarg(0)));
    return rule(c, given);
  };
  Case byInputs = {tensors};
  for (double value : hyperparameters)
    byInputs.inputs.push_back(real({}, value * 0.9, value));
  Row row{op, Takes::Floats, reference, {{tensors, {.targs = hyperparameters}}, byInputs}};

  Case misfit = row.cases.front();
  if (states.empty()) {
    misfit.arguments = {};
    row.refusals.push_back({misfit, "needs learning_rate, as an input or in targs"});
  } else {
    misfit.inputs[1] = real({n});
    row.refusals.push_back({misfit, firstState + " has shape [5] but " +
                                        (op == "apply_sgd" ? "parameter" : "gradient") +
                                        " has shape [3, 5]"});
  }
  return row;
}

static Nd averaged(const Nd &average, const Nd &sample, double decay) {
  return decay * average + (1 - decay) * sample;
}

namespace {

struct Moments {
  Moments(const Call &c, const Doubles &h)
      : rate(h[0]), beta1(h[1]), beta2(h[2]), epsilon(h[3]), firstBias(1 - std::pow(beta1, h[4])),
        step(rate * std::sqrt(1 - std::pow(beta2, h[4])) / firstBias), g(c[0]),
        second(averaged(c[1], g * g, beta2)), first(averaged(c[2], g, beta1)) {}

  double rate, beta1, beta2, epsilon, firstBias, step;
  Nd g, second, first;
};

} // namespace

static Row adamLike(const std::string &op, size_t numStates,
                    const std::function<Nds(const Call &, const Moments &)> &rule) {
  std::vector<Input> states = {positive({m, n}), real({m, n}), positive({m, n})};
  states.resize(numStates);
  Row row = updater(op, states, "v", {0.5, 0.8, 0.9, 0.01},
                    [=](const Call &c, const Doubles &h) { return rule(c, Moments(c, h)); });
  row.cases[0].arguments.iargs = {3};
  row.cases[1].inputs.push_back(whole({}, 0, 20).as(DType::Int64));
  Case early = row.cases[0];
  early.arguments.iargs = {-1};
  row.refusals.push_back({early, "iteration is -1, expected 0 to 9223372036854775807"});
  return row;
}

void addUpdaterRows(Table &table) {
  Input any = real({m, n}), squares = positive({m, n});
  table.push_back(updater("sgd_updater", {}, "", {0.5},
                          [](const Call &c, const Doubles &h) { return h[0] * c[0]; }));
  table.push_back(updater("apply_sgd", {any}, "gradient", {0.5},
                          [](const Call &c, const Doubles &h) { return c[0] - h[0] * c[1]; }));
  table.push_back(
      updater("nesterovs_updater", {any}, "v", {0.5, 0.9}, [](const Call &c, const Doubles &h) {
        Nd v = h[1] * c[1] - h[0] * c[0];
        return Nds{h[0] * c[0] - h[1] * v, v};
      }));
  table.push_back(
      updater("ada_grad_updater", {squares}, "h", {0.5, 0.01}, [](const Call &c, const Doubles &h) {
        Nd history = c[1] + c[0] * c[0];
        return Nds{h[0] * c[0] / (sqrt(history) + h[1]), history};
      }));
  table.push_back(updater("rms_prop_updater", {squares}, "h", {0.5, 0.9, 0.01},
                          [](const Call &c, const Doubles &h) {
                            Nd history = averaged(c[1], c[0] * c[0], h[1]);
                            return Nds{h[0] * c[0] / (sqrt(history) + h[2]), history};
                          }));
  table.push_back(updater("ada_delta_updater", {squares, squares}, "h", {0.9, 0.01},
                          [](const Call &c, const Doubles &h) {
                            Nd history = averaged(c[1], c[0] * c[0], h[0]);
                            Nd u = c[0] * sqrt((c[2] + h[1]) / (history + h[1]));
                            return Nds{u, history, averaged(c[2], u * u, h[0])};
                          }));
  table.push_back(adamLike("adam_updater", 2, [](const Call &, const Moments &a) {
    return Nds{a.step * a.first / (sqrt(a.second) + a.epsilon), a.second, a.first};
  }));
  table.push_back(adamLike("ams_grad_updater", 3, [](const Call &c, const Moments &a) {
    Nd peak = maximum(c[3], a.second);
    return Nds{a.step * a.first / (sqrt(peak) + a.epsilon), a.second, a.first, peak};
  }));
  table.push_back(adamLike("nadam_updater", 2, [](const Call &, const Moments &a) {
    Nd ahead = a.beta1 * a.first + (1 - a.beta1) * a.g;
    return Nds{a.rate * ahead / (a.firstBias * (sqrt(a.second) + a.epsilon)), a.second, a.first};
  }));
  table.push_back(adamLike("ada_max_updater", 2, [](const Call &c, const Moments &a) {
    Nd norm = maximum(a.beta2 * c[1], abs(a.g)) + 1e-32;
    return Nds{a.rate * a.first / (a.firstBias * norm), norm, a.first};
  }));
}

} // namespace sdfuse::test
