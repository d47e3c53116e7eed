#include "tools/sdfuse/data/CsvCells.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

namespace sdfuse::command {

static bool isWord(std::string_view cell, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::ranges::equal(cell, word, {},
                              [](unsigned char each) { return std::tolower(each); });
  });
}

std::optional<Number> parseNumber(std::string_view cell) {
  if (constexpr std::string_view minusSign = "\u2212"; cell.starts_with(minusSign))
    return parseNumber("-" + std::string(cell.substr(minusSign.size())));
  if (cell.starts_with('+') && !cell.starts_with("+-"))
    cell.remove_prefix(1);
  double real = 0;
  auto [end, error] = std::from_chars(cell.begin(), cell.end(), real);
  if (error != std::errc() || end != cell.end())
    return isWord(cell, {"true", "false"}) ? std::optional<Number>(isWord(cell, {"true"}) ? 1 : 0)
                                           : std::nullopt;
  constexpr double largestExact = 0x1p53;
  if (int64_t integer = 0; std::abs(real) >= largestExact)
    if (auto whole = std::from_chars(cell.begin(), cell.end(), integer);
        whole.ec == std::errc() && whole.ptr == cell.end())
      return integer;
  return real;
}

bool looksLikeNumber(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return parseNumber(text).has_value();
}

bool looksLikeData(std::string_view cell) {
  return looksLikeNumber(cell) || isWord(cell, {"na", "n/a", "#n/a", "null", "none", "?"});
}

bool groupsThousands(std::string_view digits, char mark) {
  digits.remove_prefix(std::min(digits.find_first_not_of("+-"), digits.size()));
  size_t first = digits.find(mark);
  if (first < 1 || first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0)
    return false;
  for (size_t at = 0; at < digits.size(); ++at)
    if (at % 4 == first % 4 ? digits[at] != mark : digits[at] < '0' || digits[at] > '9')
      return false;
  return true;
}

} // namespace sdfuse::command
