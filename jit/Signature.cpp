#include "jit/Signature.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>

namespace sdfuse {

std::optional<int64_t> Formula::evaluate(ShapeRef symbols) const {
  if (operands.empty())
    return kind == Kind::Symbol ? symbols[value] : value;
  std::optional<int64_t> lhs = operands[0].evaluate(symbols), rhs = operands[1].evaluate(symbols);
  if (!lhs || !rhs)
    return std::nullopt;
  if (int64_t result = 0; kind == Kind::Add || kind == Kind::Mul) {
    bool overflows = kind == Kind::Add ? llvm::AddOverflow(*lhs, *rhs, result)
                                       : llvm::MulOverflow(*lhs, *rhs, result);
    return overflows ? std::nullopt : std::optional(result);
  }
  if (*rhs <= 0)
    return std::nullopt;
  return kind == Kind::FloorDiv  ? llvm::divideFloorSigned(*lhs, *rhs)
         : kind == Kind::CeilDiv ? llvm::divideCeilSigned(*lhs, *rhs)
                                 : llvm::mod(*lhs, *rhs);
}

bool Signature::admits(ShapeRef symbols) const {
  return std::ranges::all_of(assumptions, [&](const Assumption &assumption) {
    std::optional<int64_t> value = assumption.formula.evaluate(symbols);
    return value && (assumption.isEquality ? *value == 0 : *value >= 0);
  });
}

} // namespace sdfuse
