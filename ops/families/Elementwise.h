// The checks that the elementwise families share. Each applies a formula to the op's operands.

#pragma once

#include "ops/Tracer.h"

namespace sdfuse::sd {

using UnaryFormula = llvm::function_ref<Tensor(Tensor)>;
using BinaryFormula = llvm::function_ref<Tensor(Tensor, Tensor)>;

/// The dtypes that an op takes.
enum class Takes : uint8_t { Floats, Numbers, Anything };

Results unary(Tracer &t, Takes takes, UnaryFormula formula);
/// The operands share a dtype and broadcast together.
Results binary(Tracer &t, Takes takes, BinaryFormula formula);
/// The second operand is a scalar of any dtype.
Results withScalar(Tracer &t, Takes takes, BinaryFormula formula);

/// A scalar function as a formula.
inline auto formulaOf(Fn fn) {
  return [fn](auto... operands) { return map(fn, {Operand(operands)...}); };
}
inline auto swapped(Fn fn) {
  return [fn](Tensor x, Tensor y) { return map(fn, {y, x}); };
}

} // namespace sdfuse::sd
