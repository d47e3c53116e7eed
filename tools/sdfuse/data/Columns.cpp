#include "tools/sdfuse/data/Columns.h"

#include "tools/sdfuse/Messages.h"
#include "tools/sdfuse/data/CsvTable.h"

#include <algorithm>
#include <charconv>

namespace sdfuse::command {
namespace {

using Columns = std::vector<size_t>;

std::optional<size_t> parseCount(std::string_view text) {
  size_t count = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() ? std::optional(count) : std::nullopt;
}

/// `item` is a name in the header, a number, or a range whose end may be left out.
void appendColumns(Columns &columns, const std::string &item, const CsvTable &table) {
  const std::vector<std::string> &header = table.header();
  if (auto named = std::ranges::find(header, item); named != header.end() && !item.empty()) {
    if (std::ranges::count(header, item) > 1)
      fail("it has several columns named ", inQuotes(item));
    return columns.push_back(named - header.begin());
  }
  size_t dash = item.find('-');
  std::optional<size_t> first = parseCount(item.substr(0, dash)), last = first;
  if (dash != std::string::npos)
    last = dash + 1 == item.size() ? header.size() : parseCount(item.substr(dash + 1));
  if (!first || !last || *first < 1 || *first > *last || *last > header.size())
    fail("it has no column ", inQuotes(item), "; its columns are 1 to ", header.size());
  for (size_t number = *first; number <= *last; ++number)
    columns.push_back(number - 1);
}

Columns parseList(const std::string &list, const CsvTable &table) {
  Columns columns;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');)
    appendColumns(columns, item, table);
  return columns;
}

/// The columns called `name`, or `name[0]`, `name[1]` and so on, in the order of those numbers.
Columns namedAfter(const std::string &name, const CsvTable &table) {
  Columns columns;
  std::string start = name + "[";
  for (size_t column : table.usedColumns())
    if (table.header()[column] == name || table.header()[column].starts_with(start))
      columns.push_back(column);
  std::ranges::sort(columns, {}, [&](size_t column) {
    std::string_view subscript = std::string_view(table.header()[column]).substr(name.size());
    return std::pair(subscript.ends_with(']')
                         ? parseCount(subscript.substr(1, subscript.size() - 2))
                         : std::nullopt,
                     column);
  });
  return columns;
}

/// The elements of one example, if the shape says.
std::optional<size_t> widthOf(const TensorInfo &input) {
  ShapeRef example = ShapeRef(input.shape).subspan(input.shape.empty() ? 0 : 1);
  if (!input.hasRank || std::ranges::count(example, dynamic) > 0)
    return std::nullopt;
  return elementCount(example);
}

/// Collects the elements of one input.
class Taker {
public:
  explicit Taker(const ColumnUse &use) : use(&use) {}

  bool isOneHot() const { return use->classes > 0 && columns.size() == 1; }

  void readRow(CsvTable &table) {
    withNativeType(use->input.dtype, [&]<typename T>(T) {
      size_t start = bytes.size();
      bytes.resize(start + width() * sizeof(T));
      T *row = reinterpret_cast<T *>(bytes.data() + start);
      if (isOneHot())
        row[classIn(table)] = 1;
      else
        for (size_t column : columns)
          *row++ = element<T>(table, column, use->input.dtype);
    });
  }

  Array finish(int64_t rows) {
    Shape shape = shapeFor(rows, static_cast<int64_t>(width()));
    std::vector<std::byte> elements = std::move(bytes);
    return convert(Array(ArrayView{elements.data(), nativeDType(use->input.dtype), shape}),
                   use->input.dtype);
  }

  const ColumnUse *use;
  Columns columns;

private:
  size_t width() const { return isOneHot() ? use->classes : columns.size(); }

  template <typename T>
  static T element(CsvTable &table, size_t column, DType dtype) {
    std::optional<T> fitted =
        std::visit([](auto number) { return exactly<T>(number); }, table.number(column));
    if (!fitted || overflows16Bits(static_cast<float>(*fitted), dtype))
      table.refuse(column, "is no " + toString(dtype));
    return *fitted;
  }

  int64_t classIn(CsvTable &table) const {
    auto number = element<double>(table, columns.front(), DType::Float64);
    std::optional<int64_t> position = exactly<int64_t>(number);
    if (!position || *position < 0 || *position >= use->classes)
      table.refuse(columns.front(), "is no class from 0 to " + std::to_string(use->classes - 1));
    return *position;
  }

  Shape shapeFor(int64_t rows, int64_t width) const {
    const TensorInfo &input = use->input;
    if (!input.hasRank)
      return {rows, width};
    // A vector may be a row as well as a column.
    if (input.shape.size() == 1 && rows == 1)
      std::swap(rows, width);
    Shape shape = input.shape;
    if (!shape.empty() && shape[0] == dynamic)
      shape[0] = rows;
    if (auto open = std::ranges::find(shape, dynamic); std::ranges::count(shape, dynamic) == 1) {
      *open = 1;
      *open = rows * width / std::max<int64_t>(elementCount(shape), 1);
    }
    if (std::ranges::count(shape, dynamic) > 0)
      fail("a row cannot show the extents of the input ", inQuotes(input.name), " (",
           describeType(input), "); use a .npy file");
    if (elementCount(shape) != rows * width || (!shape.empty() && shape[0] != rows))
      fail("it gives ", rows, " rows of ", width, " numbers to the input ", inQuotes(input.name),
           ", which is ", describeType(input));
    return shape;
  }

  std::vector<std::byte> bytes;
};

std::string describeNeeds(const std::vector<Taker *> &takers) {
  std::string needs;
  for (const Taker *taker : takers) {
    std::optional<size_t> width = widthOf(taker->use->input);
    needs += (needs.empty() ? "" : ", ") + inQuotes(taker->use->input.name) + " takes " +
             (width ? std::to_string(*width) : "any number");
  }
  return needs;
}

/// Nothing if an input does not say.
std::optional<size_t> totalWidth(const std::vector<Taker *> &takers) {
  size_t total = 0;
  for (const Taker *taker : takers) {
    std::optional<size_t> width = widthOf(taker->use->input);
    if (!width)
      return std::nullopt;
    total += *width;
  }
  return total;
}

/// Gives `left` to `takers` in order. The last ones go without if they have defaults.
void shareOut(std::span<const size_t> left, std::vector<Taker *> takers, const CsvTable &table) {
  while (takers.size() > (left.empty() ? 0 : 1) && takers.back()->use->input.hasDefault &&
         totalWidth(takers) != left.size())
    takers.pop_back();
  if (takers.empty() || (left.empty() && takers.size() > 1))
    return;
  std::optional<size_t> needed = totalWidth(takers);
  // pandas and R write the rows' labels in a first column that has no name.
  if (needed == left.size() - 1 && left[0] == 0 && table.header()[0].empty() &&
      !table.header().back().empty())
    left = left.subspan(1);
  if (takers.size() == 1 && (!needed || takers[0]->use->input.shape.size() == 1 ||
                             (left.size() == 1 && takers[0]->use->classes > 0)))
    return takers[0]->columns.assign(left.begin(), left.end());
  if (needed != left.size())
    fail("row ", table.firstRow(), " has ", left.size(), " columns for the inputs, but ",
         describeNeeds(takers), "; see --columns, --label-column, --delimiter and --skip-rows");
  for (Taker *taker : takers) {
    size_t width = *widthOf(taker->use->input);
    taker->columns.assign(left.begin(), left.begin() + static_cast<ptrdiff_t>(width));
    left = left.subspan(width);
  }
}

std::vector<Taker> assignColumns(const CsvTable &table, const std::vector<ColumnUse> &uses,
                                 const std::vector<std::string> &passedOver) {
  std::vector<Taker> takers(uses.begin(), uses.end());
  std::vector<bool> isTaken(table.header().size());
  for (const std::string &list : passedOver)
    for (size_t column : parseList(list, table))
      isTaken[column] = true;
  std::vector<Taker *> waiting;
  for (Taker &taker : takers) {
    const ColumnUse &use = *taker.use;
    taker.columns =
        use.list.empty() ? namedAfter(use.input.name, table) : parseList(use.list, table);
    // One of several features may well be called what they all are.
    if (std::optional<size_t> width = widthOf(use.input);
        use.list.empty() && width != taker.columns.size() && !taker.isOneHot() &&
        (width || taker.columns.size() == 1))
      taker.columns.clear();
    for (size_t column : taker.columns)
      isTaken[column] = true;
    if (taker.columns.empty())
      waiting.push_back(&taker);
  }
  Columns left;
  std::ranges::copy_if(table.usedColumns(), std::back_inserter(left),
                       [&](size_t column) { return !isTaken[column]; });
  shareOut(left, waiting, table);
  std::erase_if(takers, [](const Taker &taker) { return taker.columns.empty(); });
  return takers;
}

} // namespace

std::vector<NamedArray> readColumns(std::string_view bytes, const CsvOptions &options,
                                    const std::vector<ColumnUse> &uses,
                                    const std::vector<std::string> &passedOver) {
  CsvTable table(bytes, options);
  std::vector<Taker> takers = assignColumns(table, uses, passedOver);
  int64_t rows = 0;
  do {
    for (Taker &taker : takers)
      taker.readRow(table);
    ++rows;
  } while (table.next());
  std::vector<NamedArray> arrays;
  arrays.reserve(takers.size());
  for (Taker &taker : takers)
    arrays.push_back({taker.use->input.name, taker.finish(rows)});
  return arrays;
}

} // namespace sdfuse::command
