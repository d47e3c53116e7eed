// What a call must do where the memory that it writes is also read, or written twice.

#pragma once

#include "jit/call/Program.h"

#include "llvm/ADT/SmallBitVector.h"

namespace sdfuse {

/// For each of the signature's results, whether it must be computed in a temporary and then copied
/// to its output or its updated array. Refuses any of those that overlap.
llvm::SmallBitVector findDetours(const Program::Parts &parts, const Signature &signature,
                                 std::span<const ArrayView> inputs, Program::Outputs outputs);

} // namespace sdfuse
