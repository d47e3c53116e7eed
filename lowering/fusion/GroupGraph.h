// A block's ops, partitioned into groups that can run one after another.

#pragma once

#include "mlir/IR/Block.h"
#include "llvm/ADT/SetVector.h"

#include <deque>

namespace sdfuse::sd {

struct Group {
  /// In program order.
  llvm::SmallVector<mlir::Operation *> ops;
  llvm::SmallSetVector<Group *, 4> producers;
  llvm::SmallSetVector<Group *, 4> consumers;
  /// Above that of every producer.
  unsigned rank = 0;
};

/// Starts with a group for each op that is neither free nor the terminator.
class GroupGraph {
public:
  explicit GroupGraph(mlir::Block &block);

  /// Null for an op that has no group.
  Group *groupOf(mlir::Operation *op) const { return groupsByOp.lookup(op); }

  /// Whether a third group must run between the two.
  static bool haveGroupBetween(Group &first, Group &second);

  /// The ops of both, in program order.
  static llvm::SmallVector<mlir::Operation *> opsOf(const Group &first, const Group &second);

  /// They must have no group between them.
  void merge(Group &first, Group &second);

  /// Producers before consumers, and otherwise in the order of their last ops.
  llvm::SmallVector<Group *> schedule();

private:
  std::deque<Group> groups;
  llvm::DenseMap<mlir::Operation *, Group *> groupsByOp;
};

} // namespace sdfuse::sd
