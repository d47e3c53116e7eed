// The catalogue's generic form as the attributes of a step. Saved files hold them.

#pragma once

#include "jit/graph/Step.h"

namespace sdfuse {

/// The lists of `arguments`, and those of `inputs` that are numbers.
mlir::DictionaryAttr genericAttributes(const Operands &inputs, const Arguments &arguments,
                                       mlir::MLIRContext *context);

Resolver resolveGeneric;

} // namespace sdfuse
