// Writes what ND4J has no op for in ops that it has, by way of the op's decomposition.

#pragma once

#include "jit/formats/samediff/Emitter.h"

namespace sdfuse::sd {
class KnownValues;
} // namespace sdfuse::sd

namespace sdfuse::samediff {

/// `op` is a named op, and `operands` stand for its operands. Returns its results.
llvm::SmallVector<Term> spell(Emitter &emitter, mlir::Operation *op, llvm::ArrayRef<Term> operands,
                              sd::KnownValues &known);

} // namespace sdfuse::samediff
