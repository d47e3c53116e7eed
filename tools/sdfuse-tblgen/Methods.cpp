#include "Methods.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/TableGen/Error.h"

using namespace llvm;

namespace sdfuse::tblgen {

StringRef defaultOf(const Operand &operand) {
  return operand.role == "Scalar" ? operand.fallback : "";
}

static Slot slotOf(const Operand &operand) {
  Slot slot{operand.name, Type::Tensor, "inputs"};
  if (operand.arity == "Variadic")
    slot.type = Type::Tensors;
  else if (operand.role == "Static" && operand.arity == "One")
    slot.type = Type::IntsInput;
  if (operand.arity == "Optional" || operand.role == "Weights" || !defaultOf(operand).empty())
    slot.fallback = defaultOf(operand);
  return slot;
}

static Slot slotOf(const Argument &argument) {
  Slot slot{argument.name,
            StringSwitch<Type>(argument.kind)
                .Case("Int", Type::Int)
                .Case("Ints", Type::Ints)
                .Case("Real", Type::Real)
                .Case("Flag", Type::Flag)
                .Case("DType", Type::DType)
                .Case("LossReduce", Type::LossReduce),
            StringSwitch<StringRef>(argument.list)
                .Case("I", "iargs")
                .Case("T", "targs")
                .Case("B", "bargs")
                .Case("D", "dargs")};
  if (!argument.typedFallback.empty())
    slot.fallback = slot.isList() ? "" : argument.typedFallback;
  return slot;
}

StringRef groupOf(const Op &op) {
  return op.method.contains('.') ? op.method.split('.').first : "";
}

std::optional<Method> methodOf(const Op &op) {
  if (op.method.empty())
    return std::nullopt;
  Method method{&op, groupOf(op).empty() ? op.method : op.method.split('.').second};
  SmallVector<Slot> all;
  for (const Operand &operand : op.operands)
    all.push_back(slotOf(operand));
  for (const Argument &argument : op.arguments)
    all.push_back(slotOf(argument));

  std::vector<StringRef> names = op.parameters;
  if (names.empty())
    append_range(names, map_range(all, [](const Slot &slot) { return slot.name; }));
  for (StringRef name : names) {
    auto slot = find_if(all, [&](const Slot &each) { return each.name == name; });
    if (slot == all.end())
      PrintFatalError(op.name + " has no operand or argument for the parameter " + name);
    slot->isParameter = true;
    if (slot->type == Type::DType)
      slot->list = "dargs";
    method.parameters.push_back(*slot);
  }

  for (Slot &slot : all) {
    if (!slot.isParameter) {
      if (slot.isList() || slot.list == "dargs")
        continue;
      if (!slot.fallback)
        PrintFatalError(op.name + " requires " + slot.name + ", which is not among its parameters");
      // Any other dtype is given by its code, in iargs.
      if (slot.type == Type::DType)
        slot.type = Type::Int;
    }
    method.slots.push_back(slot);
  }
  return method;
}

Groups groupMethods(const std::vector<Op> &ops) {
  Groups groups;
  for (const Op &op : ops)
    if (std::optional<Method> method = methodOf(op))
      groups[groupOf(op)].push_back(*method);
  return groups;
}

std::string className(StringRef group) {
  return convertToCamelFromSnakeCase(group.empty() ? "graph" : group, /*capitalizeFirst=*/true) +
         "Ops";
}

std::string cppName(StringRef name) {
  bool isKeyword = is_contained<StringRef>({"and", "not", "or", "xor", "default", "switch"}, name);
  return convertToCamelFromSnakeCase(name) + (isKeyword ? "_" : "");
}

std::string pythonName(StringRef name) {
  bool isKeyword =
      is_contained<StringRef>({"and", "not", "or", "from", "in", "is", "lambda"}, name);
  // NaN is one word.
  std::string words = name.consume_back("NaN") ? name.str() + "Nan" : name.str();
  return convertToSnakeFromCamelCase(words) + (isKeyword ? "_" : "");
}

std::vector<std::string> documentation(const Op &op) {
  std::vector lines{op.summary.str() + "."};
  lines[0][0] = toUpper(lines[0][0]);
  if (op.description.trim().empty())
    return lines;
  lines.emplace_back();
  for (StringRef line : split(op.description.trim(), '\n'))
    lines.push_back(line.trim().str());
  return lines;
}

} // namespace sdfuse::tblgen
