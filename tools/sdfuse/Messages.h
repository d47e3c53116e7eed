// The text of errors and reports.

#pragma once

#include "sdfuse/Error.h"

#include <functional>
#include <sstream>
#include <utility>

namespace sdfuse::command {

template <typename... Ts>
[[noreturn, gnu::cold]] void fail(const Ts &...parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(message.str());
}

/// Spells out control characters, which a terminal would obey.
inline std::string printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  for (unsigned char letter : text)
    if (letter < ' ' || letter == 0x7f)
      shown += {'\\', 'x', digits[letter / 16], digits[letter % 16]};
    else
      shown += static_cast<char>(letter);
  return shown;
}

inline std::string inQuotes(std::string_view text) { return "'" + printable(text) + "'"; }

/// What `show` makes of each of `entries`, with commas between.
template <typename Show = std::identity>
std::string joined(const auto &entries, Show show = {}) {
  std::string text;
  const char *separator = "";
  for (const auto &entry : entries)
    text += std::exchange(separator, ", ") + show(entry);
  return text;
}

/// The `name` of each of `entries`, in quotes.
std::string namesOf(const auto &entries) {
  return std::empty(entries) ? "none"
                             : joined(entries, [](auto &entry) { return inQuotes(entry.name); });
}

} // namespace sdfuse::command
