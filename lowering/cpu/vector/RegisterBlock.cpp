// The innermost kernel of a matrix product: a sum of outer products, held in registers.

#include "lowering/cpu/Strided.h"
#include "lowering/cpu/vector/Emitters.h"
#include "lowering/cpu/vector/Lanes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

static Value multiplyAdd(Emitter &builder, Value lhs, Value rhs, Value sum) {
  if (isa<FloatType>(cast<VectorType>(sum.getType()).getElementType()))
    return vector::FMAOp::create(builder, lhs, rhs, sum);
  return arith::AddIOp::create(builder, arith::MulIOp::create(builder, lhs, rhs), sum);
}

void emitRegisterBlock(linalg::MatmulOp op, bool overwrites, Emitter &builder,
                       const CpuTarget &target) {
  Strided a = Strided::of(builder, op.getInputs()[0]), b = Strided::of(builder, op.getInputs()[1]);
  Strided c = Strided::of(builder, op.getOutputs()[0]);
  int64_t width = target.vectorBits / 8 / std::max<int64_t>(bytesOf(c.elementType()), 4);
  int64_t rows = c.sizes[0].valueOr(0), vectors = c.sizes[1].valueOr(0) / width;
  Lanes lanes(builder, width);
  auto vectorAt = [&](const Strided &matrix, Index row, int64_t vector) {
    return Run{matrix.flat, matrix.offset + row * matrix.strides[0] + vector * width, 1, width};
  };

  Carried sums(rows * vectors, lanes.constant(builder.getZeroAttr(c.elementType())));
  emitLoop(builder, 0, a.sizes[1], 1, sums, [&](Index k) {
    Pieces panel;
    for (int64_t vector : llvm::seq(vectors))
      panel.push_back(lanes.load(vectorAt(b, k, vector)));
    Index column = a.offset + k * a.strides[1];
    for (int64_t row : llvm::seq(rows)) {
      Value position = (column + a.strides[0] * row).value(builder);
      Value element = lanes.splat(memref::LoadOp::create(builder, a.flat, position));
      for (int64_t vector : llvm::seq(vectors)) {
        Value &sum = sums[row * vectors + vector];
        sum = multiplyAdd(builder, element, panel[vector], sum);
      }
    }
  });

  // Each block of a long sum starts from zero, which rounds less than one unbroken chain.
  for (auto [index, sum] : llvm::enumerate(sums)) {
    auto position = static_cast<int64_t>(index);
    Run run = vectorAt(c, position / vectors, position % vectors);
    if (!overwrites) {
      Value old = lanes.load(run);
      sum = isa<FloatType>(c.elementType()) ? arith::AddFOp::create(builder, old, sum).getResult()
                                            : arith::AddIOp::create(builder, old, sum).getResult();
    }
    lanes.store(run, sum);
  }
}

} // namespace sdfuse::sd::cpu
