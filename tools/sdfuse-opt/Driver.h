#pragma once

namespace sdfuse {

/// All of sdfuse-opt. Where LLVM is linked into the library, this is too, so that a package has one
/// copy of LLVM.
[[gnu::visibility("default")]] int runOptimizer(int argc, char **argv);

} // namespace sdfuse
