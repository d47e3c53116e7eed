// What the text of one cell says.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

namespace sdfuse::command {

/// An integer only where a double would round it.
using Number = std::variant<int64_t, double>;

/// The decimal mark must be a point. `true` and `false` are 1 and 0.
std::optional<Number> parseNumber(std::string_view cell);

/// With either decimal mark.
bool looksLikeNumber(std::string_view cell);
/// A number or the mark of a missing one, and so no name of a column.
bool looksLikeData(std::string_view cell);

/// Whether `digits` is such as "-12,345,678", where `mark` is the comma.
bool groupsThousands(std::string_view digits, char mark);

} // namespace sdfuse::command
