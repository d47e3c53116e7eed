#include "jit/graph/GenericStep.h"

#include "jit/support/Fail.h"

#include "mlir/IR/Builders.h"

namespace sdfuse {

mlir::DictionaryAttr genericAttributes(const Operands &inputs, const Arguments &arguments,
                                       mlir::MLIRContext *context) {
  mlir::Builder builder(context);
  llvm::SmallVector<mlir::NamedAttribute> attributes;
  auto addList = [&]<typename T>(llvm::StringRef name, const llvm::SmallVector<T> &list) {
    if (!list.empty())
      attributes.emplace_back(name, mlir::detail::DenseArrayAttrImpl<T>::get(context, list));
  };
  addList("iargs", llvm::SmallVector<int64_t>(arguments.iargs.begin(), arguments.iargs.end()));
  addList("targs", llvm::SmallVector<double>(arguments.targs.begin(), arguments.targs.end()));
  addList("bargs", llvm::SmallVector<bool>(arguments.bargs.begin(), arguments.bargs.end()));
  addList("dargs", llvm::SmallVector<int32_t>(llvm::map_range(
                       arguments.dargs, [](DType dtype) { return static_cast<int32_t>(dtype); })));
  // A number takes its dtype from the other inputs, so it cannot become a constant yet.
  for (auto [position, input] : llvm::enumerate(inputs)) {
    std::string name = "input" + std::to_string(position);
    if (const auto *integer = std::get_if<int64_t>(&input.content))
      attributes.emplace_back(name, builder.getI64IntegerAttr(*integer));
    else if (const auto *real = std::get_if<double>(&input.content))
      attributes.emplace_back(name, builder.getF64FloatAttr(*real));
  }
  return builder.getDictionaryAttr(attributes);
}

template <typename T>
static std::vector<T> listIn(const Step &step, llvm::StringRef name) {
  mlir::Attribute attribute = step.attributes.get(name);
  if (!attribute)
    return {};
  auto list = dyn_cast<mlir::detail::DenseArrayAttrImpl<T>>(attribute);
  if (!list)
    fail("{0} is not an array of the right type", name);
  return list.asArrayRef().vec();
}

static Operand numberIn(const Step &step, size_t position) {
  mlir::Attribute number = step.attributes.get("input" + std::to_string(position));
  if (!number)
    return {};
  if (auto real = dyn_cast<mlir::FloatAttr>(number))
    return real.getValueAsDouble();
  auto integer = dyn_cast<mlir::IntegerAttr>(number);
  if (!integer || !integer.getType().isSignlessInteger(64))
    fail("input{0} is neither a float nor an i64", position);
  return integer.getInt();
}

std::pair<Operands, Arguments> genericFormOf(const Step &step) {
  Operands inputs;
  for (auto [position, input] : llvm::enumerate(step.inputs))
    inputs.push_back(input ? Operand(input) : numberIn(step, position));
  Arguments arguments{listIn<int64_t>(step, "iargs"), listIn<double>(step, "targs"),
                      listIn<bool>(step, "bargs")};
  for (int32_t code : listIn<int32_t>(step, "dargs"))
    arguments.dargs.push_back(DType{code});
  return {inputs, arguments};
}

std::vector<Value> resolveGeneric(const Graph &graph, const Step &step) {
  auto [inputs, arguments] = genericFormOf(step);
  return graph.op(step.op, inputs, arguments);
}

} // namespace sdfuse
