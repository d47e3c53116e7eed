#include "jit/formats/onnx/Attributes.h"

#include "jit/compile/Types.h"
#include "jit/graph/Step.h"

namespace sdfuse::onnx {

using proto::AttributeProto;

template <typename Number>
static std::vector<Number> listOf(const google::protobuf::RepeatedField<Number> &numbers) {
  return {numbers.begin(), numbers.end()};
}

mlir::Attribute convertAttribute(const AttributeProto &attribute, const Model &model,
                                 mlir::Builder &builder) {
  switch (attribute.type()) {
  case AttributeProto::INT:
    return builder.getI64IntegerAttr(attribute.i());
  case AttributeProto::FLOAT:
    return builder.getF32FloatAttr(attribute.f());
  case AttributeProto::STRING:
    return builder.getStringAttr(attribute.s());
  case AttributeProto::INTS:
    return builder.getDenseI64ArrayAttr(listOf(attribute.ints()));
  case AttributeProto::STRINGS:
    return builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(attribute.strings()));
  case AttributeProto::TENSOR:
    if (elementCount(listOf(attribute.t().dims())) <= mostInlineElements)
      return toAttribute(model.read(attribute.t()), builder.getContext());
    [[fallthrough]];
  default:
    return builder.getUnitAttr();
  }
}

Array readConstant(const AttributeProto &attribute, const Model &model) {
  switch (attribute.type()) {
  case AttributeProto::TENSOR:
    return model.read(attribute.t());
  case AttributeProto::INT:
    return Array::scalar<int64_t>(attribute.i());
  case AttributeProto::FLOAT:
    return Array::scalar(attribute.f());
  case AttributeProto::INTS:
    return Array::from({attribute.ints_size()}, listOf(attribute.ints()));
  case AttributeProto::FLOATS:
    return Array::from({attribute.floats_size()}, listOf(attribute.floats()));
  default:
    throw Unsupported("the attribute '" + attribute.name() + "' of Constant");
  }
}

} // namespace sdfuse::onnx
