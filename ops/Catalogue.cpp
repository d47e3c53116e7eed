#include "ops/Catalogue.h"

#include "dialect/Dialect.h"

#include "mlir/IR/DialectRegistry.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace sdfuse::sd {

#include "ops/Catalogue.inc"

#define SDFUSE_FAMILY(Name) void add##Name(SDDialect &dialect);
#include "ops/Families.inc"
#undef SDFUSE_FAMILY
void addOnnx(SDDialect &dialect);

void registerDialect(DialectRegistry &registry) {
  registry.insert<SDDialect>();
  registry.addExtension(+[](MLIRContext *, SDDialect *dialect) {
#define SDFUSE_FAMILY(Name) add##Name(*dialect);
#include "ops/Families.inc"
#undef SDFUSE_FAMILY
    addOnnx(*dialect);
  });
}

ArrayRef<OpInfo> catalogue() { return allOps; }

/// Made at load time: a child that was forked during its first use would wait for it for ever.
static const llvm::StringMap<const OpInfo *> opsByName = [] {
  llvm::StringMap<const OpInfo *> names;
  for (const OpInfo &info : catalogue()) {
    names[info.name] = &info;
    for (StringRef alias : info.aliases)
      names[alias] = &info;
  }
  return names;
}();

const OpInfo *findOp(StringRef name) { return opsByName.lookup(name); }

const OpInfo &opInfo(Operation *namedOp) {
  // The one named op that users do not build, and so the catalogue lacks.
  static constexpr OperandInfo inputs = {"inputs", Role::Data, Arity::Variadic};
  static const OpInfo onnx = {.name = "onnx", .operands = inputs};
  const OpInfo *info = findOp(namedOp->getName().stripDialect());
  return info ? *info : onnx;
}

const OperandInfo &OpInfo::operandAt(size_t index, size_t count) const {
  const auto *flexible =
      llvm::find_if(operands, [](const OperandInfo &each) { return each.arity != Arity::One; });
  if (std::cmp_less(index, flexible - operands.begin()))
    return operands[index];
  size_t fromEnd = count - index;
  return std::cmp_less(fromEnd, operands.end() - flexible) ? operands[operands.size() - fromEnd]
                                                           : *flexible;
}

Type typeFromNd4jCode(int64_t code, MLIRContext *context) {
  Builder builder(context);
  switch (code) {
  case 1:
    return builder.getI1Type();
  case 3:
    return builder.getF16Type();
  case 5:
    return builder.getF32Type();
  case 6:
    return builder.getF64Type();
  case 9:
    return builder.getI32Type();
  case 10:
    return builder.getI64Type();
  case 11:
    return builder.getIntegerType(8, /*isSigned=*/false);
  case 17:
    return builder.getBF16Type();
  default:
    return {};
  }
}

} // namespace sdfuse::sd
