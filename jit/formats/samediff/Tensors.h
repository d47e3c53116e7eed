// Arrays and their element types, as a file has them.

#pragma once

#include "jit/formats/samediff/Schema_generated.h"

#include "sdfuse/Array.h"

#include <optional>

namespace sdfuse::samediff {

/// Absent for a type that sdfuse lacks.
std::optional<DType> toDType(flat::ElementType type);
inline flat::ElementType toElementType(DType dtype) {
  return static_cast<flat::ElementType>(dtype);
}
/// Such as "int16".
std::string nameOf(flat::ElementType type);

/// Takes any strides and either byte order. An empty array gets `dtypeIfEmpty`, if that is given:
/// old files record a wrong one.
Array readTensor(const flat::Tensor &tensor, std::optional<DType> dtypeIfEmpty = {});

/// Refuses to let a file grow beyond what FlatBuffers can address.
void checkRoomFor(size_t bytes, const flatbuffers::FlatBufferBuilder &builder);

flatbuffers::Offset<flat::Tensor> writeTensor(flatbuffers::FlatBufferBuilder &builder,
                                              const Array &array);
std::unique_ptr<flat::TensorT> toTensor(const Array &array);

/// A list that may be absent.
template <typename T>
std::vector<T> toVector(const flatbuffers::Vector<T> *list) {
  return list ? std::vector<T>(list->begin(), list->end()) : std::vector<T>();
}

/// A list of tables or strings that may be absent.
template <typename T>
std::vector<const T *> toVector(const flatbuffers::Vector<flatbuffers::Offset<T>> *list) {
  return list ? std::vector<const T *>(list->begin(), list->end()) : std::vector<const T *>();
}

inline std::string_view textOf(const flatbuffers::String *text) {
  return text ? std::string_view(text->c_str(), text->size()) : std::string_view();
}

} // namespace sdfuse::samediff
