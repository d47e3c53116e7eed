#include "tools/sdfuse/data/CsvTable.h"

#include "tools/sdfuse/Messages.h"

#include <iconv.h>

#include <algorithm>
#include <span>

namespace sdfuse::command {
namespace {

constexpr size_t npos = std::string_view::npos;

/// Excel's "Unicode text" and Windows PowerShell write UTF-16, with a byte-order mark.
std::string fromUtf16(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF"))
    return "";
  std::string text(bytes.size() / 2 * 3, '\0');
  char *from = const_cast<char *>(bytes.data()), *to = text.data();
  size_t fromLeft = bytes.size(), toLeft = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from, &fromLeft, &to, &toLeft);
  iconv_close(converter);
  if (fromLeft > 0)
    fail("it starts as UTF-16 does, but is not");
  text.resize(text.size() - toLeft);
  return text;
}

std::string_view checkedText(std::string_view text) {
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  if (text.substr(0, 1024).find('\0') != npos)
    fail("it is neither text nor a .npy or .npz file");
  text.remove_prefix(text.starts_with(byteOrderMark) ? byteOrderMark.size() : 0);
  return text;
}

/// A comma at either end more likely sets off an empty cell than marks decimals.
bool isOneNumber(std::string_view cell) {
  return !cell.starts_with(',') && !cell.ends_with(',') && looksLikeNumber(cell);
}

/// The one that finds most numbers in one of the first rows. With decimal commas a semicolon finds
/// at least as many as a comma does, so it comes first.
char detectDelimiter(std::string_view text, int64_t skippedLines) {
  constexpr int sampledRows = 100;
  constexpr size_t sampledNumbers = 1000;
  std::pair<char, size_t> best{',', 0};
  for (char candidate : {'\t', ';', '|', ',', ' '}) {
    CsvRows rows(text, candidate, skippedLines);
    size_t numbers = 0, widest = 0;
    for (int row = 0; row < sampledRows && numbers < sampledNumbers && rows.next(); ++row) {
      size_t before = numbers;
      for (size_t column = 0; column < rows.size(); ++column)
        numbers += isOneNumber(rows[column]) ? 1 : 0;
      widest = std::max(widest, numbers - before);
    }
    if (widest > best.second)
      best = {candidate, widest};
  }
  return best.first;
}

char delimiterOf(std::string_view text, const CsvOptions &options) {
  if (options.delimiter.empty())
    return detectDelimiter(text, options.skipRows.value_or(0));
  if (options.delimiter == "tab" || options.delimiter == "\\t")
    return '\t';
  if (options.delimiter.size() != 1)
    fail("the delimiter must be one character, or 'tab'");
  return options.delimiter[0];
}

} // namespace

CsvTable::CsvTable(std::string_view bytes, const CsvOptions &options)
    : decoded(fromUtf16(bytes)), text(checkedText(decoded.empty() ? bytes : decoded)),
      delimiter(delimiterOf(text, options)), decimal(options.decimal),
      rows(text, delimiter, options.skipRows.value_or(0)) {
  findFirstRow();
  CsvRows second(text, delimiter, firstLine);
  second.next();
  findUsedColumns(second);
  if (!options.skipRows && used.size() > 1)
    refuseNumberedHeader(second);
}

bool CsvTable::nextUncommented() {
  while (rows.next())
    if (rows[0] != "#" && !rows[0].starts_with("# "))
      return true;
  if (rows.hasOpenQuote())
    fail("row ", rows.line(), ": a quote is never closed");
  return false;
}

void CsvTable::findFirstRow() {
  auto hasData = [&] {
    for (size_t column = 0; column < rows.size(); ++column)
      if (looksLikeData(rows[column]))
        return true;
    return false;
  };
  // Above the data, the header is the last row of several cells; the others are titles.
  while (true) {
    if (!nextUncommented())
      fail("it has no row of numbers");
    if (hasData())
      break;
    if (rows.size() < 2 && names.size() > 1)
      continue;
    names.clear();
    for (size_t column = 0; column < rows.size(); ++column)
      names.emplace_back(rows[column]);
  }
  firstLine = rows.line();
  if (names.size() < rows.size())
    names.assign(rows.size(), "");
}

/// The second row tells an empty column from a cell that the first row lacks.
void CsvTable::findUsedColumns(const CsvRows &second) {
  for (size_t column = 0; column < names.size(); ++column) {
    bool isBlank = names[column].empty() && rows[column].empty() && second[column].empty();
    (isBlank ? blank : used).push_back(column);
  }
}

/// pandas names the columns of an array 0, 1, 2 and so on.
void CsvTable::refuseNumberedHeader(const CsvRows &second) const {
  for (size_t position = 0; position < used.size(); ++position)
    if (rows[used[position]] != std::to_string(position) || !names[used[position]].empty())
      return;
  for (size_t column = 0; column < second.size(); ++column)
    if (second[column].find_first_of(".,") != npos)
      fail("row ", firstLine, " counts from 0, so it may be a header; give --skip-rows ", firstLine,
           " if it is, and --skip-rows ", firstLine - 1, " if it is data");
}

bool CsvTable::next() {
  if (!nextUncommented()) {
    checkDecimalMarks();
    return false;
  }
  if (rows.size() == 1 && used.size() > 1 && !looksLikeData(rows[0]))
    refuse(0, "stands alone among the rows of numbers");
  // A short row must cost little, however wide the first is.
  std::span reached(blank.begin(), std::ranges::lower_bound(blank, rows.size()));
  auto filled = std::ranges::find_if(reached, [&](size_t column) { return !rows[column].empty(); });
  if (filled != reached.end() || rows.size() > names.size())
    refuse(filled != reached.end() ? *filled : rows.size() - 1,
           "is in a column that is empty in row " + std::to_string(firstLine) +
               ", where the data starts; if that is a title or a header, give --skip-rows " +
               std::to_string(firstLine));
  return true;
}

std::string CsvTable::placeOf(size_t column) const {
  std::string_view cell = rows[column];
  // Cuts a long cell between two characters of UTF-8.
  size_t shown = 40;
  while (shown > 1 && shown < cell.size() && (cell[shown] & 0xC0) == 0x80)
    --shown;
  return "row " + std::to_string(rows.line()) + ", column " + std::to_string(column + 1) + ": " +
         (cell.empty() ? "the cell" : inQuotes(cell.substr(0, shown)));
}

void CsvTable::refuse(size_t column, const std::string &fault) const {
  fail(placeOf(column), " ", fault);
}

std::string_view CsvTable::normalized(size_t column) {
  std::string_view cell = rows[column];
  if (!decimal.empty()) {
    char grouping = decimal == "," ? '.' : ',';
    scratch = cell;
    if (groupsThousands(cell.substr(0, cell.find(decimal)), grouping))
      std::erase(scratch, grouping);
    else if (cell.find(grouping) != npos)
      refuse(column, "is not a number whose decimal mark is " + inQuotes(decimal));
  } else if (cell.find(',') == npos) {
    if (firstPoint.empty() && cell.find('.') != npos)
      firstPoint = placeOf(column);
    return cell;
  } else {
    if (cell.find('.') != npos || std::ranges::count(cell, ',') > 1)
      refuse(column, "is not a plain number; if it groups thousands, give --decimal");
    if (firstComma.empty())
      firstComma = placeOf(column);
    hasDecimalComma |= !groupsThousands(cell, ',');
    scratch = cell;
  }
  std::ranges::replace(scratch, ',', '.');
  return scratch;
}

void CsvTable::checkDecimalMarks() const {
  if (!firstComma.empty() && !firstPoint.empty())
    fail(firstComma, " has a comma, and ", firstPoint,
         " has a point; give --decimal to say which is the decimal mark");
  if (!firstComma.empty() && !hasDecimalComma)
    fail(firstComma, " may have a decimal comma or may group thousands; give --decimal , or ",
         "--decimal .");
}

Number CsvTable::number(size_t column) {
  if (std::optional<Number> parsed = parseNumber(normalized(column)))
    return *parsed;
  if (rows[column].empty())
    refuse(column, "is empty");
  refuse(column, rows.line() > firstLine
                     ? "is not a number"
                     : "is not a number; if the row is a title or a header, give --skip-rows " +
                           std::to_string(firstLine));
}

} // namespace sdfuse::command
