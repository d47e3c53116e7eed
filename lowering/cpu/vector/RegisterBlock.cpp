// The innermost kernel of a matrix product: a sum of outer products, held in registers.

#include "lowering/Heuristics.h"
#include "lowering/cpu/ProductLanes.h"
#include "lowering/cpu/Strided.h"
#include "lowering/cpu/vector/Emitters.h"
#include "lowering/cpu/vector/Lanes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

/// A shorter sum overlaps with the next block's anyway.
static constexpr int64_t shortestSplitSum = 32;

static Value multiplyAdd(Emitter &builder, Value lhs, Value rhs, Value sum) {
  if (isa<FloatType>(cast<VectorType>(sum.getType()).getElementType()))
    return vector::FMAOp::create(builder, lhs, rhs, sum);
  return arith::AddIOp::create(builder, arith::MulIOp::create(builder, lhs, rhs), sum);
}

void emitRegisterBlock(linalg::MatmulOp op, bool overwrites, Emitter &builder,
                       const CpuTarget &target) {
  Strided a = Strided::of(builder, op.getInputs()[0]), b = Strided::of(builder, op.getInputs()[1]);
  Strided c = Strided::of(builder, op.getOutputs()[0]);
  int64_t width = productLanes(target, bytesOf(c.elementType()));
  int64_t rows = c.sizes[0].valueOr(0), vectors = c.sizes[1].valueOr(0) / width;
  Lanes lanes(builder, width);
  auto vectorAt = [&](const Strided &matrix, Index row, int64_t vector) {
    return Run{matrix.flat, matrix.offset + row * matrix.strides[0] + vector * width, 1, width};
  };

  // A small block keeps several sets of sums, so that enough multiply-adds are in flight.
  int64_t size = rows * vectors;
  Index depth = a.sizes[1];
  int64_t sets = depth.upperBound().value_or(shortestSplitSum) < shortestSplitSum
                     ? 1
                     : std::max<int64_t>(sumsInFlight / size, 1);
  Carried sums(sets * size, lanes.constant(builder.getZeroAttr(c.elementType())));
  auto addOuterProduct = [&](Index k, int64_t set) {
    Pieces panel;
    for (int64_t vector : llvm::seq(vectors))
      panel.push_back(lanes.load(vectorAt(b, k, vector)));
    Index column = a.offset + k * a.strides[1];
    for (int64_t row : llvm::seq(rows)) {
      Value position = (column + a.strides[0] * row).value(builder);
      Value element = lanes.splat(memref::LoadOp::create(builder, a.flat, position));
      for (int64_t vector : llvm::seq(vectors)) {
        Value &sum = sums[set * size + row * vectors + vector];
        sum = multiplyAdd(builder, element, panel[vector], sum);
      }
    }
  };
  Index whole = roundDown(depth, sets);
  emitLoop(builder, 0, whole, sets, sums, [&](Index k) {
    for (int64_t set : llvm::seq(sets))
      addOuterProduct(k + set, set);
  });
  emitLoop(builder, whole, depth, 1, sums, [&](Index k) { addOuterProduct(k, 0); });
  for (int64_t index : llvm::seq(size, sets * size))
    sums[index % size] = emitAdd(builder, sums[index % size], sums[index]);
  sums.truncate(size);

  // Each block of a long sum starts from zero, which rounds less than one unbroken chain.
  for (auto [index, sum] : llvm::enumerate(sums)) {
    auto position = static_cast<int64_t>(index);
    Run run = vectorAt(c, position / vectors, position % vectors);
    lanes.store(run, overwrites ? sum : emitAdd(builder, lanes.load(run), sum));
  }
}

} // namespace sdfuse::sd::cpu
