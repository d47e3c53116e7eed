#include "jit/formats/mlir/Screen.h"

#include "jit/formats/Expansion.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace sdfuse {
namespace {

constexpr size_t maxDepth = 128;
/// The parser takes quadratic time over a number or a shape, and recurses for each affine term.
constexpr size_t maxWordLength = 4096, maxAffineTokens = 4096;

bool isInWord(char letter) {
  return llvm::isAlnum(letter) || letter == '_' || letter == '$' || letter == '.';
}

size_t lengthOfString(StringRef text) {
  for (size_t end = 0; (end = text.find('"', end + 1)) != StringRef::npos;)
    if (size_t backslashes = end - text.take_front(end).rtrim('\\').size(); backslashes % 2 == 0)
      return end + 1;
  return text.size();
}

/// Cuts where MLIR's lexer does, but for the parts of numbers and shapes.
size_t lengthOfToken(StringRef text) {
  switch (text.front()) {
  case '"':
    return lengthOfString(text);
  case '-':
    return text.starts_with("->") ? 2 : 1;
  case '#':
  case '!':
  case '%':
  case '^':
    return text.find_if_not([](char letter) { return isInWord(letter) || letter == '-'; }, 1);
  default:
    return isInWord(text.front()) || text.front() == '@' ? text.find_if_not(isInWord, 1) : 1;
  }
}

class Screen {
public:
  explicit Screen(StringRef text)
      : text(text), rest(text), expansion("its aliases", text.size()),
        results("the numbers of its results", text.size()) {}

  void run() {
    for (next = takeToken(); !next.empty();) {
      previous = std::exchange(token, std::exchange(next, takeToken()));
      followBrackets();
      followAliases();
      if (token.front() == '%' && next.starts_with("#"))
        countResults();
      // Any word may be the key of a dictionary.
      if (isInWord(token.front()) && next != "=")
        checkWord();
    }
  }

  size_t line() const { return text.take_front(token.data() - text.data()).count('\n') + 1; }

private:
  struct Alias {
    size_t depth = 0;
    uint64_t bytes = 0;
  };

  StringRef takeToken() {
    rest = skipSpaceAndComments(rest);
    StringRef taken = rest.empty() ? rest : rest.take_front(lengthOfToken(rest));
    rest = rest.drop_front(taken.size());
    return taken;
  }

  void reachDepth(size_t depth) {
    if (depth > maxDepth)
      fail("its brackets are nested more than {0} deep", maxDepth);
    if (defined)
      defined->depth = std::max(defined->depth, depth);
  }

  void followBrackets() {
    if (affineDepth && ++affineTokens > maxAffineTokens)
      fail("an affine map has more than {0} tokens", maxAffineTokens);
    if (token == "<")
      checkKeyword();
    if (size_t kind = StringRef("([{<").find(token.front()); kind != StringRef::npos) {
      closers.push_back(")]}>"[kind]);
      reachDepth(closers.size());
    } else if (!closers.empty() && token.front() == closers.back()) {
      closers.pop_back();
      if (affineDepth == closers.size())
        affineDepth.reset();
    }
  }

  /// What comes before an angle bracket. Those after a round one hold a generic op's properties.
  void checkKeyword() {
    if (!llvm::is_contained({"tensor", "dense", "array", "affine_map", "fused", ")"}, previous))
      fail("a graph has no use for '{0}<...>'", previous.take_back(maxWordLength));
    if (previous == "affine_map" && !affineDepth) {
      affineDepth = closers.size();
      affineTokens = 0;
    }
  }

  void followAliases() {
    bool isAlias = token.front() == '#' || token.front() == '!';
    if (closers.empty() && isAlias && next == "=") {
      defined = &aliases[token];
      return;
    }
    if (closers.empty() && previous != "=" &&
        llvm::is_contained({"module", "builtin.module", "func.func"}, token.trim('"')))
      defined = nullptr;
    uint64_t bytes = token.size();
    if (isAlias) {
      Alias used = aliases.lookup(token);
      reachDepth(closers.size() + used.depth + 1);
      expansion.add(used.bytes);
      bytes += used.bytes;
    }
    if (defined)
      defined->bytes += bytes;
  }

  /// For `%name#9`, the parser makes room for ten values before it asks whether there are as many.
  void countResults() {
    constexpr uint64_t bytesOfEntry = 16;
    unsigned number = 0, &largest = resultNumbers[token];
    if (!next.drop_front().getAsInteger(10, number) && number > largest)
      results.add((number - std::exchange(largest, number)) * bytesOfEntry);
  }

  void checkWord() const {
    if (token.size() > maxWordLength)
      fail("a word or a number has more than {0} characters", maxWordLength);
    // Each element of such a type would take up to 2 MiB.
    StringRef stem = token.rtrim("0123456789");
    if (stem.ends_with("i") && token.size() > stem.size() + 3)
      fail("a graph has no use for the type '{0}'", token);
    // The other dialects of the compiler would each bring their own parsers.
    auto [dialect, op] = token.split('.');
    if (llvm::isAlpha(token.front()) && !op.empty() && next != "," && next != "}" &&
        !llvm::is_contained({"sd", "func", "builtin"}, dialect))
      fail("'{0}' cannot be part of a graph, which holds named ops", token);
  }

  StringRef text, rest;
  StringRef previous, token, next;
  llvm::SmallVector<char> closers;
  /// The number of brackets around the affine map that is being read.
  std::optional<size_t> affineDepth;
  size_t affineTokens = 0;
  llvm::StringMap<Alias> aliases;
  /// The one whose definition is being read.
  Alias *defined = nullptr;
  /// A message may spell out an alias in full.
  Expansion expansion;
  /// The largest that each name of a value has had.
  llvm::StringMap<unsigned> resultNumbers;
  Expansion results;
};

} // namespace

StringRef skipSpaceAndComments(StringRef text) {
  // The lexer takes a zero byte for a space.
  auto isSpace = [](char letter) { return llvm::isSpace(letter) || letter == '\0'; };
  for (text = text.drop_while(isSpace); text.starts_with("//"); text = text.drop_while(isSpace))
    text = text.substr(text.find_first_of("\r\n"));
  return text;
}

void screenMlir(StringRef text) {
  Screen screen(text);
  try {
    screen.run();
  } catch (const Error &error) {
    fail("line {0}: {1}", screen.line(), error.what());
  }
}

} // namespace sdfuse
