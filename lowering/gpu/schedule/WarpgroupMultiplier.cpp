// Products by `wgmma`, with which four warps multiply straight from shared memory. The tiles are
// the PTX ISA's canonical layouts with 128-byte swizzling, K-major or MN-major as the operand is.

#include "lowering/backend/Arithmetic.h"
#include "lowering/gpu/schedule/Multiplier.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace sdfuse::sd::gpu {
namespace {

constexpr int64_t warpgroupSize = 4 * warpSize, mmaRows = 64, mmaDepth = 16, elementBytes = 2;

/// "Matrix Descriptor Format" in the PTX ISA. Addresses and offsets count in 16 bytes.
Value describe(Emitter &b, const OperandTile &tile, int64_t distance, Index first) {
  constexpr int64_t unit = 16, addresses = 1 << 14, lineBytes = swizzledSide * elementBytes;
  constexpr int64_t nextPanel = swizzledSide * lineBytes / unit,
                    nextEightLines = 8 * lineBytes / unit;
  constexpr int64_t swizzleOf128Bytes = 1;
  constexpr int64_t fields = nextPanel << 16 | nextEightLines << 32 | swizzleOf128Bytes << 62;
  Index base(b, memref::ExtractAlignedPointerAsIndexOp::create(b, tile.flat).getResult());
  Index start = (base + (tile.offset + first) * elementBytes) / unit % addresses;
  return emitAdd(b, arith::IndexCastOp::create(b, b.getI64Type(), start.value(b)),
                 emitInteger(b, fields + distance * elementBytes / unit, 64));
}

class WarpgroupMultiplier : public Multiplier {
public:
  WarpgroupMultiplier(TileShape shape, Arithmetic arithmetic)
      : shape(shape),
        type(arithmetic == Arithmetic::Float16 ? NVVM::WGMMATypes::f16 : NVVM::WGMMATypes::bf16) {}

  OperandTile layOut(int64_t, bool alongDepth) const override {
    return {.outerStride = alongDepth ? swizzledSide : 1,
            .depthStride = alongDepth ? 1 : swizzledSide,
            .isSwizzled = true};
  }

  bool isAsynchronous() const override { return true; }

  /// `wgmma` reads through the asynchronous proxy, which a barrier alone does not order.
  void publishTiles(Emitter &b) const override {
    NVVM::FenceProxyOp::create(b, NVVM::ProxyKind::async_shared,
                               b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
  }

  void multiply(ThreadBlock &block, const OperandTile &lhs, const OperandTile &rhs,
                Carried &sums) const override {
    Emitter &b = block.builder;
    Value all = LLVM::PoisonOp::create(
        b, LLVM::LLVMStructType::getLiteral(b.getContext(),
                                            SmallVector<Type>(sums.size(), b.getF32Type())));
    for (auto [position, sum] : llvm::enumerate(sums))
      all = LLVM::InsertValueOp::create(b, all, sum, static_cast<int64_t>(position));

    Index ownRows = block.thread() / warpgroupSize * lhs.distance(mmaRows, 0);
    NVVM::WgmmaFenceAlignedOp::create(b);
    for (int64_t depth = 0; depth < shape.depth; depth += mmaDepth) {
      Value left = describe(b, lhs, lhs.distance(0, depth), ownRows);
      Value right = describe(b, rhs, rhs.distance(0, depth), 0);
      all = NVVM::WgmmaMmaAsyncOp::create(
          b, all.getType(), all, left, right,
          b.getAttr<NVVM::MMAShapeAttr>(mmaRows, shape.columns, mmaDepth), type, type,
          NVVM::WGMMATypes::f32, NVVM::WGMMAScaleOut::one, NVVM::WGMMAScaleIn::one,
          NVVM::WGMMAScaleIn::one,
          lhs.depthStride == 1 ? NVVM::MMALayout::row : NVVM::MMALayout::col,
          rhs.depthStride == 1 ? NVVM::MMALayout::col : NVVM::MMALayout::row,
          NVVM::MMAIntOverflowAttr());
    }
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
    NVVM::WgmmaWaitGroupSyncOp::create(b, 1);
    for (auto [position, sum] : llvm::enumerate(sums))
      sum = LLVM::ExtractValueOp::create(b, all, static_cast<int64_t>(position));
  }

  void finish(Emitter &b) const override { NVVM::WgmmaWaitGroupSyncOp::create(b, uint64_t{0}); }

  void distribute(ThreadBlock &block, ArrayRef<Value> sums, Receiver receive) const override {
    constexpr int64_t height = mmaRows * warpSize / warpgroupSize;
    distributeFragments(block, block.thread() / warpSize * height, 0, height, shape.columns, sums,
                        receive);
  }

private:
  TileShape shape;
  NVVM::WGMMATypes type;
};

} // namespace

std::unique_ptr<Multiplier> createWarpgroupMultiplier(TileShape shape, Arithmetic arithmetic) {
  return std::make_unique<WarpgroupMultiplier>(shape, arithmetic);
}

} // namespace sdfuse::sd::gpu
