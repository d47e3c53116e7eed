// Recurrent layers, unrolled over time, and so compiled for each length.

#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

/// Each step costs a kernel or two of compile time.
constexpr int64_t mostSteps = 1024;

/// Row `index` of `x`.
Tensor rowOf(Tensor x, Extent index) { return removeAxes(sliceAlong(x, 0, index, 1), 0); }

/// `x` times the transpose of `w`, over their last axes.
Tensor project(Tensor x, Tensor w) {
  Axes loops = x.axes();
  ++loops.back();
  return contract(x, loops, w, {x.rank() - 1, x.rank()}, x.rank());
}

/// What a step sees of its layer, in one direction.
struct Cell {
  /// Gate `index`, or several from it on, along `axis`.
  Tensor gate(Tensor x, int64_t index, int64_t count = 1, int64_t axis = -1) const {
    return sliceAlong(x, axis < 0 ? x.rank() - 1 : axis, hidden * index, hidden * count);
  }

  Tensor activate(size_t which, Tensor x) const {
    StringRef name = activations[which];
    if (std::isfinite(limit))
      x = clip(x, -limit, limit);
    return name == "Sigmoid" ? sigmoid(x) : name == "Tanh" ? map(Fn::tanh, {x}) : atLeast(x, 0);
  }

  Node &n;
  Extent hidden;
  Tensor recurrence, recurrentBias, peepholes;
  ArrayRef<StringRef> activations;
  double limit;
};

/// From the projected input and the states, of which the first is the output, to the next states.
using Step = Results (*)(const Cell &, Tensor input, const Results &states);

Results simpleStep(const Cell &c, Tensor input, const Results &states) {
  return {c.activate(0, input + project(states[0], c.recurrence) + c.recurrentBias)};
}

Results gruStep(const Cell &c, Tensor input, const Results &states) {
  auto recur = [&](Tensor state, int64_t first, int64_t count) {
    return project(state, c.gate(c.recurrence, first, count, 0)) +
           c.gate(c.recurrentBias, first, count);
  };
  Tensor h = states[0], gates = c.activate(0, c.gate(input, 0, 2) + recur(h, 0, 2));
  Tensor update = c.gate(gates, 0), reset = c.gate(gates, 1);
  Tensor memory = c.n.flag("linear_before_reset") ? reset * recur(h, 2, 1) : recur(reset * h, 2, 1);
  return {(1 - update) * c.activate(1, c.gate(input, 2) + memory) + update * h};
}

Results lstmStep(const Cell &c, Tensor input, const Results &states) {
  Tensor gates = input + project(states[0], c.recurrence) + c.recurrentBias;
  auto open = [&](int64_t gate, Tensor memory) {
    Tensor sum = c.gate(gates, gate);
    return c.activate(0, c.peepholes ? sum + c.gate(c.peepholes, gate) * memory : sum);
  };
  Tensor in = open(0, states[1]), forget = c.n.flag("input_forget") ? 1 - in : open(2, states[1]);
  Tensor memory = forget * states[1] + in * c.activate(1, c.gate(gates, 3));
  // The clip applies to the gates alone.
  Cell unclipped = c;
  unclipped.limit = HUGE_VAL;
  return {open(1, memory) * unclipped.activate(2, memory), memory};
}

struct Layer {
  int64_t gates;
  int64_t states;
  SmallVector<StringRef> activations;
  Step step;
};

SmallVector<StringRef> activationsOf(Node &n, const Layer &layer, int64_t directions) {
  SmallVector<StringRef> names;
  auto listed = n.attribute<ArrayAttr>("activations");
  while (!listed && names.size() < layer.activations.size() * directions)
    llvm::append_range(names, layer.activations);
  for (Attribute entry : listed ? listed.getValue() : ArrayRef<Attribute>()) {
    names.push_back(isa<StringAttr>(entry) ? cast<StringAttr>(entry).getValue() : "");
    n.need(llvm::is_contained({"Sigmoid", "Tanh", "Relu"}, names.back()),
           "sdfuse lacks the activation '" + names.back() + "'");
  }
  n.need(names.size() >= layer.activations.size() * directions, "has too few activations");
  return names;
}

/// The outputs of all steps, and then the last states. A sequence that has ended keeps its state.
Results unroll(const Cell &cell, Step step, Tensor inputs, Results states, Tensor lengths,
               bool isBackward) {
  int64_t steps = inputs.extent(0).size();
  SmallVector<Tensor> outputs(steps);
  for (int64_t done : llvm::seq(steps)) {
    int64_t time = isBackward ? steps - 1 - done : done;
    Results next = step(cell, rowOf(inputs, time), states);
    outputs[time] = insertAxis(lengths ? select(time < lengths, next[0], 0) : next[0], 0);
    for (auto [state, update] : llvm::zip_equal(states, next))
      state = lengths ? select(time < lengths, update, state) : update;
  }
  states.insert(states.begin(), sd::join(outputs, 0));
  return states;
}

Results recur(Node &n, const Layer &layer) {
  auto [input, w, r, b, lengths, firstOutput, firstMemory, peepholes] = n.inputs<8>();
  bool isBatchFirst = n.flag("layout");
  StringRef direction = n.choice("direction");
  int64_t directions = direction == "bidirectional" ? 2 : 1;
  auto swapUnlessTimeFirst = [&](Tensor x) { return isBatchFirst ? permute(x, {1, 0, 2}) : x; };
  Checks checks = n.expect();
  n.need(checks.isFloat(input).rank(input, 3).rank(r, 3));
  Tensor x = swapUnlessTimeFirst(input);
  Extent batch = x.extent(1),
         hidden = n.has("hidden_size") ? n.integer("hidden_size") : r.extent(2);
  checks.isStatic(x.extent(0), "the sequence's length")
      .that(x.extent(0).sizeOr(1) > 0 && x.extent(0).sizeOr(1) <= mostSteps,
            "sdfuse lacks a sequence of " + x.extent(0).str() + " steps, outside 1 to " +
                Twine(mostSteps));
  n.need(
      checks.within("hidden_size", hidden.sizeOr(1), 1).isInteger(lengths).shape(lengths, batch));

  auto shaped = [&](const Input &operand, ArrayRef<Extent> shape) {
    n.need(n.expect().sameDType(operand, input).shape(operand, shape));
    return operand ? assumeShape(operand, shape) : broadcastTo(x.scalar(0), shape);
  };
  Extent width = hidden * layer.gates;
  Tensor weights = shaped(w, {directions, width, x.extent(2)}),
         recurrence = shaped(r, {directions, width, hidden});
  Tensor biases = shaped(b, {directions, width * 2}),
         peeps = shaped(peepholes, {directions, hidden * 3});
  Shape state = isBatchFirst ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  Results first = {shaped(firstOutput, state), shaped(firstMemory, state)};
  SmallVector<StringRef> activations = activationsOf(n, layer, directions);

  SmallVector<Results> parts(1 + layer.states);
  for (int64_t d : llvm::seq(directions)) {
    Tensor bias = rowOf(biases, d);
    Cell cell = {n,
                 hidden,
                 rowOf(recurrence, d),
                 sliceAlong(bias, 0, width, width),
                 peepholes ? rowOf(peeps, d) : Tensor(),
                 ArrayRef(activations).drop_front(d * layer.activations.size()),
                 n.real("clip", HUGE_VAL)};
    Results states;
    for (Tensor all : ArrayRef(first).take_front(layer.states))
      states.push_back(rowOf(swapUnlessTimeFirst(all), d));
    Results results =
        unroll(cell, layer.step, project(x, rowOf(weights, d)) + sliceAlong(bias, 0, 0, width),
               states, lengths ? insertAxis(assumeShape(lengths, batch), 1) : Tensor(),
               d == 1 || direction == "reverse");
    for (auto [list, result] : llvm::zip_equal(parts, results))
      list.push_back(insertAxis(result, result.rank() - 2));
  }
  Tensor outputs = join(parts[0], 1);
  Results results = {isBatchFirst ? permute(outputs, {2, 0, 1, 3}) : outputs};
  for (const Results &list : llvm::drop_begin(parts))
    results.push_back(swapUnlessTimeFirst(sd::join(list, 0)));
  return results;
}

Definition recurrent(Layer layer) {
  return [layer = std::move(layer)](Node &n) { return recur(n, layer); };
}

} // namespace

Mappings recurrentMappings() {
#define INPUTS "X W R B? sequence_lens? initial_h?"
#define ATTRIBUTES "activations clip direction=forward|reverse|bidirectional hidden_size layout"
  return {
      {"RNN", 7, INPUTS, ATTRIBUTES, recurrent({1, 1, {"Tanh"}, simpleStep})},
      {"GRU", 7, INPUTS, ATTRIBUTES " linear_before_reset",
       recurrent({3, 1, {"Sigmoid", "Tanh"}, gruStep})},
      {"LSTM", 7, INPUTS " initial_c? P?", ATTRIBUTES " input_forget",
       recurrent({4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstmStep})},
  };
#undef INPUTS
#undef ATTRIBUTES
}

} // namespace sdfuse::sd::onnx
