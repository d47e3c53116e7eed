// Compiled code and its signature as bytes. Only the build that wrote them ever reads them, and
// only intact, so the format needs no version and no checks.

#pragma once

#include "jit/compile/Signature.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace sdfuse {

/// Passes each field to `archive`, which writes or reads it.
template <typename T>
void transfer(auto &archive, T &value) {
  auto fields = [&](auto &...each) { (transfer(archive, each), ...); };
  if constexpr (std::is_scalar_v<T>) {
    archive.bytes(&value, sizeof value);
  } else if constexpr (std::is_same_v<T, Formula>) {
    fields(value.kind, value.value, value.operands);
  } else if constexpr (std::is_same_v<T, Assumption>) {
    fields(value.formula, value.isEquality);
  } else if constexpr (std::is_same_v<T, ResultSignature>) {
    fields(value.dtype, value.shape, value.dynamicExtents, value.mayOverwrite);
  } else if constexpr (std::is_same_v<T, Signature>) {
    // Binding them all makes a new field an error here.
    auto &[argumentShapes, results, assumptions, checks, persistentBytes, hasPrepare] = value;
    fields(argumentShapes, results, assumptions, checks, persistentBytes, hasPrepare);
  } else if constexpr (std::is_same_v<T, ObjectCode>) {
    fields(value.signature, value.files, value.ptx, value.kernelNames);
  } else {
    size_t size = value.size();
    fields(size);
    value.resize(size);
    if constexpr (std::is_same_v<T, std::string>)
      archive.bytes(value.data(), size);
    else
      std::ranges::for_each(value, fields);
  }
}

struct ByteWriter {
  void bytes(const void *data, size_t size) { text.append(static_cast<const char *>(data), size); }
  std::string text;
};

struct ByteReader {
  void bytes(void *data, size_t size) { std::memcpy(data, std::exchange(next, next + size), size); }
  const char *next;
};

} // namespace sdfuse
