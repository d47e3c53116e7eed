// Turns LLVM's errors into ours.

#pragma once

#include "jit/support/Fail.h"

#include "llvm/Support/Error.h"

namespace sdfuse {

inline void failOnError(llvm::Error error) {
  if (error)
    fail("{0}", llvm::toString(std::move(error)));
}

template <typename T>
T valueOrFail(llvm::Expected<T> expected) {
  failOnError(expected.takeError());
  return std::move(*expected);
}

} // namespace sdfuse
