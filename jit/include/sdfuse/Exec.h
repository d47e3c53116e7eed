// Single ops: what is known about each, and running one at once.

#pragma once

#include "sdfuse/Function.h"
#include "sdfuse/Value.h"

#include <optional>

namespace sdfuse {

struct OpDescription {
  /// libnd4j's.
  std::string name;
  std::vector<std::string> aliases;
  /// Empty where there is none.
  std::string tensorflowName;
  std::string onnxName;
  /// Absent where the inputs or the arguments decide it.
  std::optional<size_t> numResults;
};

/// Every op of the catalogue, without the aliases.
SDFUSE_API std::vector<std::string> opNames();
/// By name or alias.
SDFUSE_API OpDescription describeOp(std::string_view name);

/// The dtypes and shapes that `execOp` would return. Nothing is compiled or run.
SDFUSE_API std::vector<TensorInfo> resultTypes(std::string_view name, const ArrayViews &inputs,
                                               const Arguments &arguments = {});

/// Runs one op on arrays, as `Nd4j.exec` does. Its code is compiled on first use and cached.
/// `target` is as in `CompileOptions`; by default the op runs where its inputs are.
SDFUSE_API std::vector<Array> execOp(std::string_view name, const ArrayViews &inputs,
                                     const Arguments &arguments = {}, std::string_view target = {});
/// The outputs follow the rules of `Function::call`.
SDFUSE_API void execOp(std::string_view name, const ArrayViews &inputs, const Arguments &arguments,
                       const std::vector<MutableView> &outputs, std::string_view target = {});
SDFUSE_API void execOp(std::string_view name, std::span<const ArrayView> inputs,
                       const Arguments &arguments, Caller &caller, std::string_view target = {});

} // namespace sdfuse
