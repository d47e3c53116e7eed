// Reads the text of a PTX module.

#include "Statement.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>
#include <set>

namespace sdfuse::emulator {
namespace {

class Tokens {
public:
  explicit Tokens(std::string_view text) : rest(text) { advance(); }

  /// Empty at the end.
  std::string_view peek() const { return current; }
  int line() const { return currentLine; }

  std::string_view next() {
    if (current.empty())
      fault(Result::InvalidPtx, "the text ends too soon");
    std::string_view token = current;
    advance();
    return token;
  }

  bool accept(std::string_view token) { return current == token && (advance(), true); }

  void expect(std::string_view token) {
    if (!accept(token))
      refuse(current);
  }

  bool isAtNumber() const { return current == "-" || (!current.empty() && isdigit(current[0])); }

  /// An integer, or the bits of a float.
  uint64_t number() {
    bool isNegative = accept("-");
    std::string_view token = next(), digits = token;
    bool isHex = token.size() > 2 && token[0] == '0' && std::strchr("xXfFdD", token[1]);
    digits.remove_prefix(isHex ? 2 : 0);
    digits.remove_suffix(digits.ends_with('U') ? 1 : 0);
    uint64_t value = 0;
    if (std::from_chars(digits.begin(), digits.end(), value, isHex ? 16 : 10).ptr != digits.end())
      refuse(token);
    return isNegative ? -value : value;
  }

  [[noreturn]] static void refuse(std::string_view token) {
    fault(Result::InvalidPtx, "the emulator did not expect '" + std::string(token) + "'");
  }

private:
  void skip(size_t count) {
    count = std::min(count, rest.size());
    currentLine += std::count(rest.begin(), rest.begin() + count, '\n');
    rest.remove_prefix(count);
  }

  void advance() {
    for (skip(rest.find_first_not_of(" \t\r\n")); rest.starts_with("//");) {
      skip(rest.find('\n'));
      skip(rest.find_first_not_of(" \t\r\n"));
    }
    size_t length = 0;
    while (length < rest.size()) {
      if (rest.substr(length, 2) == "::")
        length += 2;
      else if (isalnum(rest[length]) || std::strchr("_$%.", rest[length]))
        ++length;
      else
        break;
    }
    current = rest.substr(0, std::max<size_t>(length, 1));
    rest.remove_prefix(current.size());
  }

  std::string_view rest, current;
  int currentLine = 1;
};

struct Variable {
  std::string_view name;
  size_t alignment = 1, elementBytes = 0, bytes = 0;

  /// Returns its offset, and moves `end` past it.
  size_t appendTo(size_t &end) const {
    size_t offset = (end + alignment - 1) / alignment * alignment;
    end = offset + bytes;
    return offset;
  }
};

/// What follows the state space: `.align 4 .b8 name[16]`.
Variable parseVariable(Tokens &tokens) {
  Variable variable;
  bool isPointer = false;
  while (tokens.peek().starts_with('.')) {
    std::string_view word = tokens.next();
    if (word == ".ptr" || word == ".global") {
      isPointer = true;
    } else if (word == ".align") {
      uint64_t alignment = tokens.number();
      variable.alignment = isPointer ? variable.alignment : alignment;
    } else {
      variable.elementBytes = Statement(word, 0).takeType().bits / 8;
    }
  }
  variable.alignment = std::max(variable.alignment, variable.elementBytes);
  variable.name = tokens.next();
  variable.bytes = variable.elementBytes;
  if (tokens.accept("[")) {
    variable.bytes *= tokens.isAtNumber() ? tokens.number() : 0;
    tokens.expect("]");
  }
  return variable;
}

/// What a module declares outside its kernels.
struct Globals {
  int sm = 0;
  std::map<std::string_view, uint64_t> addresses;
  /// Each takes room only in the kernels that use it.
  std::map<std::string_view, Variable> shared;
};

class KernelParser {
public:
  KernelParser(Tokens &tokens, Globals globals) : tokens(tokens), names(std::move(globals)) {
    for (size_t index = 0; index < specialRegisters.size(); ++index)
      registers[specialRegisters[index]] = index;
  }

  KernelCode parse() {
    parseHeader();
    for (int depth = 1; depth > 0;) {
      if (tokens.accept("{"))
        ++depth;
      else if (tokens.accept("}"))
        --depth;
      else if (tokens.peek().starts_with('.'))
        parseDeclaration();
      else
        parseInstruction();
    }
    code.instructions.push_back({.flow = Flow::Exit});
    for (auto [position, label] : branches) {
      if (!labels.contains(label))
        Tokens::refuse(label);
      code.instructions[position].target = labels[label];
    }
    return std::move(code);
  }

private:
  void parseHeader() {
    code.name = tokens.next();
    tokens.expect("(");
    for (; tokens.accept(".param"); tokens.accept(",")) {
      Variable parameter = parseVariable(tokens);
      size_t offset = names.addresses[parameter.name] = parameter.appendTo(code.parameterBytes);
      code.parameters.push_back({offset, parameter.bytes});
    }
    tokens.expect(")");
    while (!tokens.accept("{")) {
      std::string_view directive = tokens.next();
      uint64_t product = tokens.number();
      while (tokens.accept(","))
        product *= tokens.number();
      if (directive == ".maxntid")
        code.maxThreads = product;
      else if (directive == ".reqntid")
        code.requiredThreads = product;
      else if (directive != ".minnctapersm" && directive != ".maxnreg")
        Tokens::refuse(directive);
    }
  }

  void parseDeclaration() {
    std::string_view directive = tokens.next();
    if (directive == ".reg") {
      tokens.next();
      do {
        declared.insert(stemOf(tokens.next()));
        if (tokens.accept("<")) {
          tokens.number();
          tokens.expect(">");
        }
      } while (tokens.accept(","));
    } else if (directive == ".local") {
      Variable variable = parseVariable(tokens);
      names.addresses[variable.name] = variable.appendTo(code.localBytes);
    } else if (directive == ".shared") {
      Variable variable = parseVariable(tokens);
      names.shared[variable.name] = variable;
    } else if (directive == ".pragma") {
      while (tokens.peek() != ";")
        tokens.next();
    } else {
      Tokens::refuse(directive);
    }
    tokens.expect(";");
  }

  void parseInstruction() {
    Instruction instruction{.line = tokens.line()};
    if (tokens.accept("@")) {
      instruction.isGuardNegated = tokens.accept("!");
      instruction.guard = parseValue();
    }
    Statement statement(tokens.next(), names.sm);
    if (tokens.accept(":")) {
      labels[statement.text] = code.instructions.size();
      return;
    }
    if (statement.opcode == "bra")
      branches.emplace_back(code.instructions.size(), tokens.next());
    for (; tokens.peek() != ";"; tokens.accept(","))
      statement.operands.push_back(parseOperand());
    decode(statement, instruction);
    tokens.expect(";");
    instruction.opcode = statement.text;
    code.instructions.push_back(std::move(instruction));
  }

  Operand parseOperand() {
    Operand operand{.isNegated = tokens.accept("!")};
    bool isAddress = tokens.accept("["), isList = tokens.accept("{");
    do
      operand.registers.push_back(parseValue());
    while (tokens.accept(isList ? "," : "|"));
    if (isAddress && tokens.accept("+"))
      operand.offset = tokens.number();
    if (isAddress || isList)
      tokens.expect(isList ? "}" : "]");
    return operand;
  }

  Register parseValue() {
    if (tokens.isAtNumber())
      return immediate(tokens.number());
    std::string_view name = tokens.next();
    if (auto known = registers.find(name); known != registers.end())
      return known->second;
    if (declared.contains(stemOf(name)))
      return registers[name] = code.registers++;
    if (auto shared = names.shared.extract(name))
      names.addresses[name] = staticSharedBase + shared.mapped().appendTo(code.staticSharedBytes);
    if (!names.addresses.contains(name))
      Tokens::refuse(name);
    return immediate(names.addresses[name]);
  }

  Register immediate(uint64_t value) {
    auto [entry, isNew] = code.immediates.try_emplace(value, code.registers);
    code.registers += isNew;
    return entry->second;
  }

  static std::string_view stemOf(std::string_view name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
  }

  Tokens &tokens;
  Globals names;
  KernelCode code;
  /// `_` takes a result that nobody wants.
  std::set<std::string_view> declared{"_"};
  std::map<std::string_view, Register> registers;
  std::map<std::string_view, size_t> labels;
  std::vector<std::pair<size_t, std::string_view>> branches;
};

std::vector<std::byte> parseContents(Tokens &tokens, const Variable &variable) {
  std::vector<std::byte> contents(variable.bytes);
  if (!tokens.accept("="))
    return contents;
  bool isList = tokens.accept("{");
  for (size_t offset = 0; tokens.isAtNumber() && offset < variable.bytes; tokens.accept(",")) {
    uint64_t element = tokens.number();
    std::memcpy(&contents[offset], &element, variable.elementBytes);
    offset += variable.elementBytes;
  }
  if (isList)
    tokens.expect("}");
  return contents;
}

/// The digits of a word, such as 78 for "7.8" and 90 for "sm_90".
int digitsOf(std::string_view word) {
  int value = 0;
  for (char character : word)
    value = isdigit(character) ? value * 10 + (character - '0') : value;
  return value;
}

ModuleCode parseModule(Tokens &tokens, const PlaceVariable &place) {
  ModuleCode module;
  Globals globals;
  tokens.expect(".version");
  module.version = digitsOf(tokens.next());
  tokens.expect(".target");
  module.sm = globals.sm = digitsOf(tokens.next());
  tokens.expect(".address_size");
  tokens.expect("64");
  while (!tokens.peek().empty()) {
    bool isExtern = tokens.accept(".extern");
    tokens.accept(".visible");
    std::string_view kind = tokens.next();
    if (kind == ".entry") {
      module.kernels.push_back(KernelParser(tokens, globals).parse());
      continue;
    }
    if (kind != ".shared" && (isExtern || (kind != ".global" && kind != ".const")))
      Tokens::refuse(kind);
    Variable variable = parseVariable(tokens);
    if (isExtern)
      globals.addresses[variable.name] = dynamicSharedBase;
    else if (kind == ".shared")
      globals.shared[variable.name] = variable;
    else
      globals.addresses[variable.name] = place(parseContents(tokens, variable));
    tokens.expect(";");
  }
  return module;
}

} // namespace

ModuleCode parsePtx(std::string_view text, const PlaceVariable &place) {
  Tokens tokens(text);
  try {
    return parseModule(tokens, place);
  } catch (Fault &caught) {
    caught.message += ", on line " + std::to_string(tokens.line());
    throw;
  }
}

} // namespace sdfuse::emulator
