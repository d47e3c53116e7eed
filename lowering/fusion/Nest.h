// How a set of primitives runs as one kernel, or why it does not.
//
// Members' loops that an edge or a common input ties together become one loop of the kernel. The
// loops that all members have, and that no member needs finished, are shared: the kernel is tiled
// along them. That one rule gives every kind of kernel. In a map, with or without reductions at its
// end, all loops are shared. In a softmax the rows are. In a product with an epilogue, the loops of
// the result are.

#pragma once

#include "lowering/primitives/Loops.h"

#include <bitset>
#include <variant>

namespace sdfuse::sd {

using LoopSet = std::bitset<64>;

LoopSet toSet(llvm::ArrayRef<int64_t> loops);
LoopList toList(LoopSet loops);

struct Member {
  mlir::Operation *op = nullptr;
  /// The kernel's loop for each of the op's own, or `noLoop`.
  LoopList loops;
  /// The kernel's loops that the result lacks.
  LoopSet reduced;
  /// Whether it prepares an operand of the kernel's contraction.
  bool isPrologue = false;

  LoopSet loopSet() const { return toSet(loops); }
  /// `access` in terms of the kernel's loops.
  Access inKernel(Access access) const;
  Access read(mlir::OpOperand &operand) const { return inKernel(readAccess(operand)); }
  Access write() const { return inKernel(writeAccess(op)); }
};

struct Nest {
  /// Of each loop. Those of the largest member come first, in its order.
  Shape extents;
  LoopSet shared;
  /// In program order.
  llvm::SmallVector<Member> members;
  llvm::DenseMap<mlir::Operation *, unsigned> positions;

  /// The member that computes `tensor`, or null.
  const Member *producerOf(mlir::Value tensor) const;
  const Member *contraction() const;
  Extent volume(LoopSet loops) const;
};

/// Finishes the sentence "not fused because ...".
using Refusal = llvm::StringRef;

/// `ops` are computations, in program order. A single one is never refused.
std::variant<Nest, Refusal> analyzeNest(llvm::ArrayRef<mlir::Operation *> ops);

} // namespace sdfuse::sd
