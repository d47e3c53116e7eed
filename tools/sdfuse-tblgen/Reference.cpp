// Writes the manual's reference page, docs/ops.md.

#include "Methods.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TableGen/TableGenBackend.h"

using namespace llvm;

namespace sdfuse::tblgen {

static constexpr StringLiteral introduction = R"(# Ops

This page is generated from the records in `ops/`, by `cmake --build build --target op-reference`.

Each op has its name in libnd4j, and the inputs and argument lists of the generic form, `g.op(name,
inputs, iargs, targs, bargs, dargs)`. An input in brackets may be left out, and `= ` gives a default.
A *scalar* is an input or else the next entry of `targs`. A *static* input decides a shape or an axis,
so it is read at compile time. Typed methods are shown as Python has them; C++ takes the same parameters
under the name beside them.
)";

static std::string describe(const Operand &operand) {
  std::string text = operand.name.str() + (operand.arity == "Variadic" ? "..." : "");
  if (!defaultOf(operand).empty())
    text += " = " + operand.fallback.str();
  if (operand.arity == "Optional" || operand.role == "Weights")
    text = "[" + text + "]";
  bool showsRole = operand.role == "Scalar" || operand.role == "Static";
  return "`" + text + "`" + (showsRole ? " (" + operand.role.lower() + ")" : "");
}

static std::string describe(const Argument &argument) {
  StringRef suffix = argument.kind == "Ints" ? "..." : argument.fallback.empty() ? "" : " = ";
  return formatv("`{0}{1}{2}`", argument.name, suffix, suffix == " = " ? argument.fallback : "");
}

static std::string describe(StringRef name) { return "`" + name.str() + "`"; }

static void emitItem(StringRef label, const auto &entries, raw_ostream &os) {
  SmallVector<std::string> texts;
  for (const auto &entry : entries)
    texts.push_back(describe(entry));
  if (!texts.empty())
    os << "- " << label << ": " << join(texts, ", ") << "\n";
}

static void emitOp(const Op &op, raw_ostream &os) {
  os << formatv("\n### `{0}`\n\n{1}\n\n", op.name, join(documentation(op), "\n"));
  if (std::optional<Method> method = methodOf(op)) {
    std::string group = groupOf(op).str();
    os << formatv("- Method: `g.{0}{1}`; C++ `g.{2}{3}`\n", group.empty() ? "" : group + ".",
                  pythonSignature(*method, /*annotated=*/false), group.empty() ? "" : group + "().",
                  cppName(method->name));
  }
  emitItem("Inputs", op.operands, os);
  for (StringRef list : {"I", "T", "B", "D"})
    emitItem(
        list.lower() + "args",
        make_filter_range(op.arguments, [&](const Argument &each) { return each.list == list; }),
        os);
  if (op.numResults != 1)
    emitItem("Results", op.resultNames, os);
  emitItem("Aliases", op.aliases, os);
  for (auto [label, name] : {std::pair("Bp op", op.backwardOp),
                             std::pair("TensorFlow", op.tensorflow), std::pair("ONNX", op.onnx)})
    if (!name.empty())
      emitItem(label, ArrayRef(name), os);
}

static void emitReference(const RecordKeeper &records, raw_ostream &os) {
  std::vector<Op> ops = readOps(records);
  MapVector<StringRef, std::vector<const Op *>> families;
  for (const Op &op : ops)
    families[op.family].push_back(&op);
  os << introduction << "\n";
  for (StringRef family : make_first_range(families))
    os << formatv("- [{0}](#{1})\n", family, family.lower());
  for (const auto &[family, members] : families) {
    os << "\n## " << family << "\n";
    for (const Op *op : members)
      emitOp(*op, os);
  }
}

static const TableGen::Emitter::Opt reference("gen-reference", emitReference,
                                              "The manual's page on the ops");

} // namespace sdfuse::tblgen
