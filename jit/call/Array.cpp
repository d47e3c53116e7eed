#include "sdfuse/Array.h"

#include "jit/call/Layout.h"
#include "jit/runtime/BufferPool.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <cstring>

using llvm::APFloat;

namespace sdfuse {
namespace {

template <const llvm::fltSemantics &(*Semantics)()>
struct Narrow {
  uint16_t bits;

  explicit Narrow(double number) {
    APFloat value(number);
    bool losesInfo = false;
    value.convert(Semantics(), APFloat::rmNearestTiesToEven, &losesInfo);
    bits = value.bitcastToAPInt().getZExtValue();
  }
  explicit operator double() const {
    return APFloat(Semantics(), llvm::APInt(16, bits)).convertToDouble();
  }
};

/// Calls `visit` with a null pointer to the element type, and with its name.
auto withElementType(DType dtype, auto visit) {
  switch (dtype) {
  case DType::Bool:
    return visit(static_cast<bool *>(nullptr), "bool");
  case DType::Float16:
    return visit(static_cast<Narrow<APFloat::IEEEhalf> *>(nullptr), "float16");
  case DType::Float32:
    return visit(static_cast<float *>(nullptr), "float32");
  case DType::Float64:
    return visit(static_cast<double *>(nullptr), "float64");
  case DType::Int32:
    return visit(static_cast<int32_t *>(nullptr), "int32");
  case DType::Int64:
    return visit(static_cast<int64_t *>(nullptr), "int64");
  case DType::UInt8:
    return visit(static_cast<uint8_t *>(nullptr), "uint8");
  case DType::BFloat16:
    return visit(static_cast<Narrow<APFloat::BFloat> *>(nullptr), "bfloat16");
  }
  fail("{0} is not the code of a supported dtype", static_cast<int>(dtype));
}

template <typename T>
T roundTo(double number) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(number))
      return 0;
    if (number >= static_cast<double>(Limits::max()))
      return Limits::max();
    number = std::max<double>(number, Limits::min());
  }
  return static_cast<T>(number);
}

} // namespace

std::string toString(DType dtype) {
  return withElementType(dtype, [](auto *, const char *name) { return name; });
}

DType dtypeFromName(std::string_view name) {
  for (DType dtype : allDTypes)
    if (toString(dtype) == name)
      return dtype;
  fail("the dtype '{0}' is not supported; use one of {1}", name,
       llvm::join(llvm::map_range(allDTypes, [](DType dtype) { return toString(dtype); }), ", "));
}

size_t byteSize(DType dtype) {
  return withElementType(dtype, []<typename T>(T *, const char *) { return sizeof(T); });
}

std::string toString(ShapeRef shape) {
  return llvm::formatv("[{0}]", llvm::make_range(shape.begin(), shape.end()));
}

int64_t elementCount(ShapeRef shape) {
  if (shape.size() > maxRank)
    fail("rank {0} is beyond the limit of {1}", shape.size(), maxRank);
  int64_t product = 1;
  bool isEmpty = false;
  for (int64_t extent : shape) {
    if (extent < 0)
      fail("the shape {0} has a negative extent", toString(shape));
    if (extent == 0)
      isEmpty = true;
    else if (__builtin_mul_overflow(product, extent, &product) || product > maxElements)
      fail("the shape {0} is beyond the limit of {1} elements", toString(shape), maxElements);
  }
  return isEmpty ? 0 : product;
}

void Array::Release::operator()(void *memory) const {
  if (bytes != borrowed)
    runtime::release(memory, bytes);
}

Array::Array(DType dtype, ShapeRef shape) : type(dtype), extents(shape.begin(), shape.end()) {
  size_t wanted = bytes();
  memory = {runtime::allocate(wanted), Release{wanted}};
  if (!memory)
    fail("out of memory for a {0} array of shape {1}", toString(dtype), toString(shape));
}

Array::Array(ArrayView source) : Array(source.dtype, source.shape) {
  copyElements(source, mutableView());
}

Array Array::uninitialized(DType dtype, ShapeRef shape) { return {dtype, shape}; }

Array Array::zeros(DType dtype, const Shape &shape) {
  Array array(dtype, shape);
  std::memset(array.data(), 0, array.bytes());
  return array;
}

Array Array::holding(DType dtype, ShapeRef shape, size_t count) {
  if (int64_t needed = elementCount(shape); std::cmp_not_equal(needed, count))
    fail("the shape {0} has {1} elements but got {2}", toString(shape), needed, count);
  return {dtype, shape};
}

Array Array::fromDoubles(DType dtype, const Shape &shape, const std::vector<double> &values) {
  Array array = holding(dtype, shape, values.size());
  withElementType(dtype, [&]<typename T>(T *, const char *) {
    std::ranges::transform(values, static_cast<T *>(array.data()), roundTo<T>);
  });
  return array;
}

std::vector<double> Array::toDoubles() const {
  std::vector<double> values(size());
  withElementType(type, [&]<typename T>(T *, const char *) {
    std::ranges::transform(std::span(static_cast<const T *>(data()), values.size()), values.begin(),
                           [](T element) { return static_cast<double>(element); });
  });
  return values;
}

double Array::item() const {
  if (size() != 1)
    fail("an array of shape {0} is not a single number", toString(extents));
  return toDoubles().front();
}

size_t Array::countAs(DType wanted) const {
  if (wanted != type)
    fail("the array holds {0}, not {1}", toString(type), toString(wanted));
  return size();
}

} // namespace sdfuse
