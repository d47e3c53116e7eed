#include "jit/formats/samediff/FileBuilder.h"

#include "jit/formats/samediff/Tensors.h"

namespace sdfuse::samediff {

std::optional<double> numberIn(const Array &array) {
  constexpr double largestExact = 0x1p53;
  if (array.size() != 1 ||
      (array.dtype() == DType::Int64 && std::abs(array.item()) >= largestExact))
    return std::nullopt;
  return array.item();
}

VariableId FileBuilder::addNamed(Declaration declaration) {
  names.insert(declaration.record.name);
  variables.push_back({std::move(declaration)});
  return variables.size() - 1;
}

std::string FileBuilder::freshName(llvm::StringRef stem) {
  std::string name;
  while (name.empty() || !names.insert(name).second)
    name = (stem + "__" + llvm::Twine(++namesMadeUp)).str();
  return name;
}

VariableId FileBuilder::addMadeUp(llvm::StringRef stem, DType dtype, flat::VariableKind kind) {
  Variable &variable = variables.emplace_back();
  variable.record.name = freshName(stem);
  variable.record.dtype = toElementType(dtype);
  variable.record.kind = kind;
  variable.isMadeUp = true;
  return variables.size() - 1;
}

VariableId FileBuilder::addResult(llvm::StringRef stem, DType dtype) {
  return addMadeUp(stem, dtype, flat::VariableKind::Result);
}

Input FileBuilder::addConstant(Array contents) {
  const Array &array = ownArrays.emplace_back(std::move(contents));
  VariableId id = addMadeUp("constant", array.dtype(), flat::VariableKind::Constant);
  variables[id].contents = &array;
  variables[id].isOptional = true;
  return {id, array.dtype(), sd::Shape(array.shape().begin(), array.shape().end()), numberIn(array),
          &array};
}

bool FileBuilder::merge(VariableId result, VariableId named) {
  Variable &variable = variables[result];
  if (!variable.isMadeUp || !variable.producer || variable.successor)
    return false;
  variable.successor = named;
  variables[named].producer = variable.producer;
  return true;
}

FileBuilder::Variable &FileBuilder::current(VariableId id) {
  Variable &variable = variables[id];
  return variable.successor ? current(*variable.successor) : variable;
}

void FileBuilder::addNode(flat::NodeT record, llvm::ArrayRef<VariableId> inputs,
                          llvm::ArrayRef<VariableId> results) {
  for (VariableId input : inputs)
    variables[input].isOptional = false;
  for (VariableId result : results)
    variables[result].producer = nodes.size();
  nodes.push_back({std::move(record), inputs, results});
}

flat::NodeT *FileBuilder::producerOf(VariableId result) {
  std::optional<size_t> producer = variables[result].producer;
  return producer ? &nodes[*producer].record : nullptr;
}

size_t FileBuilder::estimatedBytes() const {
  constexpr size_t perTable = 256;
  size_t bytes = (variables.size() + nodes.size()) * perTable;
  for (const Variable &variable : variables)
    bytes += variable.contents ? variable.contents->bytes() : 0;
  return bytes;
}

static std::unique_ptr<flat::ValueIdT> makeId(size_t node, size_t result) {
  auto id = std::make_unique<flat::ValueIdT>();
  id->node = static_cast<int32_t>(node);
  id->result = static_cast<int32_t>(result);
  return id;
}

// The nodes have the ids from 1 on, and the variables that no node computes have those after them.
std::vector<FileBuilder::Variable *> FileBuilder::numberVariables() {
  for (auto [index, node] : llvm::enumerate(nodes)) {
    node.record.id = static_cast<int32_t>(index + 1);
    for (auto [position, result] : llvm::enumerate(node.results))
      current(result).record.id = makeId(node.record.id, position);
  }
  std::vector<Variable *> written;
  for (Variable &variable : variables) {
    if (variable.isOptional || variable.successor)
      continue;
    variable.position = static_cast<int32_t>(written.size());
    written.push_back(&variable);
    if (!variable.producer)
      variable.record.id = makeId(nodes.size() + written.size(), 0);
  }
  return written;
}

void FileBuilder::completeNodes() {
  for (auto &[record, inputs, results] : nodes) {
    record.inputs.clear();
    record.outputs.clear();
    record.output_names.clear();
    record.output_dtypes.clear();
    for (VariableId input : inputs)
      record.inputs.push_back(std::make_unique<flat::ValueIdT>(*current(input).record.id));
    for (VariableId result : results) {
      const Variable &variable = current(result);
      record.outputs.push_back(variable.position);
      record.output_names.push_back(variable.record.name);
      record.output_dtypes.push_back(variable.record.dtype);
    }
    // ND4J takes a variable that has a node's name for that node's result.
    if (record.name.empty() && !results.empty())
      record.name = record.output_names.front();
    else if (!llvm::is_contained(record.output_names, record.name) &&
             !names.insert(record.name).second)
      record.name = freshName(record.op);
    record.device = -1;
  }
}

static auto writeStrings(flatbuffers::FlatBufferBuilder &builder,
                         const std::vector<std::string> &strings) {
  return strings.empty() ? 0 : builder.CreateVectorOfStrings(strings);
}

/// As `Variable::Pack`, which would need a copy of the array and would drop a scalar's shape.
static flatbuffers::Offset<flat::Variable> writeVariable(flatbuffers::FlatBufferBuilder &builder,
                                                         const FileBuilder::Declaration &variable) {
  const auto &[record, array, hasShape, isOptional] = variable;
  auto contents = array             ? writeTensor(builder, *array)
                  : record.contents ? flat::Tensor::Pack(builder, record.contents.get())
                                    : 0;
  return flat::CreateVariable(
      builder, flat::ValueId::Pack(builder, record.id.get()), builder.CreateString(record.name),
      record.dtype, hasShape ? builder.CreateVector(record.shape) : 0, contents,
      /*device=*/-1, record.kind, writeStrings(builder, record.runs_after_ops),
      writeStrings(builder, record.runs_before_ops),
      writeStrings(builder, record.runs_before_variables));
}

FileBuilder::Lists FileBuilder::write(flatbuffers::FlatBufferBuilder &builder) {
  std::vector<Variable *> written = numberVariables();
  completeNodes();
  std::vector<flatbuffers::Offset<flat::Variable>> variableOffsets;
  for (const Variable *variable : written) {
    checkRoomFor(variable->record.name.size(), builder);
    variableOffsets.push_back(writeVariable(builder, *variable));
  }
  std::vector<flatbuffers::Offset<flat::Node>> nodeOffsets;
  for (const Node &node : nodes) {
    checkRoomFor(node.record.name.size(), builder);
    nodeOffsets.push_back(flat::Node::Pack(builder, &node.record));
  }
  return {builder.CreateVector(variableOffsets), builder.CreateVector(nodeOffsets)};
}

} // namespace sdfuse::samediff
