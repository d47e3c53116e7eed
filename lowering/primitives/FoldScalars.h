#pragma once

#include "dialect/Primitives.h"

namespace sdfuse::sd {

/// The value of a map whose operands are each one constant, computed by the very ops that it lowers
/// to. Null if it is not known. Transcendentals are left to run, since the host's differ from ours.
mlir::TypedAttr foldScalars(MapOp op);

} // namespace sdfuse::sd
