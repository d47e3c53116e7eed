#include "tests/fuzz/Findings.h"
#include "tools/sdfuse/data/Columns.h"

#include <algorithm>

using namespace sdfuse;
using command::ColumnUse;

static const TensorInfo anyRank{.name = "x", .dtype = DType::Float64, .hasRank = false},
    pairs{"x", DType::Float32, {dynamic, 2}}, rows{"x", DType::Float16, {dynamic, dynamic}},
    images{"x", DType::UInt8, {dynamic, 2, dynamic}}, label{"y", DType::Float32, {dynamic, 3}},
    counts{"n", DType::Int64, {dynamic}},
    flag{.name = "flag", .dtype = DType::Bool, .hasDefault = true};

static const std::vector<ColumnUse> models[] = {
    {{anyRank}},       {{pairs}, {label, "", 3}},  {{rows, "2-"}, {label, "1", 3}},
    {{counts}},        {{images}, {counts, "n"}},  {{pairs, "a,3"}},
    {{pairs}, {flag}}, {{pairs}, {counts}, {flag}}};

static const command::CsvOptions options[] = {
    {}, {}, {}, {}, {",", "."}, {";", ","}, {" "}, {.delimiter = "tab", .skipRows = 1}};

static void check(const command::NamedArray &read, const std::vector<ColumnUse> &uses) {
  const TensorInfo &input = std::ranges::find(uses, read.name, [](const ColumnUse &use) {
                              return use.input.name;
                            })->input;
  auto fits = [](int64_t has, int64_t wanted) { return wanted == dynamic || has == wanted; };
  fuzz::require(read.array.dtype() == input.dtype &&
                    (!input.hasRank || std::ranges::equal(read.array.shape(), input.shape, fits)),
                "an array has the type of its input");
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  // The length chooses, so that a changed byte meets the same model and options.
  const std::vector<ColumnUse> &uses = models[size % std::size(models)];
  const command::CsvOptions &given = options[size / std::size(models) % std::size(options)];
  std::vector<std::string> passedOver(size % 5 == 0 ? 1 : 0, "1");
  fuzz::succeeds([&] {
    for (const command::NamedArray &read : readColumns({data, size}, given, uses, passedOver))
      check(read, uses);
  });
  return 0;
}
