#include "lowering/gpu/schedule/Multiplier.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

Index OperandTile::at(Emitter &builder, Index outer, Index depth) const {
  if (!isSwizzled)
    return offset + outer * outerStride + depth * depthStride;
  constexpr int64_t vector = 8, period = 8;
  Index inPanel = outer % swizzledSide;
  auto [line, place] = depthStride == 1 ? std::pair(inPanel, depth) : std::pair(depth, inPanel);
  Value moved =
      arith::XOrIOp::create(builder, place.value(builder), (line % period * vector).value(builder));
  return offset + (outer - inPanel + line) * swizzledSide + Index(builder, moved);
}

int64_t OperandTile::distance(int64_t outer, int64_t depth) const {
  int64_t inPanel = isSwizzled ? outer % swizzledSide : outer;
  return (outer - inPanel) * swizzledSide + inPanel * outerStride + depth * depthStride;
}

/// Lane `4 * g + t` holds columns `2 * t` and `2 * t + 1` of rows g and `g + 8`.
void distributeFragments(ThreadBlock &block, Index top, Index left, int64_t height, int64_t width,
                         ArrayRef<Value> sums, Multiplier::Receiver receive) {
  Index row = top + block.thread() % warpSize / 4, column = left + block.thread() % 4 * 2;
  for (int64_t i = 0; i < height; i += 16) {
    for (int64_t j = 0; j < width; j += 8) {
      receive(row + i, column + j, sums.slice(0, 2));
      receive(row + (i + 8), column + j, sums.slice(2, 2));
      sums = sums.drop_front(4);
    }
  }
}

} // namespace sdfuse::sd::gpu
