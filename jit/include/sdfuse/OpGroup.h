#pragma once

#include "sdfuse/Value.h"

namespace sdfuse {

/// Adds ops to a graph. The classes of typed methods derive from it.
class SDFUSE_API OpGroup {
public:
  explicit OpGroup(std::shared_ptr<GraphState> state) : state(std::move(state)) {}

  /// The generic form, ND4J's DynamicCustomOp: libnd4j's op name, operand order and argument lists.
  ///
  ///     Value loss = g.op("hinge_loss", {predictions, {}, labels}, {.iargs = {3}})[0];
  std::vector<Value> op(std::string_view name, const Operands &inputs,
                        const Arguments &arguments = {}) const;

protected:
  friend GraphState;
  std::shared_ptr<GraphState> state;
};

} // namespace sdfuse
