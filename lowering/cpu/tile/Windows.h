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

  /// A step of `loop` can take a whole line of windows into zero padding, as a kernel's top row
  /// does in an image's first. This is about the share of such steps. A line spans the loop
  /// `along`.
  double shareInPadding(unsigned loop, unsigned along, llvm::ArrayRef<Index> extents) const;
  /// The part of `loops[loop]` in which a line still touches the image. That share may not be 0.
  Range rangeInImage(unsigned loop, unsigned along, llvm::ArrayRef<Range> loops) const;

private:
  std::optional<int64_t> paddedAxisOf(unsigned loop, unsigned along) const;
  Strided emitPatch(llvm::ArrayRef<Range> part, llvm::ArrayRef<int64_t> spans,
                    Emitter &builder) const;

  mutable ReadOp read;
  Strided source;
  /// For each axis of the source, in the product's loops.
  llvm::SmallVector<LinearIndex> positions;
};

} // namespace sdfuse::sd::cpu
