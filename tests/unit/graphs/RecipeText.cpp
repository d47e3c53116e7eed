// Recipes as text. A line is words, and a word is a list with commas, which may follow `key=`.

#include "Recipe.h"

#include <algorithm>
#include <charconv>
#include <sstream>

namespace sdfuse::test {
namespace {

const Names kindNames = {"placeholder", "variable", "constant"};

std::string spell(const std::string &word) { return word; }
std::string spell(DType dtype) { return toString(dtype); }
std::string spell(bool flag) { return flag ? "1" : "0"; }

/// In the fewest digits that read back as the same number.
std::string spell(auto number) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number).ptr};
}

template <typename T>
std::string joined(const std::vector<T> &items) {
  std::string text;
  for (const T &item : items)
    text += (text.empty() ? "" : ",") + spell(item);
  return text;
}

template <typename T>
std::string field(const std::string &key, const std::vector<T> &items) {
  return items.empty() ? "" : " " + key + "=" + joined(items);
}

std::ostream &operator<<(std::ostream &out, const Source &source) {
  Names extents;
  for (int64_t extent : source.shape)
    extents.push_back((source.dynamicAxes.contains(std::ssize(extents)) ? "?" : "") +
                      spell(extent));
  out << source.name << " = " << kindNames[static_cast<size_t>(source.kind)] << ' '
      << spell(source.dtype) << field("shape", extents);
  if (source.listed)
    return out << " list=" << joined(*source.listed);
  Doubles planted;
  for (auto [position, value] : source.planted)
    planted.insert(planted.end(), {static_cast<double>(position), value});
  return out << field(source.isWhole ? "whole" : "real", Doubles{source.low, source.high})
             << " seed=" << source.seed << field("plant", planted);
}

std::ostream &operator<<(std::ostream &out, const Step &step) {
  const Arguments &given = step.arguments;
  out << joined(step.results) << " = " << step.op;
  if (!step.operands.empty())
    out << ' ' << joined(step.operands);
  return out << field("iargs", given.iargs) << field("targs", given.targs)
             << field("bargs", given.bargs) << field("dargs", given.dargs);
}

Names split(const std::string &list) {
  std::istringstream in(list);
  Names items;
  for (std::string item; std::getline(in, item, ',');)
    items.push_back(item);
  return items;
}

template <typename T>
T parse(const std::string &word) {
  if constexpr (std::is_same_v<T, DType>)
    return dtypeFromName(word);
  else if constexpr (std::is_floating_point_v<T>)
    return std::stod(word);
  else
    return static_cast<T>(std::stoll(word));
}

/// The words of a line after its op. The one that has no key has the key "".
class Fields {
public:
  explicit Fields(std::istream &words) {
    for (std::string word; words >> word;) {
      size_t sign = word.find('=');
      lists[sign == std::string::npos ? "" : word.substr(0, sign)] = split(word.substr(sign + 1));
    }
  }

  bool has(const std::string &key) const { return lists.contains(key); }
  Names words(const std::string &key) const { return has(key) ? lists.at(key) : Names(); }

  template <typename T>
  std::vector<T> get(const std::string &key) const {
    std::vector<T> items;
    std::ranges::transform(words(key), std::back_inserter(items), parse<T>);
    return items;
  }

private:
  std::map<std::string, Names> lists;
};

Source readSource(const Name &name, Source::Kind kind, const Fields &fields) {
  Source source{name, kind, fields.get<DType>("").at(0)};
  for (const std::string &extent : fields.words("shape")) {
    bool isDynamic = extent.starts_with('?');
    if (isDynamic)
      source.dynamicAxes.insert(std::ssize(source.shape));
    source.shape.push_back(parse<int64_t>(extent.substr(isDynamic ? 1 : 0)));
  }
  if (fields.has("list")) {
    source.listed = fields.get<double>("list");
    return source;
  }
  source.isWhole = fields.has("whole");
  Doubles bounds = fields.get<double>(source.isWhole ? "whole" : "real");
  source.low = bounds.at(0);
  source.high = bounds.at(1);
  source.seed = fields.get<uint64_t>("seed").at(0);
  Doubles planted = fields.get<double>("plant");
  for (size_t i = 0; i < planted.size(); i += 2)
    source.planted[static_cast<int64_t>(planted[i])] = planted.at(i + 1);
  return source;
}

} // namespace

std::string toString(const Recipe &recipe) {
  std::ostringstream out;
  for (const Source &source : recipe.sources)
    out << source << '\n';
  for (const Step &step : recipe.steps)
    out << step << '\n';
  out << "return " << joined(recipe.results) << (recipe.fuse ? "\n" : " fuse=0\n");
  return out.str();
}

Recipe readRecipe(std::istream &in) {
  Recipe recipe;
  for (std::string line; std::getline(in, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    std::string names, sign, op;
    if (!(words >> names))
      continue;
    if (names == "return") {
      Fields fields(words);
      recipe.results = fields.words("");
      recipe.fuse = fields.words("fuse") != Names{"0"};
      return recipe;
    }
    if (!(words >> sign >> op) || sign != "=")
      throw std::invalid_argument("cannot read the line '" + line + "'");
    Fields fields(words);
    if (auto kind = std::ranges::find(kindNames, op); kind != kindNames.end())
      recipe.sources.push_back(
          readSource(names, static_cast<Source::Kind>(kind - kindNames.begin()), fields));
    else
      recipe.steps.push_back({op,
                              fields.words(""),
                              {fields.get<int64_t>("iargs"), fields.get<double>("targs"),
                               fields.get<bool>("bargs"), fields.get<DType>("dargs")},
                              split(names)});
  }
  throw std::invalid_argument("the recipe has no line that starts with 'return'");
}

} // namespace sdfuse::test
