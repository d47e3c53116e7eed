// Mutates .onnx files as messages.

#include "jit/formats/onnx/onnx.pb.h"
#include "tests/fuzz/Edits.h"

#include <algorithm>
#include <map>

namespace sdfuse::fuzz {
namespace {

using namespace ::onnx;
template <typename Message>
using List = google::protobuf::RepeatedPtrField<Message>;

/// What earlier inputs have had.
std::vector<std::string> opTypes;
std::map<std::string, std::vector<std::string>> choicesOfAttribute;
std::map<std::string, std::map<std::string, AttributeProto>> attributesOfOp;

class Editor {
public:
  explicit Editor(Edits &edits) : edits(edits) {}

  void offer(ModelProto &model) {
    for (OperatorSetIdProto &opset : *model.mutable_opset_import())
      edits.offer([&] { opset.set_version(static_cast<int64_t>(edits.below(31))); });
    offer(*model.mutable_graph());
    for (FunctionProto &function : *model.mutable_functions()) {
      edits.offerText(*function.mutable_name(), opTypes);
      offerNames(*function.mutable_input());
      offerNames(*function.mutable_output());
      offerEach(*function.mutable_node());
    }
  }

private:
  int32_t anyDataType() {
    constexpr int32_t codes[] = {1, 1, 2, 3, 6, 7, 7, 8, 9, 10, 11, 16};
    return edits.anyOf(codes);
  }

  /// Offers to drop an entry or to repeat one.
  template <typename Entry>
  void offerLength(List<Entry> &list) {
    if (!list.empty())
      edits.offer([this, &list] {
        auto position = static_cast<int>(edits.below(list.size()));
        if (edits.below(2) == 0)
          list.DeleteSubrange(position, 1);
        else
          *list.Add() = Entry(list[position]);
      });
  }

  template <typename Message>
  void offerEach(List<Message> &list) {
    offerLength(list);
    for (Message &entry : list)
      offer(entry);
  }

  void offerNames(List<std::string> &list) {
    offerLength(list);
    if (!list.empty())
      edits.offerText(list[static_cast<int>(edits.below(list.size()))], names);
  }

  void offer(GraphProto &graph) {
    for (ValueInfoProto &input : *graph.mutable_input())
      offer(*input.mutable_type()->mutable_tensor_type());
    for (TensorProto &tensor : *graph.mutable_initializer())
      offer(tensor);
    offerEach(*graph.mutable_node());
    for (const ValueInfoProto &input : graph.input())
      names.push_back(input.name());
    std::ranges::sort(names);
  }

  void offer(TypeProto::Tensor &type) {
    edits.offer([&] {
      if (edits.below(4) == 0)
        type.clear_shape();
      else
        type.set_elem_type(anyDataType());
    });
    if (!type.has_shape())
      return;
    auto &extents = *type.mutable_shape()->mutable_dim();
    offerLength(extents);
    for (TensorShapeProto::Dimension &extent : extents)
      edits.offer([&] { extent.set_dim_value(edits.integerFor(extent.dim_value())); });
  }

  /// Keeps the elements as many as the shape says, mostly.
  void offer(TensorProto &tensor) {
    std::string &raw = *tensor.mutable_raw_data();
    for (int weight = 0; weight < 3; ++weight) {
      if (tensor.data_type() == TensorProto::INT64)
        edits.offerElements<int64_t>(raw);
      else if (tensor.data_type() == TensorProto::FLOAT && raw.size() <= 8 * sizeof(float))
        edits.offerElements<float>(raw);
    }
    edits.offer([&] {
      int64_t length = tensor.dims_size() == 1 ? tensor.dims(0) : 0;
      auto wanted = static_cast<int64_t>(edits.below(7));
      if (length > 0 && edits.below(4) != 0) {
        raw.resize(raw.size() / length * wanted);
        tensor.set_dims(0, wanted);
      } else if (edits.below(2) == 0) {
        tensor.add_dims(edits.integerFor(1));
      } else {
        tensor.set_data_type(anyDataType());
      }
    });
  }

  void offer(NodeProto &node) {
    edits.offerText(*node.mutable_op_type(), opTypes);
    offerNames(*node.mutable_input());
    offerNames(*node.mutable_output());
    offerEach(*node.mutable_attribute());
    auto &known = attributesOfOp[node.op_type()];
    for (const AttributeProto &attribute : node.attribute())
      known.try_emplace(attribute.name(), attribute);
    if (!known.empty())
      edits.offer([&] {
        *node.add_attribute() =
            std::next(known.begin(), static_cast<int>(edits.below(known.size())))->second;
      });
  }

  void offer(AttributeProto &attribute) {
    if (attribute.has_g())
      return offer(*attribute.mutable_g());
    if (attribute.has_t())
      return offer(*attribute.mutable_t());
    for (int weight = 0; weight < 3; ++weight) {
      if (attribute.has_s())
        edits.offerText(*attribute.mutable_s(), choicesOfAttribute[attribute.name()]);
      else if (attribute.has_i())
        edits.offer([&] { attribute.set_i(edits.numberFor(attribute.i())); });
      else if (attribute.has_f())
        edits.offer([&] { attribute.set_f(edits.numberFor(attribute.f())); });
      else
        edits.offerNumbers(*attribute.mutable_ints());
    }
  }

  Edits &edits;
  /// Those of this model, and the empty one of an input that is left out.
  std::vector<std::string> names = {""};
};

bool edit(std::string &file, Edits &edits) {
  ModelProto model;
  if (!model.ParseFromString(file))
    return false;
  Editor editor(edits);
  editor.offer(model);
  edits.makeOne();
  return model.SerializeToString(&file);
}

} // namespace
} // namespace sdfuse::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  return sdfuse::fuzz::mutate(data, size, most, seed, sdfuse::fuzz::edit);
}
