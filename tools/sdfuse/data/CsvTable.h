// The table of numbers in a CSV file, however it was saved: finds the encoding, the delimiter, the
// decimal mark, the header and the first row of data.

#pragma once

#include "tools/sdfuse/data/CsvCells.h"
#include "tools/sdfuse/data/CsvRows.h"

namespace sdfuse::command {

class CsvTable {
public:
  /// Refers to `bytes`, and starts at the first row of data.
  CsvTable(std::string_view bytes, const CsvOptions &options);

  /// A name for each column, which is empty if the file gives none.
  const std::vector<std::string> &header() const { return names; }
  /// The columns that have a name or a value in the first two rows.
  const std::vector<size_t> &usedColumns() const { return used; }

  int64_t firstRow() const { return firstLine; }

  /// Moves to the next row. After the last it refuses numbers that could be read in two ways.
  bool next();

  Number number(size_t column);
  /// Says that the cell of this row has some fault, such as "is not a number".
  [[noreturn]] void refuse(size_t column, const std::string &fault) const;

private:
  std::string placeOf(size_t column) const;
  void findFirstRow();
  void findUsedColumns(const CsvRows &second);
  void refuseNumberedHeader(const CsvRows &second) const;
  bool nextUncommented();
  /// The cell with a point as its decimal mark, and no other mark.
  std::string_view normalized(size_t column);
  void checkDecimalMarks() const;

  std::string decoded;
  std::string_view text;
  char delimiter;
  std::string decimal;
  CsvRows rows;
  int64_t firstLine = 0;
  std::vector<std::string> names;
  std::vector<size_t> used, blank;

  std::string scratch;
  /// The first cell with each mark.
  std::string firstPoint, firstComma;
  /// Some comma cannot be one that separates thousands.
  bool hasDecimalComma = false;
};

} // namespace sdfuse::command
