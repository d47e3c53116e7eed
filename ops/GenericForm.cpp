// Turns ND4J's positional inputs and argument lists into an op's operands and attributes.

#include "ops/Catalogue.h"
#include "ops/Tracer.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sdfuse::sd {
namespace {

template <typename T>
std::optional<T> takeFront(ArrayRef<T> &list) {
  if (list.empty())
    return std::nullopt;
  return list.consume_front();
}

StringRef listName(char list) {
  return list == 'I' ? "iargs" : list == 'T' ? "targs" : list == 'B' ? "bargs" : "dargs";
}

bool mayBeInIArgs(const OperandInfo &operand) {
  return operand.role == Role::Indices && operand.fallback;
}

class GenericFormReader {
public:
  GenericFormReader(ImplicitLocOpBuilder &builder, const OpInfo &info,
                    const GenericArguments &given)
      : builder(builder), info(info), given(given), unread(given) {}

  Operation *read(ArrayRef<Value> inputs, KnownValues *known) {
    Operation *op = nullptr;
    if (succeeded(readOperands(inputs)) && succeeded(readArguments()))
      op = createNamedOp(builder, info.name, operands, attributes, known);
    if (!op)
      for (Operation *constant : constants)
        constant->erase();
    return op;
  }

  Operation *bind(ArrayRef<Value> inputs) {
    if (failed(readOperands(inputs)) || failed(readArguments()))
      return nullptr;
    return builder.create(OperationState(builder.getLoc(), ("sd." + info.name).str(), operands,
                                         TypeRange(), attributes));
  }

  std::optional<unsigned> countResults(ArrayRef<Value> inputs) {
    if (failed(readOperands(inputs)) || failed(readArguments()))
      return std::nullopt;
    if (int64_t count = resultCount(); count > 0 && count <= mostResults)
      return count;
    error() << "needs a count from 1 to " << mostResults << ", or inputs whose shapes are known";
    return std::nullopt;
  }

private:
  /// 0 if only the operands' types decide it.
  int64_t resultCount() const {
    if (info.numResults)
      return *info.numResults;
    if (!info.forwardOp.empty())
      return llvm::count_if(llvm::seq(operands.size()), [&](size_t index) {
        const OperandInfo &operand = info.operandAt(index, operands.size());
        return operand.hasGradient() && operand.name != "incoming";
      });
    if (info.name == "identity_n")
      return std::ssize(operands);
    if (info.name == "split_v")
      if (auto sizes = dyn_cast<ShapedType>(operands[1].getType()); sizes && sizes.hasStaticShape())
        return sizes.getNumElements();
    NamedAttrList named(attributes);
    if (auto count = dyn_cast_if_present<IntegerAttr>(named.get("count")))
      return count.getInt();
    if (auto withWeights = dyn_cast_if_present<BoolAttr>(named.get("with_weights")))
      return withWeights.getValue() ? 2 : 1;
    // A shift comes back as a fourth result.
    return info.name == "sufficient_statistics" ? std::ssize(operands) + 1 : 0;
  }

  InFlightDiagnostic error() { return builder.emitError("'sd." + info.name + "' op "); }

  void addConstantOperand(DenseElementsAttr value) {
    auto constant = ConstantOp::create(builder, value);
    constants.push_back(constant);
    operands.push_back(constant);
  }

  void addScalarOperand(Type type, double number) {
    Attribute value = scalarAttr(type, number);
    addConstantOperand(DenseElementsAttr::get(tensorType({}, type), value));
  }

  /// Supplies what stands in for an operand that was left out.
  LogicalResult addAbsentOperand(const OperandInfo &operand) {
    if (operand.role == Role::Weights) {
      Type dtype = getElementTypeOrSelf(operands.front());
      addScalarOperand(isa<NoneType>(dtype) ? builder.getF32Type() : dtype, 1);
      return success();
    }
    if (mayBeInIArgs(operand) && unread.iargs.size() > 1) {
      ArrayRef<int64_t> indices = unread.iargs.drop_front();
      unread.iargs = unread.iargs.take_front();
      addConstantOperand(builder.getI64TensorAttr(indices));
      return success();
    }
    if (operand.role == Role::Scalar) {
      std::optional<double> number = takeFront(unread.targs);
      if (number || operand.fallback) {
        addScalarOperand(builder.getF64Type(), number ? *number : operand.fallback.value_or(0));
        return success();
      }
    }
    if (operand.arity == Arity::Optional)
      return success();
    return error() << "needs " << operand.name
                   << (operand.role == Role::Scalar ? ", as an input or in targs" : " as an input");
  }

  LogicalResult readOperands(ArrayRef<Value> inputs) {
    auto isRequired = [](const OperandInfo &operand) {
      return operand.arity == Arity::One && operand.role != Role::Scalar;
    };
    // The inputs beyond the required ones go to the first operands that can take them.
    int64_t spare = std::ssize(inputs) - llvm::count_if(info.operands, isRequired);
    ArrayRef<Value> rest = inputs;
    for (const OperandInfo &operand : info.operands) {
      bool hasStandIn = operand.role == Role::Weights || mayBeInIArgs(operand);
      int64_t count = hasStandIn && spare < 0            ? 0
                      : isRequired(operand)              ? 1
                      : operand.arity == Arity::Variadic ? std::max<int64_t>(spare, 0)
                                                         : std::clamp<int64_t>(spare, 0, 1);
      spare -= count - (isRequired(operand) ? 1 : 0);
      if (count > std::ssize(rest))
        return reportInputCount(inputs.size());
      size_t before = operands.size();
      llvm::copy_if(rest.take_front(count), std::back_inserter(operands),
                    [](Value input) { return static_cast<bool>(input); });
      rest = rest.drop_front(count);
      bool mayBeEmpty = operand.arity == Arity::Variadic && operand.role == Role::Static;
      if (operands.size() == before && !mayBeEmpty && failed(addAbsentOperand(operand)))
        return failure();
    }
    return rest.empty() ? success() : reportInputCount(inputs.size());
  }

  LogicalResult reportInputCount(size_t count) {
    auto names = llvm::map_range(info.operands, [](const OperandInfo &operand) {
      return operand.arity == Arity::One        ? operand.name.str()
             : operand.arity == Arity::Optional ? "[" + operand.name.str() + "]"
                                                : operand.name.str() + "...";
    });
    return error() << "takes " << info.operands.size() << " inputs (" << llvm::join(names, ", ")
                   << ") but got " << count;
  }

  std::optional<double> takeNumber(const ArgumentInfo &argument) {
    std::optional<double> number;
    if (argument.list == 'I')
      number = takeFront(unread.iargs);
    else if (argument.list == 'T')
      number = takeFront(unread.targs);
    else if (argument.list == 'B')
      number = takeFront(unread.bargs);
    return number ? number : argument.fallback;
  }

  /// Shares the remaining iArgs with the lists after `argument`. Returns null after an error.
  Attribute readList(const ArgumentInfo &argument) {
    SmallVector<StringRef> lists;
    for (const ArgumentInfo &other : llvm::make_range(&argument, info.arguments.end()))
      if (other.kind == ArgumentKind::Ints)
        lists.push_back(other.name);
    if (unread.iargs.size() % lists.size() != 0) {
      error() << "needs lists of one length in iargs (" << llvm::join(lists, ", ") << ") but got "
              << unread.iargs.size() << " entries";
      return {};
    }
    ArrayRef<int64_t> share = unread.iargs.take_front(unread.iargs.size() / lists.size());
    unread.iargs = unread.iargs.drop_front(share.size());
    return builder.getDenseI64ArrayAttr(share);
  }

  /// Returns null after an error.
  Attribute readArgument(const ArgumentInfo &argument) {
    if (argument.kind == ArgumentKind::Ints)
      return readList(argument);
    if (argument.kind == ArgumentKind::DType && !unread.dargs.empty())
      return TypeAttr::get(unread.dargs.consume_front());
    // Not through a double, which would round a seed.
    if (argument.kind == ArgumentKind::Int && !unread.iargs.empty())
      return builder.getI64IntegerAttr(unread.iargs.consume_front());

    std::optional<double> number = takeNumber(argument);
    if (!number) {
      error() << "needs " << argument.name << " in " << listName(argument.list);
      return {};
    }
    if (argument.kind == ArgumentKind::Real)
      return builder.getF64FloatAttr(*number);
    if (argument.kind == ArgumentKind::Flag)
      return builder.getBoolAttr(*number != 0);
    auto integer = cast<IntegerAttr>(scalarAttr(builder.getI64Type(), *number));
    if (argument.kind != ArgumentKind::DType)
      return integer;
    if (argument.fallback == 0)
      return TypeAttr::get(builder.getNoneType());
    if (Type type = typeFromNd4jCode(integer.getInt(), builder.getContext()))
      return TypeAttr::get(type);
    error() << argument.name << " is ND4J's type " << integer.getInt()
            << ", which is not supported";
    return {};
  }

  LogicalResult readArguments() {
    for (const ArgumentInfo &argument : info.arguments) {
      Attribute value = readArgument(argument);
      if (!value)
        return failure();
      attributes.push_back(builder.getNamedAttr(argument.name, value));
    }
    for (auto [list, total, surplus] : {std::tuple('I', given.iargs.size(), unread.iargs.size()),
                                        std::tuple('T', given.targs.size(), unread.targs.size()),
                                        std::tuple('B', given.bargs.size(), unread.bargs.size()),
                                        std::tuple('D', given.dargs.size(), unread.dargs.size())})
      if (surplus > 0 && !info.ignoresSurplus.contains(list))
        return error() << "takes " << total - surplus << " " << listName(list) << " but got "
                       << total;
    return success();
  }

  ImplicitLocOpBuilder &builder;
  const OpInfo &info;
  const GenericArguments &given;
  GenericArguments unread;
  SmallVector<Value> operands;
  SmallVector<NamedAttribute> attributes;
  SmallVector<Operation *> constants;
};

} // namespace

Operation *createFromGenericForm(ImplicitLocOpBuilder &builder, const OpInfo &info,
                                 ArrayRef<Value> inputs, const GenericArguments &arguments,
                                 KnownValues *known) {
  return GenericFormReader(builder, info, arguments).read(inputs, known);
}

Operation *bindGenericForm(ImplicitLocOpBuilder &builder, const OpInfo &info,
                           ArrayRef<Value> inputs, const GenericArguments &arguments) {
  return GenericFormReader(builder, info, arguments).bind(inputs);
}

std::optional<unsigned> countResults(ImplicitLocOpBuilder &builder, const OpInfo &info,
                                     ArrayRef<Value> inputs, const GenericArguments &arguments) {
  return GenericFormReader(builder, info, arguments).countResults(inputs);
}

} // namespace sdfuse::sd
