#include "tools/sdfuse/data/Elements.h"

#include "tools/sdfuse/Messages.h"

#include "sdfuse/Exec.h"

namespace sdfuse::command {

static Array cast(Array array, DType dtype) {
  if (array.dtype() == dtype)
    return array;
  return std::move(execOp("cast", {array}, {.dargs = {dtype}}).front());
}

template <typename To, typename From>
static Array convertNative(const Array &array) {
  Array converted = Array::uninitialized(dtypeOf<To>(), array.shape());
  std::span<const From> from = array.elements<From>();
  std::span<To> to = converted.elements<To>();
  for (size_t index = 0; index < from.size(); ++index) {
    std::optional<To> element = exactly<To>(from[index]);
    if (!element)
      fail("element ", index, " is ", +from[index], ", which is no ", toString(dtypeOf<To>()));
    to[index] = *element;
  }
  return converted;
}

static void checkRangeOf16Bits(std::span<const float> numbers, DType dtype) {
  for (size_t index = 0; index < numbers.size(); ++index)
    if (overflows16Bits(numbers[index], dtype))
      fail("element ", index, " is ", numbers[index], ", which is no ", toString(dtype));
}

Array convert(Array array, DType dtype) {
  if (array.dtype() == dtype)
    return array;
  DType native = nativeDType(array.dtype());
  array = cast(std::move(array), native);
  if (native != nativeDType(dtype))
    array = withNativeType(native, [&]<typename From>(From) {
      return withNativeType(dtype, [&]<typename To>(To) { return convertNative<To, From>(array); });
    });
  if (dtype != nativeDType(dtype))
    checkRangeOf16Bits(array.elements<float>(), dtype);
  return cast(std::move(array), dtype);
}

Array oneHot(const Array &numbers, int64_t classes) {
  Array positions = convert(numbers, DType::Int64);
  Array rows = Array::zeros(DType::UInt8, {numbers.size(), classes});
  std::span<uint8_t> elements = rows.elements<uint8_t>();
  int64_t row = 0;
  for (int64_t position : positions.elements<int64_t>()) {
    if (position < 0 || position >= classes)
      fail("element ", row, " is ", position, ", which is no class from 0 to ", classes - 1);
    elements[row++ * classes + position] = 1;
  }
  return rows;
}

} // namespace sdfuse::command
