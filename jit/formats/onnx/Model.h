// An ONNX file, parsed.

#pragma once

#include "jit/formats/Format.h"
#include "jit/formats/onnx/ExternalData.h"
#include "jit/formats/onnx/onnx.pb.h"

#include <map>

namespace sdfuse::onnx {

namespace proto = ::onnx;

struct Function {
  const proto::FunctionProto *body;
  std::vector<proto::AttributeProto> defaults;
};

/// Refers to the source's bytes, so that each weight is copied just once, into its array.
class Model {
public:
  explicit Model(const Source &source);

  const proto::ModelProto &message() const { return model; }
  /// The model's own function that `node` calls, or null.
  const Function *functionFor(const proto::NodeProto &node) const;
  /// Throws `Unsupported` for a data type that we lack.
  Array read(const proto::TensorProto &tensor) const;

private:
  /// It counts what has been read.
  mutable ExternalData external;
  proto::ModelProto model;
  /// The `raw_data` that the main graph's initializers are parsed without.
  std::map<const proto::TensorProto *, llvm::StringRef> rawData;
  /// By domain, name and overload.
  std::map<std::array<std::string, 3>, Function> functions;
};

} // namespace sdfuse::onnx
