// Writes the typed methods of the C++ API: the header sdfuse/Ops.h, and their bodies.

#include "Methods.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TableGen/TableGenBackend.h"

using namespace llvm;

namespace sdfuse::tblgen {

static StringRef typeName(Type type) {
  switch (type) {
  case Type::Tensor:
    return "const Operand &";
  case Type::Tensors:
    return "const Operands &";
  case Type::IntsInput:
  case Type::Ints:
    return "const std::vector<int64_t> &";
  case Type::Int:
    return "int64_t ";
  case Type::Real:
    return "double ";
  case Type::Flag:
    return "bool ";
  case Type::DType:
    return "DType ";
  case Type::LossReduce:
    return "LossReduce ";
  }
  llvm_unreachable("unknown type");
}

static std::string fallbackOf(const Slot &slot) {
  StringRef number = *slot.fallback;
  if (number.empty())
    return "{}";
  if (slot.type == Type::Flag)
    return number == "0" ? "false" : "true";
  if (slot.type == Type::DType || slot.type == Type::LossReduce)
    return formatv("{0}{{{1}}", typeName(slot.type).trim(), number);
  // Not a plain 0, which could also be a null name.
  return slot.type == Type::Tensor ? formatv("double{{{0}}", number).str() : number.str();
}

static std::string resultType(const Op &op) {
  if (op.numResults == 1)
    return "Value";
  return op.numResults ? formatv("std::array<Value, {0}>", *op.numResults).str()
                       : "std::vector<Value>";
}

/// C++ allows defaults only after the last required parameter.
static std::string parameterList(const Method &method, bool withDefaults) {
  std::vector<std::string> parameters;
  for (const Slot &slot : reverse(method.parameters)) {
    withDefaults &= slot.fallback.has_value();
    parameters.push_back(typeName(slot.type).str() + cppName(slot.name) +
                         (withDefaults ? " = " + fallbackOf(slot) : ""));
  }
  return join(reverse(parameters), ", ");
}

static void emitHeader(const RecordKeeper &records, raw_ostream &os) {
  std::vector<Op> ops = readOps(records);
  Groups groups = groupMethods(ops);
  os << "// The typed methods of a graph. Generated from the ops' records.\n\n#pragma once\n\n"
        "#include \"sdfuse/OpGroup.h\"\n\n#include <array>\n\nnamespace sdfuse {\n";
  for (const auto &[group, methods] : groups) {
    os << formatv(
        "\nclass SDFUSE_API {0} : public OpGroup {{\npublic:\n  using OpGroup::OpGroup;\n",
        className(group));
    for (StringRef other : make_first_range(groups))
      if (group.empty() && !other.empty())
        os << formatv("\n  {0} {1}() const {{ return {0}(state); }\n", className(other), other);
    for (const Method &method : methods) {
      os << "\n";
      for (const std::string &line : documentation(*method.op))
        os << StringRef("  /// " + line).rtrim() << "\n";
      os << formatv("  {0} {1}({2}) const;\n", resultType(*method.op), cppName(method.name),
                    parameterList(method, /*withDefaults=*/true));
    }
    os << "};\n";
  }
  os << "\n} // namespace sdfuse\n";
}

/// They use `GenericCall` of jit/graph/TypedMethods.cpp.
static void emitBodies(const RecordKeeper &records, raw_ostream &os) {
  std::vector<Op> ops = readOps(records);
  for (const auto &[group, methods] : groupMethods(ops)) {
    for (const Method &method : methods) {
      os << formatv("{0} {1}::{2}({3}) const {{\n  return GenericCall(*this, \"{4}\")",
                    resultType(*method.op), className(group), cppName(method.name),
                    parameterList(method, /*withDefaults=*/false), method.op->name);
      for (const Slot &slot : method.slots)
        os << formatv(".{0}({1})", slot.isList() ? slot.list : slot.list.drop_back(),
                      slot.isParameter ? cppName(slot.name) : fallbackOf(slot));
      os << formatv(".results<{0}>();\n}\n\n", resultType(*method.op));
    }
  }
}

static const TableGen::Emitter::Opt header("gen-cpp-header", emitHeader,
                                           "The C++ API's typed methods");
static const TableGen::Emitter::Opt bodies("gen-cpp-bodies", emitBodies,
                                           "The bodies of the C++ API's typed methods");

} // namespace sdfuse::tblgen
