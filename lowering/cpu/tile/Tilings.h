// The two ways to tile a kernel. Each leaves a launch before it.

#pragma once

#include "lowering/cpu/Target.h"
#include "lowering/cpu/tile/TiledKernel.h"

namespace sdfuse::sd::cpu {

/// For a kernel without a contraction.
void tileLoops(TiledKernel &kernel, const CpuTarget &target);

void tileProduct(TiledKernel &kernel, mlir::linalg::ContractOp product, Emitter &builder,
                 const CpuTarget &target);

} // namespace sdfuse::sd::cpu
