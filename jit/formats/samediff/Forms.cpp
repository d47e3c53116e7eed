#include "jit/formats/samediff/Forms.h"

#include "llvm/ADT/StringMap.h"

namespace sdfuse::samediff {

static const std::vector<Form> &allForms() {
  static const std::vector<Form> forms = {
#include "jit/formats/samediff/Forms.inc"
  };
  return forms;
}

using FormsByName = llvm::StringMap<llvm::SmallVector<const Form *, 2>>;

static FormsByName indexBy(llvm::StringRef Form::*key) {
  FormsByName index;
  for (const Form &form : allForms())
    index[form.*key].push_back(&form);
  return index;
}

static llvm::ArrayRef<const Form *> lookUp(const FormsByName &index, llvm::StringRef name) {
  auto found = index.find(name);
  return found == index.end() ? llvm::ArrayRef<const Form *>() : found->second;
}

bool Form::isReduction() const {
  using enum flat::OpType;
  return llvm::is_contained(
      {ReduceFloat, ReduceSame, ReduceLong, ReduceBool, IndexReduce, Reduce3, SummaryStats}, type);
}

llvm::ArrayRef<const Form *> formsOf(const sd::OpInfo &op) {
  static const FormsByName byOp = indexBy(&Form::op);
  return lookUp(byOp, op.name);
}

std::optional<Form> findForm(flat::OpType type, llvm::StringRef name) {
  static const FormsByName byName = indexBy(&Form::name);
  for (const Form *form : lookUp(byName, name))
    if (form->type == type)
      return *form;
  // A custom op may share its name with a legacy op and yet mean something else.
  const sd::OpInfo *op = sd::findOp(name);
  if (type != flat::OpType::Custom || !op ||
      (!formsOf(*op).empty() && formsOf(*op).front()->type != flat::OpType::Custom))
    return std::nullopt;
  return plainForm(*op);
}

int64_t hashOfName(llvm::StringRef name) {
  static constexpr auto table = [] {
    std::array<uint64_t, 256> entries{};
    uint64_t state = 0x544B2FBACAAF1684;
    for (uint64_t &entry : entries) {
      for (int round = 0; round < 31; ++round) {
        state ^= state >> 7;
        state ^= state << 11;
        state ^= state >> 10;
      }
      entry = state;
    }
    return entries;
  }();
  constexpr uint64_t multiplier = 7664345821815920749;
  uint64_t hash = 0xBB40E64DA205B064;
  for (uint8_t byte : name.bytes())
    hash = (hash * multiplier ^ table[byte]) * multiplier ^ table[0];
  return static_cast<int64_t>(hash);
}

bool sharesDType(const sd::OpInfo &op) {
  bool namesDType = llvm::any_of(op.arguments, [](const sd::ArgumentInfo &argument) {
    return argument.kind == sd::ArgumentKind::DType;
  });
  bool isOneForEach = !op.numResults && op.operands.front().arity == sd::Arity::Variadic;
  return !namesDType && !isOneForEach;
}

} // namespace sdfuse::samediff
