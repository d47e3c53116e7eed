#pragma once

#include "lowering/backend/Positions.h"
#include "lowering/cpu/tile/TiledKernel.h"

namespace sdfuse::sd::cpu {

/// A product's operand that only reads a buffer at evenly spaced positions, as a convolution's
/// windows do. It is a strided view, so it needs no packing. Where the positions may lie outside
/// the buffer, a tile first copies the patch that it touches, padding included.
class Windows {
public:
  /// `builder` points before the kernel.
  static std::optional<Windows> of(const TiledKernel &kernel, mlir::OpOperand &operand,
                                   Emitter &builder);

  /// The elements that a tile copies, if it spans that much of each of the product's loops.
  int64_t patchSize(llvm::ArrayRef<int64_t> spans) const;

  /// The operand in these ranges, with an axis for each of the product's loops. No range is longer
  /// than its span.
  Strided emitView(llvm::ArrayRef<Range> loops, llvm::ArrayRef<int64_t> spans,
                   Emitter &builder) const;

private:
  Strided emitPatch(llvm::ArrayRef<Range> part, llvm::ArrayRef<int64_t> spans,
                    Emitter &builder) const;

  mutable ReadOp read;
  Strided source;
  /// For each axis of the source, in the product's loops.
  llvm::SmallVector<LinearIndex> positions;
};

} // namespace sdfuse::sd::cpu
