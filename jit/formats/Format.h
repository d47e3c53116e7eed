// What `load` and `save` need of a file format. Formats.cpp has the table.

#pragma once

#include "sdfuse/Graph.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/raw_ostream.h"

namespace sdfuse {

/// The limit on a count that a file holds, such as that of steps, so that counting on is safe.
inline constexpr int64_t maxCount = int64_t{1} << 62;

struct Source {
  /// Not empty, and of any alignment. They last only while the reader runs.
  llvm::StringRef bytes;
  /// The file's folder. Absent if the bytes came from memory.
  std::optional<std::filesystem::path> folder;
  /// A zero byte follows the last.
  bool endsInNull = false;
};

struct Format {
  llvm::StringRef extension;
  /// Judges by the first few bytes, so that a truncated file still gets its reader's message.
  bool (*recognizes)(llvm::StringRef bytes);
  /// Fills an empty graph, whose lock is held. `load` puts the file's name before any error.
  void (*read)(const Source &source, const Graph &graph);
  /// Null if the format is only read. The graph's lock and its `contentsMutex` are held, so it
  /// reads `Node::contents` and not `Graph::value`. `save` checks the stream and replaces the file.
  void (*write)(const Graph &graph, llvm::raw_ostream &stream);
};

} // namespace sdfuse
