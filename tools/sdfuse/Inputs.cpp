#include "tools/sdfuse/Inputs.h"

#include "tools/sdfuse/Messages.h"
#include "tools/sdfuse/data/Columns.h"
#include "tools/sdfuse/data/Elements.h"
#include "tools/sdfuse/data/Files.h"
#include "tools/sdfuse/data/NumPy.h"

#include <algorithm>

namespace sdfuse::command {
namespace {

const TensorInfo *named(const std::vector<TensorInfo> &infos, std::string_view name) {
  auto found = std::ranges::find(infos, name, &TensorInfo::name);
  return found == infos.end() ? nullptr : &*found;
}

class InputReader {
public:
  InputReader(const Graph &graph, const std::vector<TensorInfo> &wanted,
              const InputRequest &request)
      : wanted(wanted), request(request), placeholders(infosOf(graph.placeholders())),
        labels(infosOf(graph.labels())) {
    for (const std::string &argument : request.columns) {
      auto [name, list] = split(argument);
      if (name.empty())
        fail("--columns takes NAME=LIST, where the names are ", namesOf(placeholders));
      columns[name] = list;
    }
    if (!request.labelColumn.empty())
      chooseLabelColumn();
  }

  NamedArrays read() && {
    // Files with a name go first, so that the others know what is left.
    for (bool withName : {true, false})
      for (const std::string &argument : request.files)
        if (auto [name, path] = split(argument); name.empty() != withName)
          readFile(name, path);
    if (!columns.empty() && !hasReadCsv)
      fail("columns were chosen, but no input comes from a CSV file");
    return std::move(arrays);
  }

private:
  /// A name may itself hold a `=`, and so may a path. The name is empty if there is none.
  std::pair<std::string, std::string> split(const std::string &argument) const {
    for (size_t at = argument.rfind('='); at != std::string::npos && at > 0;
         at = argument.rfind('=', at - 1))
      if (named(placeholders, argument.substr(0, at)))
        return {argument.substr(0, at), argument.substr(at + 1)};
    if (size_t at = argument.find('='); at != std::string::npos && !exists(argument))
      fail("the model has no input ", inQuotes(argument.substr(0, at)), "; its inputs are ",
           namesOf(placeholders));
    return {"", argument};
  }

  static bool exists(const std::string &path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored);
  }

  void chooseLabelColumn() {
    if (labels.empty() && placeholders.size() > 1)
      labels.push_back(placeholders.back());
    if (labels.size() > 1)
      fail("the model has the labels ", namesOf(labels), "; give each its own --columns");
    // A model that takes no label still has the column passed over.
    columns[labels.empty() ? "" : labels.front().name] = request.labelColumn;
  }

  std::vector<TensorInfo> unfilled() const {
    std::vector<TensorInfo> infos;
    for (const TensorInfo &info : wanted)
      if (!arrays.contains(info.name))
        infos.push_back(info);
    return infos;
  }

  void readFile(const std::string &name, const std::string &path) {
    if (!name.empty() && !named(wanted, name))
      return;
    try {
      if (arrays.contains(name))
        fail("the input ", inQuotes(name), " is given twice");
      std::vector takers = name.empty() ? unfilled() : std::vector{*named(wanted, name)};
      if (takers.empty())
        fail("no input is left to take it; the results need ", namesOf(wanted));
      InputFile file(path);
      if (isNpy(file.bytes()))
        add(takers.front(), readNpy(file.bytes()));
      else if (isNpz(file.bytes()))
        addArchive(NpzReader(file.bytes()), takers, !name.empty());
      else
        addTable(file.bytes(), takers, !name.empty());
    } catch (const Error &error) {
      fail(path == "-" ? "standard input" : path, ": ", error.what());
    }
  }

  void addArchive(const NpzReader &archive, const std::vector<TensorInfo> &takers, bool isNamed) {
    size_t before = arrays.size();
    for (const TensorInfo &taker : takers)
      for (const NpzReader::Entry &entry : archive.entries())
        if (entry.name == taker.name)
          add(taker, archive.read(entry));
    if (arrays.size() > before)
      return;
    if (archive.entries().size() != 1 ||
        (!isNamed && named(placeholders, archive.entries().front().name)))
      fail("its arrays are ", namesOf(archive.entries()), ", but the inputs are ", namesOf(takers));
    add(takers.front(), archive.read(archive.entries().front()));
  }

  void addTable(std::string_view text, const std::vector<TensorInfo> &takers, bool isNamed) {
    hasReadCsv = true;
    std::vector<ColumnUse> uses;
    for (const TensorInfo &taker : takers) {
      auto chosen = columns.find(taker.name);
      uses.push_back({taker, chosen == columns.end() ? "" : chosen->second, classesOf(taker)});
    }
    std::vector<std::string> passedOver;
    for (const auto &[name, list] : columns)
      if (!isNamed && !named(wanted, name))
        passedOver.push_back(list);
    for (auto &[name, array] : readColumns(text, request.csv, uses, passedOver))
      arrays[name] = std::move(array);
  }

  /// The width of a label's one-hot rows, or 0 for any other input.
  int64_t classesOf(const TensorInfo &info) const {
    return named(labels, info.name) && info.shape.size() == 2 && info.shape[1] > 1 ? info.shape[1]
                                                                                   : 0;
  }

  void add(const TensorInfo &taker, Array array) {
    if (int64_t classes = classesOf(taker); classes > 0 && array.shape().size() == 1)
      array = oneHot(array, classes);
    arrays[taker.name] = convert(std::move(array), taker.dtype);
  }

  const std::vector<TensorInfo> &wanted;
  const InputRequest &request;
  std::vector<TensorInfo> placeholders, labels;
  std::map<std::string, std::string> columns;
  bool hasReadCsv = false;
  NamedArrays arrays;
};

} // namespace

NamedArrays readInputs(const Graph &graph, const std::vector<TensorInfo> &wanted,
                       const InputRequest &request) {
  return InputReader(graph, wanted, request).read();
}

std::vector<ArrayView> inCallingOrder(const NamedArrays &arrays,
                                      const std::vector<TensorInfo> &wanted) {
  std::vector<ArrayView> views;
  for (const TensorInfo &info : wanted) {
    auto found = arrays.find(info.name);
    if (found == arrays.end() && !info.hasDefault)
      fail("the input ", inQuotes(info.name), " (", describeType(info), ") is missing; give it as ",
           info.name, "=FILE");
    views.push_back(found == arrays.end() ? ArrayView() : found->second.view());
  }
  while (!views.empty() && views.back().isAbsent())
    views.pop_back();
  return views;
}

std::vector<TensorInfo> infosOf(const std::vector<Value> &values) {
  std::vector<TensorInfo> infos(values.size());
  std::ranges::transform(values, infos.begin(), &Value::info);
  return infos;
}

} // namespace sdfuse::command
