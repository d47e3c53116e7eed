#include "tools/sdfuse/data/NumPy.h"

#include "tools/sdfuse/Messages.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

namespace sdfuse::command {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::pair<std::string_view, DType> codes[] = {
    {"b1", DType::Bool},    {"u1", DType::UInt8},   {"i4", DType::Int32},  {"i8", DType::Int64},
    {"f2", DType::Float16}, {"f4", DType::Float32}, {"f8", DType::Float64}};

struct Header {
  /// Such as "<f4".
  std::string_view descr;
  bool isColumnMajor;
  Shape shape;
};

std::string_view take(std::string_view &bytes, size_t count) {
  if (bytes.size() < count)
    fail("it is cut short");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

void skipAny(std::string_view &text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

/// The text from the value of `key` on, in a Python dictionary.
std::string_view valueOf(std::string_view dictionary, std::string_view key) {
  size_t at = dictionary.find(key);
  if (at == std::string_view::npos)
    fail("its header has no ", key);
  dictionary.remove_prefix(at + key.size());
  skipAny(dictionary, "'\": ");
  return dictionary;
}

Shape parseShape(std::string_view text) {
  Shape shape;
  for (skipAny(text, "( "); !text.starts_with(')'); skipAny(text, "L, ")) {
    auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc())
      fail("the shape in its header is damaged");
    text = {end, text.end()};
  }
  return shape;
}

/// Leaves the elements in `bytes`.
Header takeHeader(std::string_view &bytes) {
  if (take(bytes, npyMagic.size()) != npyMagic)
    fail("it is no .npy file");
  int version = static_cast<uint8_t>(take(bytes, 2)[0]);
  if (version < 1 || version > 3)
    fail("it has the unknown .npy version ", version);
  uint32_t length = 0;
  std::string_view field = take(bytes, version == 1 ? 2 : 4);
  std::memcpy(&length, field.data(), field.size());
  std::string_view dictionary = take(bytes, length), descr = valueOf(dictionary, "descr");
  if (descr.starts_with('['))
    fail("its elements are records, not numbers");
  std::string_view order = valueOf(dictionary, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False"))
    fail("the fortran_order in its header is neither True nor False");
  return {descr.substr(0, descr.find_first_of("'\"")), order.starts_with("True"),
          parseShape(valueOf(dictionary, "shape"))};
}

void checkLength(std::string_view elements, const Header &header, size_t width) {
  if (size_t needed = elementCount(header.shape) * width; elements.size() < needed)
    fail("it is cut short: its shape ", toString(header.shape), " needs ", needed,
         " bytes, but it has ", elements.size());
}

void swapBytes(void *elements, size_t count, size_t width) {
  for (char *next = static_cast<char *>(elements); count-- > 0; next += width)
    std::reverse(next, next + width);
}

template <typename T>
Array readAsInt64(std::string_view elements, const Header &header) {
  checkLength(elements, header, sizeof(T));
  Array array = Array::uninitialized(DType::Int64, header.shape);
  for (int64_t &wide : array.elements<int64_t>()) {
    T narrow;
    take(elements, sizeof narrow).copy(reinterpret_cast<char *>(&narrow), sizeof narrow);
    if (header.descr.starts_with('>'))
      swapBytes(&narrow, 1, sizeof narrow);
    std::optional<int64_t> fitted = exactly<int64_t>(narrow);
    if (!fitted)
      fail("it holds ", +narrow, ", which is no int64");
    wide = *fitted;
  }
  return array;
}

Array readAs(DType dtype, std::string_view elements, const Header &header) {
  checkLength(elements, header, byteSize(dtype));
  Array array = Array::uninitialized(dtype, header.shape);
  std::memcpy(array.data(), elements.data(), array.bytes());
  if (header.descr.starts_with('>'))
    swapBytes(array.data(), array.size(), byteSize(dtype));
  if (dtype == DType::Bool)
    std::ranges::transform(elements.substr(0, array.bytes()), array.elements<bool>().begin(),
                           [](char byte) { return byte != 0; });
  return array;
}

/// In the file's order.
Array readElements(std::string_view elements, const Header &header) {
  std::string_view code = header.descr;
  code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
  for (auto [known, dtype] : codes)
    if (code == known)
      return readAs(dtype, elements, header);
  for (auto [known, read] : {std::pair("i1", &readAsInt64<int8_t>),
                             {"i2", &readAsInt64<int16_t>},
                             {"u2", &readAsInt64<uint16_t>},
                             {"u4", &readAsInt64<uint32_t>},
                             {"u8", &readAsInt64<uint64_t>}})
    if (code == known)
      return read(elements, header);
  fail("its dtype ", inQuotes(header.descr), " is none of NumPy's bools, integers and floats");
}

} // namespace

Array readNpy(std::string_view bytes) {
  Header header = takeHeader(bytes);
  Array array = readElements(bytes, header);
  if (!header.isColumnMajor)
    return array;
  Shape strides;
  auto stride = static_cast<int64_t>(byteSize(array.dtype()));
  for (int64_t extent : array.shape())
    strides.push_back(std::exchange(stride, stride * extent));
  return Array(ArrayView{array.data(), array.dtype(), array.shape(), strides});
}

std::string npyHeader(const Array &array) {
  std::string shape;
  for (int64_t extent : array.shape())
    shape += std::to_string(extent) + ", ";
  std::string_view code =
      std::ranges::find(codes, array.dtype(), &std::pair<std::string_view, DType>::second)->first;
  std::string dictionary = (code.ends_with('1') ? "{'descr': '|" : "{'descr': '<") +
                           std::string(code) + "', 'fortran_order': False, 'shape': (" + shape +
                           "), }";
  constexpr size_t alignment = 64, preamble = npyMagic.size() + 4;
  dictionary.append(alignment - 1 - (preamble + dictionary.size()) % alignment, ' ') += '\n';
  size_t length = dictionary.size();
  return std::string(npyMagic) +
         std::string{1, 0, static_cast<char>(length % 256), static_cast<char>(length / 256)} +
         dictionary;
}

void writeNpy(const Array &array, std::ostream &stream) {
  if (array.dtype() == DType::BFloat16)
    return writeNpy(convert(array, DType::Float32), stream);
  stream << npyHeader(array)
         << std::string_view(static_cast<const char *>(array.data()), array.bytes());
}

} // namespace sdfuse::command
