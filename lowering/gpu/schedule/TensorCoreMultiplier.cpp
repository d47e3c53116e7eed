// Products by `mma.sync`. The layouts are those of "Matrix Fragments for mma.m16n8k16" and "for
// mma.m16n8k8" in the PTX ISA.
//
// Both work on quarters: 8 rows of A, or 8 columns of B, by 16 bytes of depth. Lane `4 * g + t`
// holds the t-th word of row or column g.

#include "lowering/backend/Arithmetic.h"
#include "lowering/gpu/schedule/Multiplier.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd::gpu {
namespace {

constexpr int64_t quarterSide = 8, mmaRows = 16, mmaColumns = 8, sumsPerMma = 4;
constexpr int64_t warpRows = 2;

/// Four quarters: two along the outer axis by two along the depth.
using Fragment = std::array<Value, 4>;

class TensorCoreMultiplier : public Multiplier {
public:
  TensorCoreMultiplier(TileShape shape, Arithmetic arithmetic, const GpuTarget &target)
      : shape(shape), arithmetic(arithmetic), hasDeepMma(target.sm >= 80),
        quarterDepth(arithmetic == Arithmetic::Tf32 ? 4 : 8),
        warpColumns(shape.threads / warpSize / warpRows), height(shape.rows / warpRows),
        width(shape.columns / warpColumns) {}

  /// The eight lines of a quarter then lie in different banks.
  OperandTile layOut(int64_t outer, bool alongDepth) const override {
    if (alongDepth)
      return {.outerStride = shape.depth + quarterDepth, .depthStride = 1};
    return {.outerStride = 1, .depthStride = outer + quarterSide};
  }

  void multiply(ThreadBlock &block, const OperandTile &lhs, const OperandTile &rhs,
                Carried &sums) const override {
    Emitter &b = block.builder;
    auto [top, left] = cornerOf(block);
    for (int64_t depth = 0; depth < shape.depth; depth += 2 * quarterDepth) {
      SmallVector<Fragment> rows = load(block, lhs, top, height, depth, /*depthFirst=*/false);
      SmallVector<Fragment> columns = load(block, rhs, left, width, depth, /*depthFirst=*/true);
      MutableArrayRef<Value> rest = sums;
      for (const Fragment &x : rows) {
        for (const Fragment &y : columns) {
          for (size_t half : {0, 2}) {
            multiplyAdd(b, x, ArrayRef(y).slice(half, 2), rest.take_front(sumsPerMma));
            rest = rest.drop_front(sumsPerMma);
          }
        }
      }
    }
  }

  void distribute(ThreadBlock &block, ArrayRef<Value> sums, Receiver receive) const override {
    auto [top, left] = cornerOf(block);
    distributeFragments(block, top, left, height, width, sums, receive);
  }

private:
  /// Of the warp's block.
  std::pair<Index, Index> cornerOf(ThreadBlock &block) const {
    Index warp = block.thread() / warpSize;
    return {warp / warpColumns * height, warp % warpColumns * width};
  }

  /// The fragments of `count` rows or columns. Their quarters are in the order in which `mma` takes
  /// its registers: for B the two depths of each column are neighbours.
  SmallVector<Fragment> load(ThreadBlock &block, const OperandTile &tile, Index first,
                             int64_t count, int64_t depth, bool depthFirst) const {
    Emitter &b = block.builder;
    auto offsetOf = [&](Index quarter) {
      Index low = quarter % 2, high = quarter / 2;
      return (depthFirst ? high : low) * (quarterSide * tile.outerStride) +
             (depthFirst ? low : high) * (quarterDepth * tile.depthStride);
    };
    Index lane = block.thread() % warpSize;
    // For `ldmatrix`, each lane names one line of one quarter.
    Index start = arithmetic == Arithmetic::Tf32
                      ? tile.at(b, first + lane / 4, lane % 4)
                      : tile.at(b, first, 0) + offsetOf(lane / quarterSide) +
                            lane % quarterSide * std::max(tile.outerStride, tile.depthStride);
    SmallVector<Fragment> fragments;
    for (int64_t outer = 0; outer < count; outer += 2 * quarterSide) {
      Index corner = start + tile.distance(outer, depth);
      if (arithmetic != Arithmetic::Tf32) {
        fragments.push_back(loadMatrices(b, tile, corner));
        continue;
      }
      for (auto [quarter, word] : llvm::enumerate(fragments.emplace_back()))
        word = NVVM::ConvertFloatToTF32Op::create(
            b, b.getI32Type(),
            loadVector(b, 1, tile.flat, corner + offsetOf(static_cast<int64_t>(quarter))).front(),
            NVVM::FPRoundingMode::RNA);
    }
    return fragments;
  }

  Fragment loadMatrices(Emitter &b, const OperandTile &tile, Index line) const {
    Fragment fragment;
    Value pairs = nvgpu::LdMatrixOp::create(
        b, VectorType::get({4, 2}, getElementTypeOrSelf(tile.flat)), tile.flat, line.value(b),
        /*transpose=*/tile.depthStride != 1, fragment.size());
    for (auto [quarter, word] : llvm::enumerate(fragment)) {
      word = vector::ExtractOp::create(b, pairs, static_cast<int64_t>(quarter));
      if (arithmetic == Arithmetic::BFloat16)
        word = LLVM::BitcastOp::create(b, b.getI32Type(), word);
    }
    return fragment;
  }

  void multiplyAdd(Emitter &b, ArrayRef<Value> x, ArrayRef<Value> y,
                   MutableArrayRef<Value> sums) const {
    if (!hasDeepMma && y.size() == 2) {
      multiplyAdd(b, x.take_front(2), y.take_front(), sums);
      return multiplyAdd(b, x.take_back(2), y.take_back(), sums);
    }
    NVVM::MMATypes type = arithmetic == Arithmetic::Float16    ? NVVM::MMATypes::f16
                          : arithmetic == Arithmetic::BFloat16 ? NVVM::MMATypes::bf16
                                                               : NVVM::MMATypes::tf32;
    auto results = LLVM::LLVMStructType::getLiteral(b.getContext(),
                                                    SmallVector<Type>(sumsPerMma, b.getF32Type()));
    Value product = NVVM::MmaOp::create(b, results, x, y, ArrayRef<Value>(sums),
                                        {mmaRows, mmaColumns, quarterDepth * std::ssize(y)},
                                        std::nullopt, std::nullopt, std::array{type, type},
                                        std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
    for (auto [position, sum] : llvm::enumerate(sums))
      sum = LLVM::ExtractValueOp::create(b, product, static_cast<int64_t>(position));
  }

  TileShape shape;
  Arithmetic arithmetic;
  /// sm_75 multiplies only one quarter's depth at a time.
  bool hasDeepMma;
  int64_t quarterDepth;
  int64_t warpColumns;
  /// Of a warp's block.
  int64_t height, width;
};

} // namespace

std::unique_ptr<Multiplier> createTensorCoreMultiplier(TileShape shape, Arithmetic arithmetic,
                                                       const GpuTarget &target) {
  return std::make_unique<TensorCoreMultiplier>(shape, arithmetic, target);
}

} // namespace sdfuse::sd::gpu
