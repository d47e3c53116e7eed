#pragma once

#include "jit/call/Program.h"

namespace sdfuse {

/// Compiles `program` again, this time keeping the reasons. With `inputs` it also times the
/// kernels, on copies of the variables.
Explanation explain(const Program &program, std::optional<std::span<const ArrayView>> inputs);

} // namespace sdfuse
