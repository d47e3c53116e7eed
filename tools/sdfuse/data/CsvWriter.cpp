#include "tools/sdfuse/data/CsvWriter.h"

#include "tools/sdfuse/Messages.h"

#include <csv.h>

#include <algorithm>
#include <charconv>
#include <deque>

namespace sdfuse::command {
namespace {

int64_t rowsOf(const NamedArray &named) {
  return named.array.shape().empty() ? 1 : named.array.shape()[0];
}

int64_t columnsOf(const Array &array) {
  return array.shape().empty() ? 1 : elementCount(ShapeRef(array.shape()).subspan(1));
}

std::string headerCell(const std::string &name) {
  // A spreadsheet would run a name that starts like a formula.
  std::string text = (name.find_first_of("=+-@") == 0 ? "'" : "") + printable(name);
  if (text.find_first_of(",;\" ") == std::string::npos)
    return text;
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

/// Each cell is followed by a comma.
void appendCells(std::string &line, const Array &array, int64_t row) {
  withNativeType(array.dtype(), [&]<typename T>(T) {
    int64_t columns = columnsOf(array);
    for (T element : std::span(static_cast<const T *>(array.data()) + row * columns, columns)) {
      char digits[32];
      line.append(digits, std::to_chars(digits, std::end(digits), +element).ptr) += ',';
    }
  });
}

void endLine(std::string &line, std::ostream &stream) {
  if (!line.empty())
    line.back() = '\n';
  stream << line;
  line.clear();
}

void writeTable(std::span<const NamedArray> table, std::ostream &stream) {
  std::deque<Array> widened;
  std::vector<const Array *> arrays;
  std::string line;
  for (const auto &[name, array] : table) {
    DType native = nativeDType(array.dtype());
    arrays.push_back(native == array.dtype() ? &array
                                             : &widened.emplace_back(convert(array, native)));
    for (int64_t column = 0; column < columnsOf(array); ++column)
      line +=
          headerCell(array.shape().size() < 2 ? name : name + "[" + std::to_string(column) + "]") +
          ',';
  }
  bool hasColumns = !line.empty();
  endLine(line, stream);
  for (int64_t row = 0; hasColumns && stream && row < rowsOf(table.front()); ++row) {
    for (const Array *array : arrays)
      appendCells(line, *array, row);
    endLine(line, stream);
  }
}

} // namespace

void writeCsv(const std::vector<NamedArray> &arrays, std::ostream &stream) {
  for (auto first = arrays.begin(); first != arrays.end();) {
    auto end = std::find_if(first, arrays.end(),
                            [&](const NamedArray &next) { return rowsOf(next) != rowsOf(*first); });
    stream << (first == arrays.begin() ? "" : "\n");
    writeTable({std::exchange(first, end), end}, stream);
  }
}

} // namespace sdfuse::command
