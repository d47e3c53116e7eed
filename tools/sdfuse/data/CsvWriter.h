#pragma once

#include "tools/sdfuse/data/Elements.h"

#include <iosfwd>

namespace sdfuse::command {

/// Writes a header, and a row for each position along the first axis. Neighbours with as many rows
/// share a table, and an empty line starts the next. Numbers read back to the same bits.
void writeCsv(const std::vector<NamedArray> &arrays, std::ostream &stream);

} // namespace sdfuse::command
