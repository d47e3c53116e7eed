// Writes the typed methods of the Python package: the module sdfuse._ops.

#include "Methods.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TableGen/TableGenBackend.h"

using namespace llvm;

namespace sdfuse::tblgen {

static StringRef typeName(Type type) {
  switch (type) {
  case Type::Tensor:
  case Type::IntsInput:
    return "Operand";
  case Type::Tensors:
    return "Sequence[Operand]";
  case Type::Int:
    return "int";
  case Type::Ints:
    return "int | Sequence[int]";
  case Type::Real:
    return "float";
  case Type::Flag:
    return "bool";
  case Type::DType:
    return "DTypeLike";
  case Type::LossReduce:
    return "LossReduce | int";
  }
  llvm_unreachable("unknown type");
}

static std::string fallbackOf(const Slot &slot) {
  StringRef number = *slot.fallback;
  if (number.empty())
    return slot.isList() ? "()" : "None";
  if (slot.type == Type::Flag)
    return number == "0" ? "False" : "True";
  if (slot.type == Type::DType || slot.type == Type::LossReduce)
    return formatv("{0}({1})", slot.type == Type::DType ? "dtype_from_code" : "LossReduce", number);
  return number.str();
}

/// Python wants a default for each parameter after the first that has one.
static bool needsMarker(const Method &method, const Slot &slot) {
  auto firstOptional = find_if(
      method.parameters, [&](const Slot &each) { return each.fallback || each.name == slot.name; });
  return !slot.fallback && firstOptional->name != slot.name;
}

std::string pythonSignature(const Method &method, bool annotated) {
  std::vector<std::string> parameters;
  if (annotated)
    parameters.emplace_back("self");
  for (const Slot &slot : method.parameters) {
    std::string text = pythonName(slot.name) + (annotated ? ": " + typeName(slot.type).str() : "");
    if (slot.fallback)
      text += (annotated ? " = " : "=") + fallbackOf(slot);
    else if (annotated && needsMarker(method, slot))
      text += " = REQUIRED";
    parameters.push_back(text);
  }
  return formatv("{0}({1})", pythonName(method.name), join(parameters, ", "));
}

static std::string passed(const Method &method, const Slot &slot) {
  if (!slot.isParameter)
    return fallbackOf(slot);
  std::string text = pythonName(slot.name);
  if (needsMarker(method, slot))
    text = formatv(R"(required("{0}", "{1}", {1}))", method.op->name, text);
  if (slot.type == Type::Ints)
    return "*integers(" + text + ")";
  return slot.isList() ? "*" + text : text;
}

static void emitMethod(const Method &method, raw_ostream &os) {
  std::optional<unsigned> count = method.op->numResults;
  std::string type = "list[Value]", returned = "results";
  if (count) {
    std::vector<std::string> results;
    while (results.size() < *count)
      results.push_back(formatv("results[{0}]", results.size()));
    returned = join(results, ", ");
    type = *count == 1 ? "Value"
                       : "tuple[" + join(std::vector<StringRef>(*count, "Value"), ", ") + "]";
  }
  os << formatv("\n    def {0} -> {1}:\n        r\"\"\"{2}\n        \"\"\"\n",
                pythonSignature(method, /*annotated=*/true), type,
                join(documentation(*method.op), "\n        "));

  MapVector<StringRef, std::vector<std::string>> lists;
  lists["inputs"];
  for (const Slot &slot : method.slots)
    lists[slot.list].push_back(passed(method, slot));
  os << formatv("        results = self.op(\"{0}\"", method.op->name);
  for (const auto &[list, entries] : lists)
    os << formatv(", {0}=[{1}]", list, join(entries, ", "));
  os << ")\n        return " << returned << "\n";
}

static void emitModule(const RecordKeeper &records, raw_ostream &os) {
  std::vector<Op> ops = readOps(records);
  Groups groups = groupMethods(ops);
  os << R"("""The typed methods of a graph. Generated from the ops' records."""

from collections.abc import Sequence

from numpy.typing import DTypeLike

from ._core import Value, dtype_from_code
from ._op_group import REQUIRED, LossReduce, Operand, OpGroup, integers, required
)";
  for (const auto &[group, methods] : groups) {
    os << formatv("\n\nclass {0}(OpGroup):\n    \"\"\"The ops of `{1}`.\"\"\"\n", className(group),
                  group.empty() ? "Graph" : "Graph." + group.str());
    for (StringRef other : make_first_range(groups))
      if (group.empty() && !other.empty())
        os << formatv(
            "\n    @property\n    def {1}(self) -> {0}:\n        return {0}(self._graph)\n",
            className(other), other);
    for (const Method &method : methods)
      emitMethod(method, os);
  }
}

static const TableGen::Emitter::Opt python("gen-python", emitModule,
                                           "The Python package's typed methods");

} // namespace sdfuse::tblgen
