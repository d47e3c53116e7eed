#include "lowering/cpu/Passes.h"

#include "lowering/backend/Positions.h"
#include "lowering/cpu/tile/Tilings.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

#define GEN_PASS_DEF_TILEPASS
#include "lowering/cpu/Passes.h.inc"

namespace {

void tile(KernelOp op, const Constants &constants, bool once, const CpuTarget &target) {
  Emitter builder(op.getLoc(), op);
  TiledKernel kernel(op, constants, once, builder);
  auto products = op.getOps<linalg::ContractOp>();
  if (products.empty())
    tileLoops(kernel, target);
  else
    tileProduct(kernel, *products.begin(), builder, target);
  for (KernelOp combiner : kernel.finish())
    tile(combiner, constants, once, target);
}

struct Tile : impl::TilePassBase<Tile> {
  using TilePassBase::TilePassBase;

  void runOnOperation() override {
    getOperation().walk([](AddToOp addition) {
      if (runningSumOf(addition))
        eraseClearing(addition);
    });
    auto kernels = llvm::to_vector(getOperation().getOps<KernelOp>());
    for (KernelOp kernel : kernels) {
      if (kernel.getNumResults() > 0) {
        kernel.emitOpError("must be bufferized before it is tiled");
        return signalPassFailure();
      }
    }
    Constants constants(getOperation());
    for (KernelOp kernel : kernels)
      tile(kernel, constants, constants.contains(kernel),
           {vectorBits, vectorRegisters, l1Bytes, l2Bytes, l3Bytes, cores});
  }
};

} // namespace
} // namespace sdfuse::sd::cpu
