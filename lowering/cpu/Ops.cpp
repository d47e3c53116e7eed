#include "lowering/cpu/Ops.h"

using namespace mlir;

#include "lowering/cpu/Dialect.cpp.inc"
#define GET_OP_CLASSES
#include "lowering/cpu/Ops.cpp.inc"

namespace sdfuse::sd::cpu {

void CpuDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "lowering/cpu/Ops.cpp.inc"
      >();
}

MemRefType bytesType(MLIRContext *context) {
  return MemRefType::get(ShapedType::kDynamic, IntegerType::get(context, 8));
}

} // namespace sdfuse::sd::cpu
