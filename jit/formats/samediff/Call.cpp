#include "jit/formats/samediff/Call.h"

#include "jit/compile/Types.h"

namespace sdfuse::samediff {

const Input *Call::find(llvm::StringRef operand) const {
  for (auto [index, input] : llvm::enumerate(inputs))
    if (operandAt(index).name == operand)
      return &input;
  return nullptr;
}

bool Call::is(llvm::StringRef operand, DType dtype) const {
  return has(operand) && find(operand)->dtype == dtype;
}

bool Call::isFloat(llvm::StringRef operand) const {
  return has(operand) && sdfuse::isFloat(find(operand)->dtype);
}

static const sd::Shape *shapeOf(const Input *input) {
  return input && input->shape ? &*input->shape : nullptr;
}

int64_t Call::rank(llvm::StringRef operand) const {
  const sd::Shape *shape = shapeOf(find(operand));
  return shape ? std::ssize(*shape) : -1;
}

int64_t Call::extent(llvm::StringRef operand, int64_t axis) const {
  return axis >= 0 && axis < rank(operand) ? (*shapeOf(find(operand)))[axis].sizeOr(dynamic)
                                           : dynamic;
}

bool Call::sameDType(llvm::StringRef operand, llvm::StringRef other) const {
  return has(other) && is(operand, find(other)->dtype);
}

bool Call::sameShape(llvm::StringRef operand, llvm::StringRef other, size_t except) const {
  const sd::Shape *first = shapeOf(find(operand)), *second = shapeOf(find(other));
  if (!first || !second || first->size() != second->size() || first->size() < except)
    return false;
  // Dynamic extents that meet are equal, but a 1 broadcasts.
  return llvm::equal(llvm::drop_end(*first, except), llvm::drop_end(*second, except),
                     [](sd::Extent lhs, sd::Extent rhs) {
                       return sd::mayBeEqual(lhs, rhs) && (lhs == 1) == (rhs == 1);
                     });
}

double Call::number(llvm::StringRef name) const {
  if (const Input *input = find(name))
    return input->number.value_or(0);
  mlir::Attribute attribute = attributes.get(name);
  if (auto real = dyn_cast_if_present<mlir::FloatAttr>(attribute))
    return real.getValueAsDouble();
  if (attribute)
    return static_cast<double>(integer(name));
  const auto *argument = llvm::find_if(op.arguments, [&](auto &each) { return each.name == name; });
  return argument == op.arguments.end() ? 0 : argument->fallback.value_or(0);
}

int64_t Call::integer(llvm::StringRef argument) const {
  mlir::Attribute attribute = attributes.get(argument);
  if (auto flag = dyn_cast_if_present<mlir::BoolAttr>(attribute))
    return flag.getValue() ? 1 : 0;
  if (auto whole = dyn_cast_if_present<mlir::IntegerAttr>(attribute))
    return whole.getInt();
  if (auto type = dyn_cast_if_present<mlir::TypeAttr>(attribute))
    return isa<mlir::NoneType>(type.getValue())
               ? 0
               : static_cast<int64_t>(dtypeOf(sd::tensorType({}, type.getValue())));
  return static_cast<int64_t>(number(argument));
}

llvm::ArrayRef<int64_t> Call::list(llvm::StringRef argument) const {
  auto entries = dyn_cast_if_present<mlir::DenseI64ArrayAttr>(attributes.get(argument));
  return entries ? entries.asArrayRef() : llvm::ArrayRef<int64_t>();
}

bool Call::isPositive(const Input &input) {
  return input.contents &&
         llvm::all_of(input.contents->toDoubles(), [](double x) { return x > 0; });
}

bool Call::hasNegative(llvm::StringRef argument) const {
  return llvm::any_of(list(argument), [](int64_t entry) { return entry < 0; });
}

} // namespace sdfuse::samediff
