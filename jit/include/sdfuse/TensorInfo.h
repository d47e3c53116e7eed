#pragma once

#include "sdfuse/Array.h"

namespace sdfuse {

/// What is known of a value before a call.
struct TensorInfo {
  std::string name;
  DType dtype;
  /// With -1 for each dynamic extent.
  Shape shape;
  /// Where one of these is false each call decides, and the field above means nothing.
  bool hasDType = true;
  bool hasRank = true;
  /// A placeholder that a call may leave out.
  bool hasDefault = false;
};

/// Such as "float32[-1, 10]", or "float32[...]" if the rank is not known.
SDFUSE_API std::string describeType(const TensorInfo &info);

} // namespace sdfuse
