// Facts about element types and scalar functions that evaluation and code generation share.

#pragma once

#include "dialect/Dialect.h"

namespace sdfuse::sd {

/// A bool counts as unsigned.
inline bool isUnsigned(mlir::Type dtype) { return dtype.isUnsignedInteger() || dtype.isInteger(1); }

/// These are only stored. Arithmetic on them is done in float32.
inline bool is16BitFloat(mlir::Type dtype) { return dtype.isF16() || dtype.isBF16(); }

/// The function that combines two terms of a reduction.
inline Fn fnOf(Combiner combiner) {
  switch (combiner) {
  case Combiner::sum:
    return Fn::add;
  case Combiner::prod:
    return Fn::mul;
  case Combiner::max:
    return Fn::max;
  case Combiner::min:
    return Fn::min;
  }
  llvm_unreachable("unknown combiner");
}

} // namespace sdfuse::sd
