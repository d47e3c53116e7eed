#include "jit/formats/onnx/Tensors.h"

#include "jit/formats/Bools.h"
#include "jit/formats/onnx/onnx.pb.h"
#include "jit/graph/Step.h"
#include "jit/support/Fail.h"
#include "ops/onnx/Support.h"

#include <bit>
#include <cstring>

namespace sdfuse::onnx {
namespace {

using ::onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "as ONNX's raw data is");

/// What a tensor claims to hold. Nothing is allocated until the data is known to be there.
struct Layout {
  Array allocate() const { return Array::uninitialized(dtype, shape); }
  uint64_t bytes() const { return elementCount(shape) * byteSize(dtype); }

  DType dtype;
  Shape shape;
};

Array readRaw(llvm::StringRef raw, const Layout &layout) {
  if (raw.size() != layout.bytes())
    fail("it has {0} bytes, but its shape {1} needs {2}", raw.size(), toString(layout.shape),
         layout.bytes());
  Array array = layout.allocate();
  std::memcpy(array.data(), raw.data(), raw.size());
  return array;
}

/// Narrow types, 16-bit floats among them, have their bits in the low end of an int32.
template <typename Stored, typename Number>
Array readField(const google::protobuf::RepeatedField<Number> &numbers, const Layout &layout) {
  if (numbers.size() != elementCount(layout.shape))
    fail("it has {0} elements, but its shape is {1}", numbers.size(), toString(layout.shape));
  Array array = layout.allocate();
  std::ranges::transform(numbers, static_cast<Stored *>(array.data()),
                         [](Number number) { return static_cast<Stored>(number); });
  return array;
}

Array readTyped(const TensorProto &tensor, const Layout &layout) {
  switch (layout.dtype) {
  case DType::Float32:
    return readField<float>(tensor.float_data(), layout);
  case DType::Float64:
    return readField<double>(tensor.double_data(), layout);
  case DType::Int64:
    return readField<int64_t>(tensor.int64_data(), layout);
  case DType::Int32:
    return readField<int32_t>(tensor.int32_data(), layout);
  case DType::Float16:
  case DType::BFloat16:
    return readField<uint16_t>(tensor.int32_data(), layout);
  case DType::UInt8:
    return readField<uint8_t>(tensor.int32_data(), layout);
  case DType::Bool:
    return readField<bool>(tensor.int32_data(), layout);
  }
  llvm_unreachable("unknown dtype");
}

} // namespace

DType dtypeFor(int64_t dataType) {
  if (std::optional<int64_t> code = sd::onnx::nd4jCodeOf(dataType))
    return static_cast<DType>(*code);
  throw Unsupported(sd::onnx::describeDataType(dataType));
}

Array readTensor(const TensorProto &tensor, llvm::StringRef raw, ExternalData &external) {
  if (tensor.has_segment())
    throw Unsupported("tensors in segments");
  Layout layout = {dtypeFor(tensor.data_type()), {tensor.dims().begin(), tensor.dims().end()}};
  Array array = tensor.data_location() == TensorProto::EXTERNAL
                    ? external.read(tensor, layout.dtype, layout.shape)
                : raw.empty() ? readTyped(tensor, layout)
                              : readRaw(raw, layout);
  normalizeBools(array);
  return array;
}

} // namespace sdfuse::onnx
