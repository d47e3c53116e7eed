#pragma once

#include "lowering/cpu/Target.h"

namespace sdfuse::sd::cpu {

/// The lanes of one vector in a product. The tiler cuts panels in multiples of it, and the
/// vectorizer relies on that.
inline int64_t productLanes(const CpuTarget &target, int64_t elementBytes) {
  return target.vectorBits / 8 / std::max<int64_t>(elementBytes, 4);
}

} // namespace sdfuse::sd::cpu
