// Builds the files that ND4J writes and we do not, and takes apart those that we write.

#pragma once

#include "../api/Support.h"
#include "jit/formats/samediff/Schema_generated.h"

#include <fstream>

#include <unistd.h>

namespace sdfuse::test {

namespace flat = samediff::flat;
using Kind = flat::VariableKind;
using Type = flat::ElementType;

/// A big-endian array whose elements are stored in the order given.
template <typename T>
std::unique_ptr<flat::TensorT> tensor(Type dtype, const Shape &shape, const Shape &strides,
                                      const std::vector<T> &elements) {
  auto result = std::make_unique<flat::TensorT>();
  result->dtype = dtype;
  result->byte_order = flat::ByteOrder::Big;
  for (const Shape &part : {Shape{std::ssize(shape)}, shape, strides, Shape{0, 1, 'c'}})
    result->descriptor.insert(result->descriptor.end(), part.begin(), part.end());
  for (T element : elements) {
    auto bytes = std::bit_cast<std::array<uint8_t, sizeof(T)>>(element);
    result->elements.insert(result->elements.end(), bytes.rbegin(), bytes.rend());
  }
  return result;
}

inline std::unique_ptr<flat::TensorT> row(const std::vector<float> &elements) {
  return tensor(Type::Float32, {std::ssize(elements)}, {1}, elements);
}

struct File : flat::GraphT {
  File() = default;
  explicit File(const Graph &graph) {
    std::filesystem::path path = testing::TempDir() + std::to_string(getpid()) + ".fb";
    graph.save(path);
    std::ifstream stream(path, std::ios::binary);
    std::string saved(std::istreambuf_iterator<char>(stream), {});
    remove(path);
    flat::GetGraph(saved.data())->UnPackTo(this);
  }

  flat::VariableT &variable(const std::string &name) {
    for (const auto &each : variables)
      if (each->name == name)
        return *each;
    throw std::logic_error("no variable " + name);
  }

  flat::NodeT &producerOf(const std::string &name) {
    for (const auto &each : nodes)
      if (each->id == variable(name).id->node)
        return *each;
    throw std::logic_error("no node computes " + name);
  }

  flat::VariableT &declare(const std::string &name, Kind kind, Type dtype = Type::Float32) {
    flat::VariableT &added = *variables.emplace_back(std::make_unique<flat::VariableT>());
    added.id = std::make_unique<flat::ValueIdT>();
    added.id->node = static_cast<int32_t>(variables.size());
    added.name = name;
    added.kind = kind;
    added.dtype = dtype;
    return added;
  }

  flat::VariableT &store(const std::string &name, std::unique_ptr<flat::TensorT> contents,
                         Kind kind = Kind::Constant) {
    flat::VariableT &added = declare(name, kind, contents->dtype);
    added.contents = std::move(contents);
    return added;
  }

  /// Declares the result unless it is declared already.
  flat::NodeT &compute(const std::string &name, const std::string &op,
                       const std::vector<std::string> &inputs,
                       flat::OpType type = flat::OpType::Custom) {
    if (std::ranges::none_of(variables, [&](const auto &each) { return each->name == name; }))
      declare(name, Kind::Result);
    flat::NodeT &node = *nodes.emplace_back(std::make_unique<flat::NodeT>());
    node.id = variable(name).id->node;
    node.name = name;
    node.output_names = {name};
    node.op = op;
    node.type = type;
    for (const std::string &input : inputs)
      node.inputs.push_back(std::make_unique<flat::ValueIdT>(*variable(input).id));
    return node;
  }

  std::vector<std::byte> bytes() const {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(flat::Graph::Pack(builder, this));
    auto written = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
    return {written.begin(), written.end()};
  }

  Graph load() const { return loadBytes(bytes()); }
  Array run(const std::string &output) const { return std::move(load().compile({output})()[0]); }
};

} // namespace sdfuse::test
