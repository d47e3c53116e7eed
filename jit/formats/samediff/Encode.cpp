#include "jit/formats/samediff/Encode.h"

#include "jit/formats/samediff/Tensors.h"
#include "jit/support/Fail.h"

namespace sdfuse::samediff {

const Form *formFor(const Call &call) {
  for (const Form *form : formsOf(call.op))
    if (form->isWritten(call))
      return form;
  return nullptr;
}

static void addToList(const Call &call, const sd::ArgumentInfo &argument, DType resultDType,
                      Arguments &lists) {
  if (argument.kind == sd::ArgumentKind::Ints)
    llvm::append_range(lists.iargs, call.list(argument.name));
  else if (argument.list == 'T')
    lists.targs.push_back(call.number(argument.name));
  else if (argument.list == 'B')
    lists.bargs.push_back(call.integer(argument.name) != 0);
  else if (argument.list == 'D')
    lists.dargs.push_back(resultDType);
  else if (argument.kind == sd::ArgumentKind::DType)
    lists.iargs.push_back(static_cast<int64_t>(resultDType));
  else
    lists.iargs.push_back(call.integer(argument.name));
}

static std::unique_ptr<flat::PropertyT> propertyFor(const Field &field, const Call &call,
                                                    const Arguments &lists) {
  auto property = std::make_unique<flat::PropertyT>();
  property->name = field.name;
  switch (field.type) {
  case FieldType::Bool:
    property->bools = {call.integer(field.source) != 0};
    break;
  case FieldType::IsAbsent:
    property->bools = {!call.has(field.source)};
    break;
  case FieldType::Int:
    property->ints = {static_cast<int32_t>(call.integer(field.source))};
    break;
  case FieldType::Long:
    property->longs = {call.integer(field.source)};
    break;
  case FieldType::IArg:
    property->longs = {lists.iargs.at(std::stoul(field.source.str()))};
    break;
  case FieldType::Double:
    property->doubles = {call.number(field.source)};
    break;
  case FieldType::Ints:
    llvm::append_range(property->ints, call.list(field.source));
    property->shape = {static_cast<int32_t>(property->ints.size())};
    break;
  case FieldType::Choice:
    property->strings = {field.choices[call.integer(field.source)].str()};
    break;
  }
  return property;
}

/// Puts the lists where a node of its type has them.
static void setArguments(flat::NodeT &node, const Form &form, const Call &call, Arguments lists) {
  if (form.isReduction()) {
    llvm::append_range(node.axes, lists.iargs);
    if (node.axes.empty())
      node.axes = {allAxes};
    // The second flag marks the shapes that ND4J's reductions have had since 2018.
    node.bargs = {lists.bargs.front(), true};
    return;
  }
  if (form.isScalar() && !lists.targs.empty())
    node.scalar = toTensor(Array::fromDoubles(call.inputs.front().dtype, {}, lists.targs));
  node.iargs = std::move(lists.iargs);
  node.targs = std::move(lists.targs);
  node.bargs = std::move(lists.bargs);
  llvm::append_range(node.dargs, llvm::map_range(lists.dargs, toElementType));
}

static bool holdsData(sd::Role role) { return role == sd::Role::Data || role == sd::Role::Weights; }

/// That of the first operand with data, or float64 if ND4J's op does not take it.
static std::optional<DType> sharedDType(const Form &form, const Call &call) {
  for (auto [index, input] : llvm::enumerate(call.inputs)) {
    if (!holdsData(call.operandAt(index).role) || !sharesDType(call.op))
      continue;
    bool isTaken = isFloat(input.dtype) || form.takes == Takes::Anything ||
                   (form.takes == Takes::Numbers && input.dtype != DType::Bool);
    return isTaken ? input.dtype : DType::Float64;
  }
  return std::nullopt;
}

/// Constant scalars go into `lists`. ND4J converts no labels or weights, so casts come before them.
static llvm::SmallVector<VariableId> inputsOf(FileBuilder &file, const Call &call,
                                              std::optional<DType> shared, Arguments &lists) {
  bool scalarsAreConstant = llvm::all_of(llvm::enumerate(call.inputs), [&](const auto &input) {
    return call.operandAt(input.index()).role != sd::Role::Scalar || input.value().number;
  });
  llvm::SmallVector<VariableId> inputs;
  for (auto [index, input] : llvm::enumerate(call.inputs)) {
    sd::Role role = call.operandAt(index).role;
    if (role == sd::Role::Scalar && scalarsAreConstant)
      lists.targs.push_back(input.number.value_or(0));
    else
      inputs.push_back(
          (shared && holdsData(role) ? convert(file, input, *shared) : input).variable);
  }
  return inputs;
}

static void addOwnNode(FileBuilder &file, const Form &form, const Call &call,
                       llvm::ArrayRef<VariableId> results, DType resultDType) {
  Arguments lists;
  llvm::SmallVector<VariableId> inputs = inputsOf(file, call, sharedDType(form, call), lists);
  for (const sd::ArgumentInfo &argument : call.op.arguments)
    addToList(call, argument, resultDType, lists);
  form.adjust(call, lists);

  flat::NodeT node;
  node.op = form.name;
  node.type = form.type;
  node.number = form.type == flat::OpType::Custom ? hashOfName(form.name) : form.number;
  for (const Field &field : form.fields)
    node.properties.push_back(propertyFor(field, call, lists));
  setArguments(node, form, call, std::move(lists));
  file.addNode(std::move(node), inputs, results);
}

void addNode(FileBuilder &file, const Form &form, const Call &call,
             llvm::ArrayRef<VariableId> results, DType resultDType) {
  DType computed =
      form.takes == Takes::Anything ? resultDType : sharedDType(form, call).value_or(resultDType);
  double factor = form.factor(call);
  if (computed == resultDType && factor == 1)
    return addOwnNode(file, form, call, results, resultDType);

  auto unfinished = llvm::map_to_vector(
      results, [&](VariableId) { return file.addResult(call.op.name, computed); });
  addOwnNode(file, form, call, unfinished, computed);
  for (auto [variable, result] : llvm::zip(unfinished, results)) {
    Input value{variable, computed};
    if (factor != 1)
      value.variable =
          addOp(file, {*sd::findOp("mul_scalar"), {value, file.addConstant(Array::scalar(factor))}},
                computed);
    file.merge(convert(file, value, resultDType).variable, result);
  }
}

VariableId addOp(FileBuilder &file, const Call &call, DType resultDType) {
  const Form *form = formFor(call);
  if (!form)
    fail("it needs a '{0}' of {1}, which ND4J lacks", call.op.name,
         toString(call.inputs.front().dtype));
  VariableId result = file.addResult(call.op.name, resultDType);
  addNode(file, *form, call, result, resultDType);
  return result;
}

Input convert(FileBuilder &file, Input input, DType dtype) {
  if (input.dtype == dtype)
    return input;
  return {addOp(file, {*sd::findOp("cast"), {input}}, dtype), dtype, input.shape};
}

} // namespace sdfuse::samediff
