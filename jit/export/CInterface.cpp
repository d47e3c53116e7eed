#include "jit/export/CInterface.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

namespace sdfuse {
namespace {

using Strings = std::vector<std::string>;

/// 16-bit floats are given by their bits.
const char *cType(DType dtype) {
  switch (dtype) {
  case DType::Float32:
    return "float";
  case DType::Float64:
    return "double";
  case DType::Int32:
    return "int32_t";
  case DType::Int64:
    return "int64_t";
  case DType::Float16:
  case DType::BFloat16:
    return "uint16_t";
  case DType::Bool:
  case DType::UInt8:
    break;
  }
  return "uint8_t";
}

/// Nothing in the result can end a comment, or start a trigraph or a new line.
std::string inComment(llvm::StringRef name) {
  std::string text;
  for (char letter : name)
    text += llvm::isPrint(letter) && !llvm::StringRef("*?\\\"").contains(letter)
                ? std::string(1, letter)
                : "\\x" + llvm::toHex(llvm::StringRef(&letter, 1));
  return '"' + text + '"';
}

/// The parameters of the two functions that depend on the model.
class Parameters {
public:
  void addInput(const TensorInfo &input) {
    std::string name = inputs.emplace_back(fresh("input_" + input.name));
    run.push_back(llvm::formatv("const {0} *{1}", cType(input.dtype), name));
    Strings shape;
    for (auto [axis, extent] : llvm::enumerate(input.shape)) {
      shape.push_back(extent == dynamic ? fresh(name + "_extent" + std::to_string(axis))
                                        : std::to_string(extent));
      if (extent != dynamic)
        continue;
      extents.push_back(shape.back());
      run.push_back(shapes.emplace_back("int64_t " + shape.back()));
    }
    describe(name, input, "[" + llvm::join(shape, ", ") + "]");
  }

  void addOutput(const TensorInfo &output) {
    std::string name = outputs.emplace_back(fresh("output_" + output.name));
    run.push_back(llvm::formatv("{0} *{1}", cType(output.dtype), name));
    shapes.push_back("int64_t *" + outputShapes.emplace_back(fresh(name + "_shape")));
    describe(name, output, toString(output.shape));
  }

  /// Declarations.
  Strings run, shapes;
  /// Names.
  Strings inputs, extents, outputs, outputShapes;
  std::string description;

private:
  std::string fresh(const std::string &wish) {
    std::string stem = asIdentifier(wish), name = stem;
    while (!taken.insert(name).second)
      name = stem + "_" + std::to_string(++clashes);
    return name;
  }

  void describe(const std::string &name, const TensorInfo &info, const std::string &shape) {
    description += llvm::formatv(" *   {0} is {1}: {2}{3}\n", name, inComment(info.name),
                                 toString(info.dtype), shape);
  }

  llvm::StringSet<> taken;
  size_t clashes = 0;
};

constexpr const char *headerForm = R"({4} Any number of threads may call it at once. */

#ifndef SDFUSE_MODEL_{0}_H
#define SDFUSE_MODEL_{0}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* Computes the outputs and returns 0, or else returns 1 and leaves a message for {0}_error.
 * Arrays are dense and row-major. An output overlaps nothing. A bool is 0 or 1.
 *
{1} */
int {0}_run({2});

/* Gives the outputs' extents, which decide each -1 above. A shape may be null. Returns as above. */
int {0}_shapes({3});

/* The most threads that a call uses. 0 is as many as the process may run at once. */
void {0}_set_threads(int threads);

/* The message of this thread's last failure, valid until its next one. */
const char *{0}_error(void);

#ifdef __cplusplus
}
#endif

#endif
)";

// Each list ends in a 0, since C has no empty array.
constexpr const char *sourceForm = R"(
int sdfuseRun(const void *const *, const int64_t *, void *const *);
int sdfuseShapes(const int64_t *, int64_t *const *);
void sdfuseSetThreads(int);
const char *sdfuseError(void);

int {0}_run({1}) {{
  const void *inputs[] = {{{3}0};
  int64_t extents[] = {{{4}0};
  void *outputs[] = {{{5}0};
  return sdfuseRun(inputs, extents, outputs);
}
int {0}_shapes({2}) {{
  int64_t extents[] = {{{4}0};
  int64_t *shapes[] = {{{6}0};
  return sdfuseShapes(extents, shapes);
}
void {0}_set_threads(int threads) {{ sdfuseSetThreads(threads); }
const char *{0}_error(void) {{ return sdfuseError(); }
)";

std::string entries(const Strings &names) {
  return names.empty() ? "" : llvm::join(names, ", ") + ", ";
}

} // namespace

std::string asIdentifier(std::string_view text) {
  std::string name;
  for (char letter : text)
    if (llvm::isAlnum(letter))
      name += letter;
    else if (!name.ends_with('_'))
      name += '_';
  return name;
}

CInterface describeInC(const std::string &prefix, const std::vector<TensorInfo> &inputs,
                       const std::vector<TensorInfo> &outputs) {
  Parameters all;
  for (const TensorInfo &input : inputs)
    all.addInput(input);
  for (const TensorInfo &output : outputs)
    all.addOutput(output);
  std::string run = llvm::join(all.run, ", "), shapes = llvm::join(all.shapes, ", ");
  std::string header = llvm::formatv(headerForm, prefix, all.description, run, shapes, headerStart);
  std::string definitions =
      llvm::formatv(sourceForm, prefix, run, shapes, entries(all.inputs), entries(all.extents),
                    entries(all.outputs), entries(all.outputShapes));
  return {header, header + definitions, llvm::formatv("{{ global: {0}_*; local: *; };\n", prefix)};
}

} // namespace sdfuse
