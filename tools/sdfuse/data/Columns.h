// Shares the columns of a CSV file among inputs, and reads them.

#pragma once

#include "tools/sdfuse/data/CsvRows.h"
#include "tools/sdfuse/data/Elements.h"

#include "sdfuse/TensorInfo.h"

namespace sdfuse::command {

struct ColumnUse {
  TensorInfo input;
  /// Such as "2-4,age". If it is empty, the input takes the columns that the header names after it,
  /// or else the next of those that are left.
  std::string list;
  /// If it is not 0, a single column holds a class number, and becomes a one-hot row this wide.
  int64_t classes = 0;
};

/// An array for each use that got columns, with an example from each row. The columns of the lists
/// `passedOver` go to no input.
std::vector<NamedArray> readColumns(std::string_view bytes, const CsvOptions &options,
                                    const std::vector<ColumnUse> &uses,
                                    const std::vector<std::string> &passedOver);

} // namespace sdfuse::command
