// The forms in which a file stores the catalogue's ops. ops/SameDiff.td explains the fields.

#pragma once

#include "jit/formats/samediff/Call.h"
#include "jit/formats/samediff/Schema_generated.h"

namespace sdfuse::samediff {

/// As the only axis of a legacy reduction, it stands for all.
inline constexpr int32_t allAxes = std::numeric_limits<int32_t>::max();

enum class FieldType : uint8_t { Bool, Int, Long, Double, Ints, Choice, IArg, IsAbsent };

enum class Takes : uint8_t { Floats, Numbers, Anything };

struct Field {
  FieldType type;
  llvm::StringRef name;
  llvm::StringRef source;
  std::vector<llvm::StringRef> choices;
};

struct Form {
  bool isReduction() const;
  bool isScalar() const { return type == flat::OpType::Scalar || type == flat::OpType::ScalarBool; }

  llvm::StringRef op;
  llvm::StringRef name;
  flat::OpType type = flat::OpType::Custom;
  int64_t number = 0;
  std::vector<Field> fields;
  Takes takes = Takes::Anything;
  bool (*isWritten)(const Call &call) = [](const Call &) { return true; };
  void (*adjust)(const Call &call, Arguments &lists) = [](const Call &, Arguments &) {};
  double (*factor)(const Call &call) = [](const Call &) { return 1.0; };
};

/// In the order of their records.
llvm::ArrayRef<const Form *> formsOf(const sd::OpInfo &op);

/// What a node of this type and name is, if the catalogue has it.
std::optional<Form> findForm(flat::OpType type, llvm::StringRef name);

/// A custom op under the catalogue's own name and arguments.
inline Form plainForm(const sd::OpInfo &op) { return {op.name, op.name}; }

/// The number by which ND4J finds a custom op.
int64_t hashOfName(llvm::StringRef name);

/// Whether ND4J computes the op in one dtype, to which it converts the operands that hold data.
bool sharesDType(const sd::OpInfo &op);

} // namespace sdfuse::samediff
