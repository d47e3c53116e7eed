#include "tests/fuzz/Edits.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace sdfuse::fuzz {

static void remember(std::vector<std::string> &pool, std::string_view text) {
  auto place = std::ranges::lower_bound(pool, text);
  constexpr size_t most = 4096;
  if (pool.size() < most && (place == pool.end() || *place != text))
    pool.emplace(place, text);
}

int64_t Edits::integerFor(int64_t old) {
  auto step = static_cast<uint64_t>(below(3)) - 1;
  switch (below(4)) {
  case 0:
    return static_cast<int64_t>(old + step);
  case 1:
    return static_cast<int64_t>(below(12)) - 3;
  case 2:
    return static_cast<int64_t>(below(3)) - 1;
  default:
    constexpr unsigned exponents[] = {5, 12, 16, 20, 30, 31, 31, 32, 39, 40, 48, 53, 62, 63, 63};
    uint64_t limit = (uint64_t{1} << anyOf(exponents)) + step;
    return static_cast<int64_t>(below(4) == 0 ? -limit : limit);
  }
}

double Edits::realFor(double old) {
  const double reals[] = {-old,  old * 2, old / 3, 0.0,      -0.0,      0.5, 1e-9,
                          1e-40, 1e30,    1e300,   HUGE_VAL, -HUGE_VAL, NAN};
  return below(3) == 0 ? static_cast<double>(integerFor(1)) : anyOf(reals);
}

std::string Edits::bytesFor(std::string old) {
  size_t size = old.size();
  old.resize(size + 16);
  old.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(old.data()), size, old.size()));
  return old;
}

std::string Edits::textFor(const std::string &old) {
  auto isDigit = [](char letter) { return letter >= '0' && letter <= '9'; };
  auto isOfWord = [&](unsigned char letter) {
    return std::isalnum(letter) || letter == '_' || letter == '.' || letter == '%';
  };
  static std::vector<std::string> seen;
  std::vector<std::string_view> numbers, words;
  for (auto next = old.begin(); (next = std::find_if(next, old.end(), isOfWord)) != old.end();) {
    bool isNumber = isDigit(*next) || (*next == 'x' && isDigit(next[1]));
    next += isNumber && *next == 'x' ? 1 : 0;
    auto end = std::find_if(next, old.end(), [&](char letter) {
      return !isOfWord(letter) || (isNumber && letter == 'x');
    });
    std::string_view token = (isNumber ? numbers : words).emplace_back(next, end);
    if (!isNumber)
      remember(seen, token);
    next = end;
  }
  if (numbers.empty() || words.empty())
    return bytesFor(old);

  bool changesNumber = below(3) != 0;
  std::string_view token = anyOf(changesNumber ? numbers : words);
  std::string replacement =
      !changesNumber ? std::string(below(2) == 0 ? anyOf(words) : anyOf(seen))
      : token.find('.') != token.npos
          ? std::to_string(realFor(std::strtod(std::string(token).c_str(), nullptr)))
          : std::to_string(integerFor(std::strtoll(std::string(token).c_str(), nullptr, 10)));
  // A type or a name must often change wherever it stands, for the text to stay consistent.
  bool isEverywhere = below(2) == 0;
  std::string text = old;
  for (std::string_view other : std::views::reverse(changesNumber ? numbers : words))
    if (isEverywhere ? other == token : other.data() == token.data())
      text.replace(other.data() - old.data(), other.size(), replacement);
  return text;
}

void Edits::offerText(std::string &text, std::vector<std::string> &peers) {
  remember(peers, text);
  offer([&] { text = below(8) == 0 ? bytesFor(text) : anyOf(peers); });
}

void Edits::makeOne() {
  if (!offered.empty())
    anyOf(offered)();
  offered.clear();
}

size_t mutate(uint8_t *data, size_t size, size_t maxSize, unsigned seed,
              bool (*edit)(std::string &file, Edits &edits)) {
  Edits edits(seed);
  std::string file(data, data + size);
  if (edits.below(5) == 0 || !edit(file, edits) || file.empty() || file.size() > maxSize)
    return LLVMFuzzerMutate(data, size, maxSize);
  std::ranges::copy(file, data);
  return file.size();
}

} // namespace sdfuse::fuzz
