// What the runtime in an exported library must know of the code beside it.

#pragma once

#include "jit/compile/Transfer.h"

namespace sdfuse {

struct Manifest {
  Signature signature;
  /// Where each argument after the inputs starts among the library's arrays.
  std::vector<int64_t> storedOffsets;
  /// The processor features that the code may use, in LLVM's terms.
  std::vector<std::string> features;
  int threads = 0;

  void transferWith(auto &archive) {
    transfer(archive, signature);
    transfer(archive, storedOffsets);
    transfer(archive, features);
    transfer(archive, threads);
  }
};

} // namespace sdfuse
