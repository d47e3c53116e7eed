#pragma once

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace sdfuse::sd::gpu {

/// The LLVM types of a kernel's values. In a narrow kernel an `index` has 32 bits.
class DeviceTypes : public mlir::LLVMTypeConverter {
public:
  DeviceTypes(mlir::MLIRContext *context, bool isNarrow)
      : LLVMTypeConverter(context, optionsFor(context, isNarrow)) {
    mlir::configureGpuToNVVMTypeConverter(*this);
  }

private:
  static mlir::LowerToLLVMOptions optionsFor(mlir::MLIRContext *context, bool isNarrow) {
    mlir::LowerToLLVMOptions options(context);
    options.overrideIndexBitwidth(isNarrow ? 32 : 64);
    return options;
  }
};

} // namespace sdfuse::sd::gpu
