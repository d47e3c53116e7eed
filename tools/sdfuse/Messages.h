// The text of errors and reports.

#pragma once

#include "sdfuse/Error.h"

#include <sstream>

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

/// The `name` of each of `entries`, in quotes.
std::string namesOf(const auto &entries) {
  std::string names;
  for (const auto &entry : entries)
    names += (names.empty() ? "" : ", ") + inQuotes(entry.name);
  return names.empty() ? "none" : names;
}

} // namespace sdfuse::command
