#include "tools/sdfuse/data/CsvRows.h"

#include <algorithm>
#include <utility>

namespace sdfuse::command {

CsvRows::CsvRows(std::string_view text, char delimiter, int64_t skippedLines)
    : parser(std::make_unique<csv_parser>()), rest(text) {
  csv_init(parser.get(), CSV_REPALL_NL);
  csv_set_delim(parser.get(), delimiter);
  // libcsv's buffer grows by this much at a time, which for a long cell must not be a little.
  csv_set_blk_size(parser.get(), text.size() / 16 + 64);
  while (linesRead < skippedLines && !rest.empty())
    takeLine();
}

CsvRows::~CsvRows() { csv_free(parser.get()); }

std::string_view CsvRows::takeLine() {
  size_t length =
      std::ranges::find_if(rest, [](char letter) { return letter == '\n' || letter == '\r'; }) -
      rest.begin();
  size_t ending = rest.substr(length).starts_with("\r\n") ? 2 : 1;
  ++linesRead;
  return std::exchange(rest, rest.substr(std::min(length + ending, rest.size()))).substr(0, length);
}

void CsvRows::readRow() {
  auto onCell = [](void *data, size_t size, void *self) {
    auto &rows = *static_cast<CsvRows *>(self);
    std::string_view cell(static_cast<const char *>(data), size);
    cell.remove_prefix(std::min(cell.find_first_not_of(" \t"), cell.size()));
    cell = cell.substr(0, cell.find_last_not_of(" \t") + 1);
    if (!cell.empty() || csv_get_delim(rows.parser.get()) != ' ')
      rows.ends.push_back(rows.cells.append(cell).size());
  };
  auto onRow = [](int, void *self) { static_cast<CsvRows *>(self)->isComplete = true; };

  cells.clear();
  ends.clear();
  firstLine = linesRead + 1;
  // A line at a time, so that we know each row's.
  for (isComplete = false; !isComplete && !rest.empty();)
    for (std::string_view part : {takeLine(), std::string_view("\n")})
      if (csv_parse(parser.get(), part.data(), part.size(), onCell, onRow, this) != part.size())
        throw std::bad_alloc();
  while (!ends.empty() && (*this)[ends.size() - 1].empty())
    ends.pop_back();
}

bool CsvRows::next() {
  while (!rest.empty()) {
    readRow();
    if (isComplete && !ends.empty())
      return true;
  }
  return false;
}

std::string_view CsvRows::operator[](size_t column) const {
  if (column >= ends.size())
    return {};
  size_t start = column == 0 ? 0 : ends[column - 1];
  return std::string_view(cells).substr(start, ends[column] - start);
}

} // namespace sdfuse::command
