#include "Statement.h"

#include <algorithm>

namespace sdfuse::emulator {

static const Type *typeNamed(std::string_view name) {
  static const std::map<std::string_view, Type> types = {{"pred", {1}},
                                                         {"b8", {8}},
                                                         {"b16", {16}},
                                                         {"b32", {32}},
                                                         {"b64", {64}},
                                                         {"u8", {8}},
                                                         {"u16", {16}},
                                                         {"u32", {32}},
                                                         {"u64", {64}},
                                                         {"s8", {8, true}},
                                                         {"s16", {16, true}},
                                                         {"s32", {32, true}},
                                                         {"s64", {64, true}},
                                                         {"f16", {16, false, &f16}},
                                                         {"bf16", {16, false, &bf16}},
                                                         {"tf32", {32, false, &tf32}},
                                                         {"f32", {32, false, &f32}},
                                                         {"f64", {64, false, &f64}},
                                                         {"f16x2", {32, false, &f16, true}},
                                                         {"bf16x2", {32, false, &bf16, true}}};
  auto found = types.find(name);
  return found == types.end() ? nullptr : &found->second;
}

Statement::Statement(std::string_view text, int sm) : text(text), sm(sm) {
  for (size_t dot = 0; (dot = text.rfind('.')) != text.npos; text = text.substr(0, dot))
    suffixes.insert(suffixes.begin(), text.substr(dot + 1));
  opcode = text;
}

bool Statement::take(std::string_view suffix) {
  auto found = std::ranges::find(suffixes, suffix);
  if (found == suffixes.end())
    return false;
  suffixes.erase(found);
  return true;
}

std::string_view Statement::takeAny(std::initializer_list<std::string_view> choices) {
  for (std::string_view choice : choices)
    if (take(choice))
      return choice;
  return {};
}

Type Statement::takeType() {
  auto found = std::ranges::find_if(suffixes, typeNamed);
  require(found != suffixes.end(), "no known type");
  Type type = *typeNamed(*found);
  suffixes.erase(found);
  if (type.format == &bf16 || type.format == &tf32)
    requireSm(80);
  return type;
}

bool Statement::isOnFloats() const {
  const Type *type = suffixes.empty() ? nullptr : typeNamed(suffixes.back());
  return type && type->format;
}

const Operand &Statement::operand(size_t index, size_t registers) const {
  require(index < operands.size() && operands[index].registers.size() == registers,
          "an operand of the wrong form");
  return operands[index];
}

void Statement::require(bool condition, const std::string &otherwise) const {
  if (!condition)
    fault(Result::InvalidPtx, "the emulator cannot run " + std::string(text) + ": " + otherwise);
}

void Statement::requireSm(int oldest) const {
  require(sm >= oldest, "it needs sm_" + std::to_string(oldest));
}

void decode(Statement &statement, Instruction &instruction) {
  std::string_view opcode = statement.opcode;
  if (opcode == "bra" || opcode == "ret" || opcode == "exit") {
    statement.take("uni");
    instruction.flow = opcode == "bra" ? Flow::Branch : Flow::Exit;
  } else if (opcode == "trap") {
    instruction.action = [](Warp &, Mask) { fault(Result::LaunchFailed, "a trap"); };
  } else if (!decodeCollective(statement, instruction)) {
    for (auto decoder : {decodeMove, decodeConversion, decodeAccess,
                         statement.isOnFloats() ? decodeFloat : decodeInteger})
      if (!instruction.action)
        instruction.action = decoder(statement);
    statement.require(instruction.action != nullptr, "an unknown instruction");
  }
  statement.require(!statement.hasSuffixes(), "an unknown suffix");
}

} // namespace sdfuse::emulator
