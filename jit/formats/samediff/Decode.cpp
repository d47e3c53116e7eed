#include "jit/formats/samediff/Decode.h"

#include "jit/formats/samediff/Forms.h"
#include "jit/formats/samediff/SameDiff.h"
#include "jit/formats/samediff/Tensors.h"
#include "jit/graph/AddOp.h"
#include "jit/graph/GenericStep.h"

namespace sdfuse::samediff {

DType requireDType(flat::ElementType type) {
  std::optional<DType> dtype = toDType(type);
  if (!dtype)
    throw Unsupported("the dtype " + nameOf(type));
  return *dtype;
}

static std::optional<bool> flagProperty(const flat::Node &node, std::string_view name) {
  for (const flat::Property *property : toVector(node.properties()))
    if (textOf(property->name()) == name && flatbuffers::VectorLength(property->bools()) == 1)
      return property->bools()->Get(0) != 0;
  return std::nullopt;
}

static Arguments listsOf(const flat::Node &node) {
  Arguments lists{toVector(node.iargs()), toVector(node.targs())};
  llvm::append_range(lists.bargs, toVector(node.bargs()));
  for (auto code : toVector(node.dargs()))
    lists.dargs.push_back(requireDType(static_cast<flat::ElementType>(code)));
  return lists;
}

/// The flags of some reductions are only among their properties.
static Arguments reductionLists(const flat::Node &node, const Form &form) {
  if (flagProperty(node, "isEmptyReduce") == true && flatbuffers::VectorLength(node.inputs()) == 1)
    throw Unsupported("the op '" + form.name.str() + "' over no axes");
  Arguments lists;
  llvm::append_range(lists.iargs, toVector(node.axes()));
  llvm::erase(lists.iargs, allAxes);
  std::vector<uint8_t> given = toVector(node.bargs());
  lists.bargs = {given.empty() ? flagProperty(node, "keepDims") == true : given.front() != 0};
  for (const Field &field : llvm::drop_begin(form.fields))
    if (std::optional<bool> flag = flagProperty(node, field.name))
      lists.bargs.push_back(*flag);
  return lists;
}

static Arguments genericLists(const flat::Node &node, const Form &form) {
  if (form.isReduction())
    return reductionLists(node, form);
  if (form.isScalar())
    return node.scalar() && flatbuffers::VectorLength(node.inputs()) == 1
               ? Arguments{.targs = {readTensor(*node.scalar()).item()}}
               : Arguments();
  Arguments lists = listsOf(node);
  // It is the value that counts as false.
  if (form.type == flat::OpType::PairwiseBool && lists.targs == std::vector{0.0})
    lists.targs.clear();
  return lists;
}

/// ND4J has given a third meaning to some flags, such as causal padding.
static void checkFlags(const sd::OpInfo &op, llvm::ArrayRef<int64_t> iargs) {
  auto inIArgs = [](const sd::ArgumentInfo &argument) { return argument.list == 'I'; };
  for (auto [argument, value] : llvm::zip(llvm::make_filter_range(op.arguments, inIArgs), iargs))
    if (argument.kind == sd::ArgumentKind::Flag && value != 0 && value != 1)
      throw Unsupported("the op '" + op.name.str() + "' with " + argument.name.str() + " = " +
                        std::to_string(value));
}

Step decode(const flat::Node &node, std::optional<DType> resultDType, mlir::MLIRContext *context) {
  std::optional<Form> form = findForm(node.type(), textOf(node.op()));
  if (!form || !resultDType)
    throw Unsupported("the op '" + std::string(textOf(node.op())) + "'");
  const sd::OpInfo &op = opNamed(form->op);
  Arguments lists = genericLists(node, *form);
  checkFlags(op, lists.iargs);
  // ND4J makes a result of the dtype that the file declares, and often leaves the argument out.
  if (!op.arguments.empty() && op.arguments.back().kind == sd::ArgumentKind::DType)
    lists.dargs = {*resultDType};
  return {std::string(stepKind), op.name.str(), {}, genericAttributes({}, lists, context)};
}

Step missingStep(std::string_view op, llvm::StringRef missing, mlir::MLIRContext *context) {
  mlir::NamedAttribute cause("missing", mlir::StringAttr::get(context, missing));
  return {std::string(stepKind), std::string(op), {}, mlir::DictionaryAttr::get(context, cause)};
}

/// ND4J converts the operands that hold data to the dtype of the first, or to that of the result if
/// it makes floats of integers.
static void convertToSharedDType(const Graph &graph, const Step &step, const Arguments &lists,
                                 Operands &inputs) {
  const sd::OpInfo &op = opNamed(step.op);
  std::optional<DType> shared, declared = step.results.front().dtype;
  for (auto [index, input] : llvm::enumerate(step.inputs)) {
    if (!input || roleAt(op, lists, index, inputs.size()) != sd::Role::Data)
      continue;
    if (!shared)
      shared = !isFloat(input.dtype()) && declared && isFloat(*declared) ? declared : input.dtype();
    if (input.dtype() != *shared)
      inputs[index] = graph.castTo(input, *shared);
  }
}

std::vector<Value> resolve(const Graph &graph, const Step &step) {
  if (auto missing = step.attributes.getAs<mlir::StringAttr>("missing"))
    throw Unsupported(missing.str());
  auto [inputs, lists] = genericFormOf(step);
  if (!step.results.empty() && sharesDType(opNamed(step.op)))
    convertToSharedDType(graph, step, lists, inputs);
  std::vector<Value> values = graph.op(step.op, inputs, lists);
  for (auto [value, result] : llvm::zip(values, step.results))
    if (result.dtype && value.dtype() != *result.dtype)
      value = graph.castTo(value, *result.dtype);
  return values;
}

} // namespace sdfuse::samediff
