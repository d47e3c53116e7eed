// Mutates .mlir files by their words, numbers and lines.

#include "tests/fuzz/Edits.h"

namespace sdfuse::fuzz {

/// Syntax that MLIR knows and that our own files lack.
constexpr std::string_view foreignValues[] = {"unit",
                                              "true",
                                              "-1 : i8",
                                              "1 : i128",
                                              "1 : index",
                                              "1.0 : f16",
                                              "1.0 : f128",
                                              "0x7FC00000 : f32",
                                              "\"text\"",
                                              "\"text\" : tensor<2xf32>",
                                              "@symbol",
                                              "[]",
                                              "[1, \"a\", [unit]]",
                                              "{}",
                                              "{a = {b = 1}}",
                                              "array<i64>",
                                              "array<i1: true>",
                                              "array<i32: 1, 99>",
                                              "array<f64: 0.5>",
                                              "dense<> : tensor<0xf32>",
                                              "dense<1> : tensor<i8>",
                                              "dense<true> : tensor<9xi1>",
                                              "dense<\"0x0102\"> : tensor<2xui8>",
                                              "dense<(1.0, 2.0)> : tensor<complex<f32>>",
                                              "dense<1.0> : vector<2xf32>",
                                              "dense<1.0> : tensor<2xf32, \"encoding\">",
                                              "sparse<[[0]], [1.0]> : tensor<2xf32>",
                                              "dense_resource<blob> : tensor<2xf32>",
                                              "affine_map<(d0)[s0] -> (d0 floordiv s0)>",
                                              "tensor<?xf32, affine_map<()[s0] -> (s0 * 2)>>",
                                              "tensor<*xi1>",
                                              "none",
                                              "f64",
                                              "() -> ()",
                                              "loc(\"name\"(\"file\":1:2))"};

/// From a random `start` in `text` up to the next of `ends`, or nothing.
static std::pair<size_t, size_t> anyPart(const std::string &text, std::string_view start,
                                         const char *ends, Edits &edits) {
  size_t first = text.find(start, edits.below(text.size()));
  if (first == std::string::npos)
    return {0, 0};
  first += start.size();
  return {first, std::min(text.find_first_of(ends, first), text.size()) - first};
}

static bool edit(std::string &text, Edits &edits) {
  if (text.empty())
    return false;
  auto line = [&] { return anyPart(text, "\n", "\n", edits); };
  for (int weight = 0; weight < 6; ++weight)
    edits.offer([&] { text = edits.textFor(text); });
  edits.offer([&] {
    auto [first, length] = anyPart(text, " = ", ",}\n", edits);
    text.replace(first, length, edits.anyOf(foreignValues));
  });
  edits.offer([&] {
    auto [first, length] = anyPart(text, "array<i64", ">", edits);
    if (first > 0)
      text.insert(first + length,
                  (length == 0 ? ": " : ", ") + std::to_string(edits.integerFor(0)));
  });
  edits.offer([&] {
    auto [first, length] = anyPart(text, "tensor<", "x>", edits);
    if (first > 0)
      text.replace(first, edits.below(2) * (length + 1), edits.below(2) == 0 ? "?x" : "*x");
  });
  edits.offer([&] {
    auto [first, length] = line();
    std::string copy = text.substr(first, length);
    std::tie(first, length) = line();
    text.replace(first, edits.below(2) * length, edits.below(2) == 0 ? copy + "\n" : "");
  });
  edits.makeOne();
  return true;
}

} // namespace sdfuse::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  return sdfuse::fuzz::mutate(data, size, most, seed, sdfuse::fuzz::edit);
}
