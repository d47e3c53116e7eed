#pragma once

#include "sdfuse/Function.h"
#include "sdfuse/Ops.h"
#include "sdfuse/Training.h"

namespace sdfuse {

/// A graph of ops on named values, as SameDiff's. Copies refer to the same graph, and any thread
/// may use it. Where a method takes an `Operand` to mean a value, it is a `Value` or a name.
class SDFUSE_API Graph : public GraphOps {
public:
  Graph();

  /// An input of each call. Any extent may be -1.
  Value placeholder(std::string_view name, DType dtype, const Shape &shape) const;
  /// A trainable array, which starts as a copy of `initial`.
  Value var(std::string_view name, ArrayView initial) const;
  /// A copy of `contents` that never changes.
  Value constant(std::string_view name, ArrayView contents) const;

  Value operator[](std::string_view name) const;
  /// In order of creation.
  std::vector<Value> variables() const;

  /// A copy of a variable or a constant as it is now.
  Array value(const Operand &variable) const;
  /// Replaces a variable's elements. Its dtype and shape stay.
  void assign(const Operand &variable, ArrayView contents) const;

  /// The gradients of the sum of `of`'s elements, as values that can be differentiated again.
  std::vector<Value> grad(const Operand &of, const Operands &wrt) const;

  /// A function that returns `outputs`, and then the gradient of the sum of the first output's
  /// elements with respect to each of `gradients`.
  Function compile(const Operands &outputs, const Operands &gradients = {},
                   const CompileOptions &options = {}) const;

  /// The text of what `compile` holds after `stage`, one of `stageNames()`.
  std::string lower(const Operands &outputs, const Operands &gradients, std::string_view stage,
                    const CompileOptions &options = {}) const;

  /// Compiles one training step for the sum of `loss`'s elements.
  Trainer trainer(const Operand &loss, const Updater &updater,
                  const TrainingOptions &options = {}) const;
};

/// From "graph" to "asm", in order.
SDFUSE_API std::vector<std::string> stageNames();

} // namespace sdfuse
