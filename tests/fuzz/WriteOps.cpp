// Saves each case of the op table as a .fb and a .mlir file: `write-op-seeds FB_FOLDER
// MLIR_FOLDER`.

#include "tests/fuzz/Findings.h"
#include "tests/unit/ops/Trials.h"

using namespace sdfuse;

static Graph graphFor(const test::Row &row, const test::Case &call, const test::Setup &setup) {
  Graph graph;
  graph.setOutputs(graph.op(row.op, declareInputs(graph, call, setup, ""), call.arguments));
  return graph;
}

int main(int count, char **arguments) {
  if (count != 3)
    return 2;
  std::filesystem::path sameDiff = arguments[1], mlir = arguments[2];
  size_t saved = 0;
  for (const test::Row &row : test::opTable()) {
    for (const test::Case &call : row.cases) {
      std::string name = row.op + "-" + std::to_string(saved++);
      // Every other one has dynamic extents.
      Graph graph = graphFor(
          row, call, {.sizes = saved % 2 == 0 ? std::optional(test::usualSizes) : std::nullopt});
      graph.save(mlir / (name + ".mlir"));
      // SameDiff cannot spell all of them.
      fuzz::succeeds([&] { graph.save(sameDiff / (name + ".fb")); });
    }
  }
}
