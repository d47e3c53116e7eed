// Takes the version to expect. Compiles a loss and its gradient, and catches the library's error.

#include "sdfuse/sdfuse.h"

#include <cstring>

using namespace sdfuse;

static bool computesAGradient() {
  Graph graph;
  Value x = graph.placeholder("x", DType::Float32, {-1});
  Value w = graph.var("w", Array::scalar(2.0F));
  std::vector<Array> results =
      graph.compile({graph.op("reduce_sum", {x * w})[0]}, {w})(Array::from<float>({3}, {1, 2, 4}));
  return results[0].item() == 14 && results[1].item() == 7;
}

static bool reportsAMistake() {
  try {
    Graph().op("no_such_op", {});
  } catch (const Error &error) {
    return std::strstr(error.what(), "no_such_op") != nullptr;
  }
  return false;
}

int main(int argc, char **argv) {
  if (argc != 2 || std::strcmp(version(), argv[1]) != 0)
    return 1;
  return computesAGradient() && reportsAMistake() ? 0 : 2;
}
