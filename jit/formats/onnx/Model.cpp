#include "jit/formats/onnx/Model.h"

#include "jit/formats/onnx/Tensors.h"
#include "jit/support/Fail.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

namespace sdfuse::onnx {
namespace {

// Fields that are newer than the oldest schema that we build with. A message keeps the fields that
// its schema lacks, so they are there when it is serialized again.
constexpr int nodeOverloadField = 8, functionDefaultsField = 11, functionOverloadField = 13;

[[noreturn]] void failForDamage() {
  fail("it is damaged or cut short: it is no valid ONNX message");
}

/// A serialized message, with the contents of one of its length-delimited fields set apart.
struct Separated {
  Separated(llvm::StringRef message, int field) {
    using Wire = google::protobuf::internal::WireFormatLite;
    google::protobuf::io::CodedInputStream stream(message.bytes_begin(),
                                                  static_cast<int>(message.size()));
    for (size_t start = 0; start < message.size(); start = stream.CurrentPosition()) {
      uint32_t tag = stream.ReadTag();
      if (tag != Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED)) {
        if (!Wire::SkipField(&stream, tag))
          failForDamage();
        rest += message.slice(start, stream.CurrentPosition());
        continue;
      }
      int length = 0;
      if (!stream.ReadVarintSizeAsInt(&length) || !stream.Skip(length))
        failForDamage();
      entries.push_back(message.substr(stream.CurrentPosition() - length, length));
    }
  }

  /// The last entry, which is the one that counts in a field that does not repeat.
  std::string last() const { return entries.empty() ? "" : entries.back().str(); }

  std::vector<llvm::StringRef> entries;
  std::string rest;
};

void merge(llvm::StringRef bytes, google::protobuf::MessageLite &message) {
  if (!message.MergeFromString(bytes.str()))
    failForDamage();
}

} // namespace

Model::Model(const Source &source) : external(source.folder) {
  if (source.bytes.size() > INT_MAX)
    fail("it is beyond the 2 GiB that an ONNX file may have; keep the weights as external data");
  Separated graphs(source.bytes, proto::ModelProto::kGraphFieldNumber);
  merge(graphs.rest, model);
  if (graphs.entries.empty())
    fail("it has no graph");
  for (llvm::StringRef graph : graphs.entries) {
    Separated initializers(graph, proto::GraphProto::kInitializerFieldNumber);
    merge(initializers.rest, *model.mutable_graph());
    for (llvm::StringRef initializer : initializers.entries) {
      Separated data(initializer, proto::TensorProto::kRawDataFieldNumber);
      proto::TensorProto *tensor = model.mutable_graph()->add_initializer();
      merge(data.rest, *tensor);
      if (!data.entries.empty())
        rawData[tensor] = data.entries.back();
    }
  }

  for (const proto::FunctionProto &body : model.functions()) {
    std::string bytes = body.SerializeAsString();
    Function function = {&body};
    for (llvm::StringRef attribute : Separated(bytes, functionDefaultsField).entries)
      merge(attribute, function.defaults.emplace_back());
    functions[{body.domain(), body.name(), Separated(bytes, functionOverloadField).last()}] =
        std::move(function);
  }
}

const Function *Model::functionFor(const proto::NodeProto &node) const {
  auto first = functions.lower_bound({node.domain(), node.op_type(), ""});
  if (first == functions.end() || first->first[1] != node.op_type())
    return nullptr;
  std::string bytes = node.SerializeAsString();
  auto found =
      functions.find({node.domain(), node.op_type(), Separated(bytes, nodeOverloadField).last()});
  return found == functions.end() ? nullptr : &found->second;
}

Array Model::read(const proto::TensorProto &tensor) const {
  auto found = rawData.find(&tensor);
  return readTensor(tensor,
                    found == rawData.end() ? llvm::StringRef(tensor.raw_data()) : found->second,
                    external);
}

} // namespace sdfuse::onnx
