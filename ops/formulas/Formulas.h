// Formulas that several families share. Each is stable, and so is the gradient that it implies.

#pragma once

#include "ops/Tensor.h"

namespace sdfuse::sd {

Tensor asBool(Tensor x);
/// `x` between the bounds. NaN passes through, and the gradient at a bound goes to the bound.
Tensor clip(Tensor x, Operand low, Operand high);
/// A square root whose gradient at 0 is 0, as a norm's should be.
Tensor rootOfSquares(Tensor squares);

Tensor sigmoid(Tensor x);
/// `ln(1 + exp(x)) - linear`, with no digits lost where the two nearly cancel.
Tensor softplusMinus(Tensor x, Operand linear);
inline Tensor softplus(Tensor x) { return softplusMinus(x, 0); }

/// `x` less its maximum along `axes`, which counts as a constant.
Tensor belowMaximum(Tensor x, llvm::ArrayRef<int64_t> axes);
Tensor softmax(Tensor x, int64_t axis);
Tensor logSoftmax(Tensor x, int64_t axis);

/// `x` less its mean along `axes`.
Tensor deviations(Tensor x, llvm::ArrayRef<int64_t> axes);

/// A rank-1 tensor, set along `axis` of `model` and converted to its dtype.
Tensor alongAxis(Tensor vector, int64_t axis, Tensor model);

/// Whether each integer in `indices` is a position in an axis of `extent`.
Tensor isWithin(Tensor indices, Extent extent);
/// A mask with a new axis of extent `depth`, which is true at the position that `indices` names.
Tensor oneHotMask(Tensor indices, int64_t axis, Extent depth);

} // namespace sdfuse::sd
