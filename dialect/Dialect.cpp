#include "dialect/Dialect.h"

#include "llvm/ADT/APSInt.h"

#include <cmath>

using namespace mlir;

#include "dialect/Dialect.cpp.inc"
#include "dialect/Enums.cpp.inc"

namespace sdfuse::sd {

void SDDialect::initialize() {
  addPrimitives();
  addStructure();
}

bool isSupportedTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return false;
  if (Attribute encoding = tensor.getEncoding()) {
    auto extents = dyn_cast<AffineMapAttr>(encoding);
    if (!extents || extents.getValue().getNumDims() != 0 ||
        extents.getValue().getNumResults() != tensor.getNumDynamicDims())
      return false;
  }
  Type element = tensor.getElementType();
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element) ||
         element.isSignlessInteger(1) || element.isUnsignedInteger(8) ||
         element.isSignlessInteger(32) || element.isSignlessInteger(64);
}

std::string dtypeName(Type elementType) {
  if (elementType.isInteger(1))
    return "bool";
  if (elementType.isBF16())
    return "bfloat16";
  const char *kind = isa<FloatType>(elementType)       ? "float"
                     : elementType.isUnsignedInteger() ? "uint"
                                                       : "int";
  return kind + std::to_string(elementType.getIntOrFloatBitWidth());
}

TypedAttr scalarAttr(Type elementType, double value) {
  if (isa<FloatType>(elementType))
    return FloatAttr::get(elementType, value);
  unsigned width = elementType.getIntOrFloatBitWidth();
  if (width == 1)
    return IntegerAttr::get(elementType, APInt(1, value != 0 ? 1 : 0));
  // Saturates, so an infinity becomes the type's extreme.
  llvm::APSInt integer(width, elementType.isUnsignedInteger());
  bool isExact = false;
  APFloat(value).convertToInteger(integer, APFloat::rmTowardZero, &isExact);
  return IntegerAttr::get(elementType, integer);
}

TypedAttr identityAttr(Combiner combiner, Type elementType) {
  switch (combiner) {
  case Combiner::sum:
    return scalarAttr(elementType, 0);
  case Combiner::prod:
    return scalarAttr(elementType, 1);
  case Combiner::max:
    return scalarAttr(elementType, elementType.isInteger(1) ? 0 : -HUGE_VAL);
  case Combiner::min:
    return scalarAttr(elementType, HUGE_VAL);
  }
  llvm_unreachable("unknown combiner");
}

unsigned arity(Fn fn) { return fn < Fn::add ? 1 : fn < Fn::select ? 2 : 3; }

bool isComparison(Fn fn) { return fn >= Fn::eq && fn <= Fn::le; }

bool isTranscendental(Fn fn) {
  return (fn >= Fn::exp && fn <= Fn::erf) || fn == Fn::pow || fn == Fn::atan2;
}

} // namespace sdfuse::sd
