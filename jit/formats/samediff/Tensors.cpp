#include "jit/formats/samediff/Tensors.h"

#include "jit/formats/Bools.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace sdfuse::samediff {

static_assert(std::endian::native == std::endian::little);

/// A descriptor ends with flags, a step and an order.
constexpr size_t trailingEntries = 3;
constexpr int64_t emptyFlag = 8;

std::optional<DType> toDType(flat::ElementType type) {
  auto dtype = static_cast<DType>(type);
  return llvm::is_contained(allDTypes, dtype) ? std::optional(dtype) : std::nullopt;
}

std::string nameOf(flat::ElementType type) {
  llvm::StringRef name = flat::EnumNameElementType(type);
  return name.empty() ? std::to_string(static_cast<int>(type)) : name.lower();
}

/// The strides in bytes. Refuses those that lead out of `available` bytes.
static Shape byteStrides(ShapeRef shape, ShapeRef strides, size_t elementSize, size_t available) {
  Shape result;
  uint64_t end = elementSize;
  for (auto [extent, stride] : llvm::zip(shape, strides)) {
    uint64_t step = extent == 1 ? 0 : llvm::SaturatingMultiply<uint64_t>(stride, elementSize);
    end = llvm::SaturatingMultiplyAdd<uint64_t>(step, extent - 1, end);
    result.push_back(static_cast<int64_t>(step));
  }
  if (end > available)
    fail("the strides {0} lead outside the array's {1} bytes", toString(strides), available);
  return result;
}

template <typename Word>
static void swapBytes(Array &array) {
  for (Word &word : std::span(static_cast<Word *>(array.data()), array.size()))
    word = llvm::byteswap(word);
}

Array readTensor(const flat::Tensor &tensor, std::optional<DType> dtypeIfEmpty) {
  std::vector<int64_t> descriptor = toVector(tensor.descriptor());
  size_t rank = descriptor.empty() ? 0 : descriptor.front();
  if (rank > maxRank)
    fail("rank {0} is beyond the limit of {1}", descriptor.front(), maxRank);
  if (descriptor.size() != 1 + 2 * rank + trailingEntries)
    fail("an array of rank {0} is described by {1} numbers", rank, descriptor.size());
  ShapeRef shape = ShapeRef(descriptor).subspan(1, rank);
  ShapeRef strides = ShapeRef(descriptor).subspan(1 + rank, rank);
  bool isEmptyScalar = rank == 0 && (descriptor[1] & emptyFlag) != 0;
  size_t count = isEmptyScalar ? 0 : elementCount(shape);

  std::optional<DType> dtype = count == 0 && dtypeIfEmpty ? dtypeIfEmpty : toDType(tensor.dtype());
  if (!dtype)
    fail("an array has the dtype {0}, which is not supported", nameOf(tensor.dtype()));
  if (count == 0)
    return Array::zeros(*dtype, isEmptyScalar ? Shape{0} : Shape(shape.begin(), shape.end()));

  size_t size = byteSize(*dtype), available = flatbuffers::VectorLength(tensor.elements());
  if (count * size > available)
    fail("a {0} array of shape {1} has only {2} bytes", toString(*dtype), toString(shape),
         available);
  Array array(ArrayView{tensor.elements()->data(), *dtype, shape,
                        byteStrides(shape, strides, size, available)});
  normalizeBools(array);
  if (tensor.byte_order() == flat::ByteOrder::Big && size > 1)
    (size == 2   ? swapBytes<uint16_t>
     : size == 4 ? swapBytes<uint32_t>
                 : swapBytes<uint64_t>)(array);
  return array;
}

static int64_t flagsOf(DType dtype) {
  constexpr int64_t isUnsigned = 1 << 23;
  switch (dtype) {
  case DType::BFloat16:
    return 1 << 11;
  case DType::Float16:
    return 1 << 12;
  case DType::Float32:
    return 1 << 13;
  case DType::Float64:
    return 1 << 14;
  case DType::UInt8:
    return 1 << 15 | isUnsigned;
  case DType::Int32:
    return 1 << 17;
  case DType::Int64:
    return 1 << 18;
  case DType::Bool:
    return 1 << 19;
  }
  llvm_unreachable("an array has a supported dtype");
}

static std::vector<int64_t> describe(const Array &array) {
  Shape strides(array.shape().size());
  std::exclusive_scan(array.shape().rbegin(), array.shape().rend(), strides.rbegin(), int64_t{1},
                      std::multiplies());
  std::vector<int64_t> descriptor{std::ssize(strides)};
  llvm::append_range(descriptor, array.shape());
  llvm::append_range(descriptor, strides);
  llvm::append_values(descriptor, flagsOf(array.dtype()) | (array.size() == 0 ? emptyFlag : 0), 1,
                      'c');
  return descriptor;
}

void checkRoomFor(size_t bytes, const flatbuffers::FlatBufferBuilder &builder) {
  // For the tables that come with the bytes, and the lists at the end.
  constexpr size_t margin = size_t{64} << 20;
  if (builder.GetSize() + bytes + margin > FLATBUFFERS_MAX_BUFFER_SIZE)
    fail("a SameDiff file must be smaller than 2 GiB; save the graph as .mlir");
}

// ND4J writes big-endian arrays but reads either kind, and bfloat16 only if it is little-endian.
flatbuffers::Offset<flat::Tensor> writeTensor(flatbuffers::FlatBufferBuilder &builder,
                                              const Array &array) {
  checkRoomFor(array.bytes(), builder);
  auto elements = builder.CreateVector(static_cast<const uint8_t *>(array.data()), array.bytes());
  return flat::CreateTensor(builder, builder.CreateVector(describe(array)), elements,
                            toElementType(array.dtype()), flat::ByteOrder::Little);
}

std::unique_ptr<flat::TensorT> toTensor(const Array &array) {
  flatbuffers::FlatBufferBuilder builder;
  auto tensor = writeTensor(builder, array);
  return std::unique_ptr<flat::TensorT>(
      flatbuffers::GetTemporaryPointer(builder, tensor)->UnPack());
}

} // namespace sdfuse::samediff
