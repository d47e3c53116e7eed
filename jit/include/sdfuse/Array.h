// Element types, shapes, and arrays in the host's memory.

#pragma once

#include "sdfuse/Error.h"
#include "sdfuse/Limits.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace sdfuse {

/// The values are ND4J's codes.
enum class DType : int32_t {
  Bool = 1,
  Float16 = 3,
  Float32 = 5,
  Float64 = 6,
  Int32 = 9,
  Int64 = 10,
  UInt8 = 11,
  BFloat16 = 17,
};

inline constexpr DType allDTypes[] = {DType::Bool,    DType::Float16, DType::Float32,
                                      DType::Float64, DType::Int32,   DType::Int64,
                                      DType::UInt8,   DType::BFloat16};

/// NumPy's name, such as "float32".
SDFUSE_API std::string toString(DType dtype);
SDFUSE_API DType dtypeFromName(std::string_view name);
/// The size of one element.
SDFUSE_API size_t byteSize(DType dtype);

constexpr bool isFloat(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16 || dtype == DType::Float32 ||
         dtype == DType::Float64;
}

template <typename T>
consteval DType dtypeOf() {
  if constexpr (std::is_same_v<T, bool>)
    return DType::Bool;
  else if constexpr (std::is_same_v<T, float>)
    return DType::Float32;
  else if constexpr (std::is_same_v<T, double>)
    return DType::Float64;
  else if constexpr (std::is_same_v<T, int32_t>)
    return DType::Int32;
  else if constexpr (std::is_same_v<T, int64_t>)
    return DType::Int64;
  else if constexpr (std::is_same_v<T, uint8_t>)
    return DType::UInt8;
  else
    static_assert(!std::is_same_v<T, T>, "this type has no DType");
}

using Shape = std::vector<int64_t>;
using ShapeRef = std::span<const int64_t>;

/// An extent that each call decides.
inline constexpr int64_t dynamic = -1;

/// Such as "[-1, 10]".
SDFUSE_API std::string toString(ShapeRef shape);
/// Refuses a negative extent, and a shape beyond `maxRank` or `maxElements`.
SDFUSE_API int64_t elementCount(ShapeRef shape);

/// In place of a device's number, for the host's memory.
inline constexpr int onHost = -1;

/// Elements, extents and strides that belong to someone else.
template <typename Void>
struct BasicView {
  Void *data = nullptr;
  DType dtype = DType::Float32;
  ShapeRef shape;
  /// In bytes. Empty for dense row-major elements; any other layout costs a copy.
  ShapeRef strides;
  /// The CUDA device that `data` points into. Elements there must be dense and row-major.
  int device = onHost;

  /// The default view stands for an optional input that is left out.
  bool isAbsent() const { return !data && shape.empty(); }
};

using ArrayView = BasicView<const void>;
using MutableView = BasicView<void>;

/// Owns dense row-major elements, aligned to 64 bytes. A copy has elements of its own.
class SDFUSE_API Array {
public:
  /// A float32 array of shape `[0]`.
  Array() : extents{0} {}
  explicit Array(ArrayView source);
  Array(const Array &other) : Array(other.view()) {}
  Array(Array &&) = default;
  Array &operator=(const Array &other) { return *this = Array(other); }
  Array &operator=(Array &&) = default;

  static Array uninitialized(DType dtype, ShapeRef shape);
  static Array zeros(DType dtype, const Shape &shape);
  /// Rounds each of `values` to `dtype`. Integers are truncated and saturate.
  static Array fromDoubles(DType dtype, const Shape &shape, const std::vector<double> &values);

  template <typename T>
  static Array from(const Shape &shape, const std::vector<T> &values) {
    Array array = holding(dtypeOf<T>(), shape, values.size());
    std::copy(values.begin(), values.end(), array.elements<T>().begin());
    return array;
  }
  template <typename T>
  static Array scalar(T value) {
    return from<T>({}, {value});
  }

  DType dtype() const { return type; }
  const Shape &shape() const { return extents; }
  int64_t size() const { return elementCount(extents); }
  size_t bytes() const { return size() * byteSize(type); }
  void *data() { return memory.get(); }
  const void *data() const { return memory.get(); }

  /// `T` must match the dtype.
  template <typename T>
  std::span<T> elements() {
    return {static_cast<T *>(data()), countAs(dtypeOf<T>())};
  }
  template <typename T>
  std::span<const T> elements() const {
    return {static_cast<const T *>(data()), countAs(dtypeOf<T>())};
  }
  /// The elements, of any dtype.
  std::vector<double> toDoubles() const;
  /// The only element, of any dtype.
  double item() const;

  ArrayView view() const { return {data(), type, extents}; }
  MutableView mutableView() { return {data(), type, extents}; }
  operator ArrayView() const { return view(); } // NOLINT(google-explicit-constructor)

private:
  friend class Stored;

  struct SDFUSE_API Release {
    /// In place of `bytes`, for memory that belongs to someone else.
    static constexpr size_t borrowed = SIZE_MAX;

    size_t bytes;
    void operator()(void *memory) const;
  };

  Array(DType dtype, ShapeRef shape);
  /// Refuses a shape that does not have `count` elements.
  static Array holding(DType dtype, ShapeRef shape, size_t count);
  size_t countAs(DType wanted) const;

  DType type = DType::Float32;
  Shape extents;
  std::unique_ptr<void, Release> memory;
};

} // namespace sdfuse
