// `sd.onnx`, and the table of mappings behind it.

#include "ops/Catalogue.h"
#include "ops/onnx/Node.h"
#include "ops/onnx/Support.h"

#include "llvm/ADT/StringExtras.h"

#define GET_OP_CLASSES
#include "ops/onnx/Op.h.inc"
#define GET_OP_CLASSES
#include "ops/onnx/Op.cpp.inc"

using namespace mlir;

namespace sdfuse::sd {

void addOnnx(SDDialect &dialect) { dialect.addOps<OnnxOp>(); }

Results OnnxOp::decompose(Tracer &t) {
  const onnx::Mapping *mapping = onnx::findMapping(getOpType());
  if (!t.expect().that(mapping != nullptr, "sdfuse lacks this op"))
    return {};
  try {
    return onnx::Node(t, *mapping, getOpsetAttr().getInt(), getOptions(), getAbsent(),
                      getCountAttr().getInt())
        .define();
  } catch (const onnx::Node::Refused &) {
    return {};
  }
}

namespace onnx {

const Mapping *findMapping(StringRef opType) {
  static const llvm::StringMap<Mapping> byName = [] {
    llvm::StringMap<Mapping> all;
    for (auto family : {activationMappings, attentionMappings, convolutionMappings, einsumMappings,
                        elementwiseMappings, indexingMappings, layerMappings, normalizationMappings,
                        recurrentMappings, reductionMappings, resizeMappings, shapeMappings})
      for (const Mapping &mapping : family())
        all[mapping.opType] = mapping;
    return all;
  }();
  auto found = byName.find(opType);
  return found == byName.end() ? nullptr : &found->second;
}

std::optional<Declaration> findDeclaration(const Mapping &mapping, StringRef attribute) {
  for (StringRef word : llvm::split(mapping.attributes, ' ')) {
    Declaration declaration;
    declaration.isInert = word.consume_front("~");
    declaration.isDataType = word.consume_back(":type");
    auto [name, choices] = word.split('=');
    llvm::SplitString(choices, declaration.choices, "|");
    if (name == attribute)
      return declaration;
  }
  return std::nullopt;
}

std::optional<int64_t> nd4jCodeOf(int64_t dataType) {
  constexpr std::pair<int64_t, int64_t> codes[] = {{1, 5}, {2, 11}, {6, 9},  {7, 10},
                                                   {9, 1}, {10, 3}, {11, 6}, {16, 17}};
  for (auto [number, code] : codes)
    if (number == dataType)
      return code;
  return std::nullopt;
}

Type elementTypeOf(int64_t dataType, MLIRContext *context) {
  std::optional<int64_t> code = nd4jCodeOf(dataType);
  return code ? typeFromNd4jCode(*code, context) : Type();
}

std::string describeDataType(int64_t dataType) {
  // The schema that we build with may be older than a model's.
  static constexpr std::array names = {
      "UNDEFINED",      "FLOAT",      "UINT8",          "INT8",       "UINT16",    "INT16",
      "INT32",          "INT64",      "STRING",         "BOOL",       "FLOAT16",   "DOUBLE",
      "UINT32",         "UINT64",     "COMPLEX64",      "COMPLEX128", "BFLOAT16",  "FLOAT8E4M3FN",
      "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ", "UINT4",      "INT4",      "FLOAT4E2M1",
      "FLOAT8E8M0",     "UINT2",      "INT2",           "FLOAT6E2M3", "FLOAT6E3M2"};
  bool hasName = dataType >= 0 && dataType < std::ssize(names);
  return "the data type " + (hasName ? names[dataType] : std::to_string(dataType));
}

SmallVector<std::string> findMissing(StringRef opType, int64_t opset, DictionaryAttr attributes) {
  SmallVector<std::string> missing;
  const Mapping *mapping = findMapping(opType);
  if (opset > newestOpset)
    missing.push_back("opset " + std::to_string(opset));
  if (!mapping) {
    missing.push_back(("the op '" + opType + "'").str());
    return missing;
  }
  if (opset < mapping->since)
    missing.push_back(("the op '" + opType + "' of opset " + Twine(opset)).str());
  for (NamedAttribute attribute : attributes) {
    StringRef name = attribute.getName();
    std::optional<Declaration> declared = findDeclaration(*mapping, name);
    auto text = dyn_cast<StringAttr>(attribute.getValue());
    auto integer = dyn_cast<IntegerAttr>(attribute.getValue());
    int64_t number = integer ? integer.getValue().trySExtValue().value_or(-1) : 0;
    if (!declared)
      missing.push_back(("the attribute '" + name + "' of " + opType).str());
    else if (text && !declared->choices.empty() &&
             !llvm::is_contained(declared->choices, text.getValue()))
      missing.push_back(("the " + name + " '" + text.getValue() + "' of " + opType).str());
    else if (declared->isDataType && number != 0 && !elementTypeOf(number, attributes.getContext()))
      missing.push_back(describeDataType(number));
  }
  return missing;
}

} // namespace onnx
} // namespace sdfuse::sd
