// The layout of a DLPack 1 tensor. Debian's dlpack.h is older than that version, so a test compares
// this with PyTorch's.

#pragma once

#include <cstdint>

namespace sdfuse::dlpack {

inline constexpr uint32_t majorVersion = 1;
inline constexpr int32_t cudaDevice = 2;
inline constexpr uint64_t readOnlyFlag = 1;

enum class Code : uint8_t { Int = 0, UInt = 1, Float = 2, BFloat = 4, Bool = 6 };

/// DLManagedTensorVersioned, with its parts laid out flat.
struct Tensor {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(Tensor *);
  uint64_t flags;
  void *data;
  int32_t deviceType, device;
  int32_t rank;
  Code code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t *shape;
  /// In elements.
  const int64_t *strides;
  uint64_t byteOffset;
};

} // namespace sdfuse::dlpack
