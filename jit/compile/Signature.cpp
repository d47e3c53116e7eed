#include "jit/compile/Signature.h"

#include "lowering/Abi.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>

namespace sdfuse {

static int64_t combine(const Formula &formula, ShapeRef symbols, bool &fails);

/// Every call with a dynamic extent comes here, so a leaf costs no call of its own.
static int64_t valueOf(const Formula &formula, ShapeRef symbols, bool &fails) {
  return formula.kind == Formula::Kind::Number   ? formula.value
         : formula.kind == Formula::Kind::Symbol ? symbols[formula.value]
                                                 : combine(formula, symbols, fails);
}

[[gnu::noinline]] static int64_t combine(const Formula &formula, ShapeRef symbols, bool &fails) {
  using enum Formula::Kind;
  int64_t lhs = valueOf(formula.operands[0], symbols, fails);
  int64_t rhs = valueOf(formula.operands[1], symbols, fails);
  if (int64_t result = 0; formula.kind == Add || formula.kind == Mul) {
    fails |= formula.kind == Add ? llvm::AddOverflow(lhs, rhs, result)
                                 : llvm::MulOverflow(lhs, rhs, result);
    return result;
  }
  fails |= rhs <= 0;
  return fails                      ? 0
         : formula.kind == FloorDiv ? llvm::divideFloorSigned(lhs, rhs)
         : formula.kind == CeilDiv  ? llvm::divideCeilSigned(lhs, rhs)
                                    : llvm::mod(lhs, rhs);
}

std::optional<int64_t> Formula::evaluate(ShapeRef symbols) const {
  bool fails = false;
  int64_t result = valueOf(*this, symbols, fails);
  return fails ? std::nullopt : std::optional(result);
}

bool Signature::admits(ShapeRef symbols) const {
  return std::ranges::all_of(assumptions, [&](const Assumption &assumption) {
    std::optional<int64_t> value = assumption.formula.evaluate(symbols);
    return value && (assumption.isEquality ? *value == 0 : *value >= 0);
  });
}

void Signature::failForSize() {
  throw Error("the inputs' extents make an intermediate value larger than the limit of " +
              std::to_string(maxElements) + " elements");
}

std::vector<abi::Word> Signature::wordsForPreparing(std::span<const abi::Word> stored) const {
  // Preparation reads only the constants, so the inputs and the results are left null.
  std::vector<abi::Word> words;
  auto skip = [&](const Shape &shape) {
    words.resize(words.size() + 1 + std::ranges::count(shape, dynamic));
  };
  std::for_each(argumentShapes.begin(), argumentShapes.end() - std::ssize(stored), skip);
  words.insert(words.end(), stored.begin(), stored.end());
  for (const ResultSignature &result : results)
    skip(result.shape);
  return words;
}

void Signature::throwIfFailed(int64_t status) const {
  if (status == abi::outOfMemory)
    throw Error("out of memory for the intermediate values of a call");
  if (status != abi::ok)
    throw Error(checks.at(status - 1));
}

} // namespace sdfuse
