// Cuts text into rows of cells.

#pragma once

#include <csv.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sdfuse::command {

/// What is empty or absent is detected.
struct CsvOptions {
  std::string delimiter;
  std::string decimal;
  std::optional<int64_t> skipRows;
};

class CsvRows {
public:
  /// Refers to `text`. As a delimiter, a space stands for any run of spaces.
  CsvRows(std::string_view text, char delimiter, int64_t skippedLines);
  CsvRows(const CsvRows &) = delete;
  ~CsvRows();

  /// Moves to the next row that has anything in it, and says whether there is one.
  bool next();

  /// The line that the row starts on, counted from 1.
  int64_t line() const { return firstLine; }
  /// Up to the last cell that is not empty.
  size_t size() const { return ends.size(); }
  /// Without the spaces around it. Empty beyond the last.
  std::string_view operator[](size_t column) const;
  /// The text ended inside a quoted cell, which starts in the row at `line`.
  bool hasOpenQuote() const { return !isComplete; }

private:
  std::string_view takeLine();
  void readRow();

  std::unique_ptr<csv_parser> parser;
  std::string_view rest;
  int64_t linesRead = 0, firstLine = 0;
  /// The row's cells end to end, and where each ends.
  std::string cells;
  std::vector<size_t> ends;
  bool isComplete = true;
};

} // namespace sdfuse::command
