#pragma once

#include "sdfuse/Error.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

namespace sdfuse {

/// A number for a message, where `formatv` would keep only two decimals.
inline std::string shortest(double number) {
  return llvm::formatv("{0}", llvm::format("%.15g", number));
}

/// Throws an `Error`. LLVM and MLIR are built without exceptions, so no callback of theirs may.
template <typename... Ts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const char *format, const Ts &...values) {
  throw Error(llvm::formatv(format, values...).str());
}

} // namespace sdfuse
