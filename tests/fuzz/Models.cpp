// The part that the fuzzers of the three formats share: load a model, and use what loads.

#include "tests/fuzz/Findings.h"

#include "sdfuse/Graph.h"

#include <algorithm>
#include <cmath>

namespace sdfuse::fuzz {
namespace {

/// A sound model may well ask for hours or terabytes, so only small ones run.
constexpr double mostElements = 1 << 14;

/// The largest number in the text of some IR, where `2x3x4` counts as its product.
double largestSizeIn(const std::string &text) {
  double largest = 0, product = 1;
  for (size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string::npos;) {
    size_t end = text.find_first_not_of("0123456789", at);
    double number =
        text[at - 1] == '.' ? 1 : std::strtod(text.substr(at, end - at).c_str(), nullptr);
    product = std::max(number, 1.0) * (text[at - 1] == 'x' ? product : 1);
    largest = std::max(largest, product);
    at = end;
  }
  return largest;
}

/// Ones, for those placeholders that are small enough.
std::map<std::string, Array> makeInputs(const Graph &graph) {
  std::map<std::string, Array> inputs;
  for (const Value &placeholder : graph.placeholders()) {
    TensorInfo info = placeholder.info();
    Shape shape = info.hasRank ? info.shape : Shape{3, 5};
    std::ranges::replace(shape, dynamic, 3);
    double count = 1;
    for (int64_t extent : shape)
      count *= std::max<double>(extent, 1);
    if (count <= mostElements)
      inputs[info.name] =
          Array::fromDoubles(info.dtype, shape, std::vector<double>(elementCount(shape), 1));
  }
  return inputs;
}

std::vector<ArrayView> inOrder(const Examples &examples, const std::vector<TensorInfo> &inputs) {
  std::vector<ArrayView> views;
  views.reserve(inputs.size());
  for (const TensorInfo &input : inputs)
    views.push_back(examples.contains(input.name) ? examples.at(input.name) : ArrayView());
  return views;
}

/// What is saved must load again.
void save(const Graph &graph, const std::string &extension) {
  std::filesystem::path path = scratchPath(extension);
  if (!succeeds([&] { graph.save(path); }))
    return;
  try {
    load(path);
  } catch (const Error &error) {
    require(false, std::string("a saved graph loads: ") + error.what());
  }
  remove(path);
}

void compute(const Graph &graph, bool runs) {
  std::map<std::string, Array> arrays = makeInputs(graph);
  Examples examples(arrays.begin(), arrays.end());
  auto isSmall = [&](const Operands &outputs) {
    return largestSizeIn(graph.lower(outputs, {}, "primitives", {}, examples)) <= mostElements;
  };
  succeeds([&] {
    if (!isSmall(graph.outputs()) || !runs)
      return;
    Function function = graph.compile({}, {}, {.threads = 1});
    function.call(inOrder(examples, function.inputs()));
  });
  succeeds([&] {
    if (!runs || !graph.training() || !isSmall(graph.losses()))
      return;
    Trainer trainer = graph.trainer({}, {}, {.compile = {.threads = 1}});
    trainer.step(inOrder(examples, trainer.inputs()));
  });
}

void use(const Graph &graph, size_t hash) {
  graph.ops();
  graph.training();
  // The uses that cost more come more rarely.
  switch (size_t lot = hash % 32; lot / 4) {
  case 0:
    return compute(graph, /*runs=*/lot == 0);
  case 1:
    return save(graph, lot % 2 == 0 ? ".mlir" : ".fb");
  default:
    return;
  }
}

} // namespace
} // namespace sdfuse::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  using namespace sdfuse;
  std::optional<Graph> graph;
  if (fuzz::succeeds([&] { graph = loadBytes(std::as_bytes(std::span(data, size))); }))
    fuzz::use(*graph, std::hash<std::string_view>()({data, size}));
  return 0;
}
