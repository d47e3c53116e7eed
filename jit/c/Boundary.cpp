#include "jit/c/Boundary.h"

namespace sdfuse::c {

static thread_local std::string lastError;

void noteError(const char *message) noexcept {
  try {
    lastError = message;
  } catch (const std::bad_alloc &) {
    // This fits in any string's own buffer.
    lastError = "out of memory";
  }
}

Arguments toArguments(const sdfuse_arguments *lists) {
  if (!lists)
    return {};
  return {vectorOf(lists->iargs, lists->num_iargs), vectorOf(lists->targs, lists->num_targs),
          vectorOf(lists->bargs, lists->num_bargs),
          convertList(lists->dargs, lists->num_dargs, [](int32_t code) { return DType{code}; })};
}

sdfuse_tensor_info lend(const TensorInfo &info) {
  return {info.name.c_str(), info.hasDType ? static_cast<int32_t>(info.dtype) : 0,
          info.hasRank ? info.shape.size() : SDFUSE_UNKNOWN_RANK, info.shape.data(),
          info.hasDefault};
}

} // namespace sdfuse::c

const char *sdfuse_last_error() { return sdfuse::c::lastError.c_str(); }
