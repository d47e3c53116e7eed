// Collects the variables and nodes of a file, and numbers them once all are known.

#pragma once

#include "jit/formats/samediff/Call.h"
#include "jit/formats/samediff/Schema_generated.h"

#include "llvm/ADT/StringSet.h"

#include <deque>

namespace sdfuse::samediff {

class FileBuilder {
public:
  struct Declaration {
    flat::VariableT record;
    /// It must outlive the builder.
    const Array *contents = nullptr;
    /// Tells a scalar placeholder from one of unknown rank.
    bool hasShape = false;
    /// It is left out if no node reads it.
    bool isOptional = false;
  };

  /// These come before all others.
  VariableId addNamed(Declaration declaration);
  /// These two make up a name from `stem`.
  VariableId addResult(llvm::StringRef stem, DType dtype);
  Input addConstant(Array contents);

  /// Lets a result with a made-up name become `named`. Returns false for any other variable.
  bool merge(VariableId result, VariableId named);

  void addNode(flat::NodeT record, llvm::ArrayRef<VariableId> inputs,
               llvm::ArrayRef<VariableId> results);
  /// The node that computes a result, if it has been added.
  flat::NodeT *producerOf(VariableId result);

  struct Lists {
    flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<flat::Variable>>> variables;
    flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<flat::Node>>> nodes;
  };

  /// The size of the arrays, and a guess at that of the rest.
  size_t estimatedBytes() const;
  Lists write(flatbuffers::FlatBufferBuilder &builder);
  /// After `write`.
  const flat::ValueIdT &idOf(VariableId variable) const { return *variables[variable].record.id; }

private:
  struct Variable : Declaration {
    bool isMadeUp = false;
    /// The variable that it has become.
    std::optional<VariableId> successor;
    std::optional<size_t> producer;
    /// Among those that are written.
    int32_t position = 0;
  };

  struct Node {
    flat::NodeT record;
    std::vector<VariableId> inputs, results;
  };

  std::string freshName(llvm::StringRef stem);
  VariableId addMadeUp(llvm::StringRef stem, DType dtype, flat::VariableKind kind);
  Variable &current(VariableId id);
  /// Returns those that are written.
  std::vector<Variable *> numberVariables();
  void completeNodes();

  std::deque<Variable> variables;
  std::deque<Node> nodes;
  std::deque<Array> ownArrays;
  llvm::StringSet<> names;
  size_t namesMadeUp = 0;
};

/// The element of an array that has one, if a double holds it exactly.
std::optional<double> numberIn(const Array &array);

} // namespace sdfuse::samediff
