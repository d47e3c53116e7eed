// Windows that slide over any number of axes of an image.

#pragma once

#include "ops/Tensor.h"

namespace sdfuse::sd {

/// How a window moves along one axis of an image.
struct Slide {
  /// The image's axis.
  int64_t axis;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  /// The padding before the first window.
  Extent before;
  /// The number of windows.
  Extent count;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
};

/// Over neighbouring axes, in their order.
using Slides = llvm::SmallVector<Slide, 3>;

/// Sets `count` to `ceil(extent / stride)`, and `before` to half of the padding that this needs,
/// rounded down. Returns all of that padding.
Extent padToSameSize(Slide &slide, Extent extent);

/// The elements of every window of an image.
struct Windows {
  Windows(Tensor x, llvm::ArrayRef<Slide> slides, double outside);

  Tensor elements;
  /// The loop that each axis of `elements` follows. The first loops are the image's axes, and there
  /// count windows. Loop `x.rank() + i` runs within a window, along slide `i`.
  Axes loops;
  /// The axes within a window.
  Axes within;
};

/// The mean of each window of `x`, in which the padding has no part.
Tensor meanWithoutPadding(Tensor x, llvm::ArrayRef<Slide> slides);

} // namespace sdfuse::sd
