// A file that is known to be sound, with its nodes and variables linked.

#pragma once

#include "jit/formats/samediff/Schema_generated.h"

#include "llvm/ADT/StringRef.h"

#include <map>

namespace sdfuse::samediff {

class Contents {
public:
  /// Variables go by their positions in `variables`.
  struct Node {
    const flat::Node *record;
    std::vector<size_t> inputs, results;

    /// Every loop leads back to a `merge`, so without their inputs a graph has no cycle.
    bool mayCloseLoop() const;
  };

  /// Refuses a damaged or inconsistent file. `bytes` are aligned to 8, and must outlive this.
  explicit Contents(llvm::StringRef bytes);

  /// Refuses an id that no variable has. `user` is for the message.
  size_t variableWith(const flat::ValueId *id, std::string_view user) const;

  const flat::Graph &graph;
  std::vector<const flat::Variable *> variables;
  std::vector<bool> isComputed;
  /// Each comes after those that it reads, unless it may close a loop.
  std::vector<Node> nodes;

private:
  Node link(const flat::Node &record);
  void sortNodes();

  std::map<std::pair<int32_t, int32_t>, size_t> byId;
};

} // namespace sdfuse::samediff
