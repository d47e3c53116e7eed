#include "lowering/gpu/schedule/Feeder.h"

#include "lowering/backend/Arithmetic.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

static constexpr int64_t smallestAsynchronousCopy = 4;

static int64_t fastStrideOf(const OperandPlan &operand, const OperandTile &layout) {
  return operand.alongDepth ? layout.depthStride : layout.outerStride;
}

Feeder::Feeder(const OperandPlan &operand, const Multiplier &multiplier, const GpuTarget &target)
    : operand(operand), layout(multiplier.layOut(operand.outer.step(), operand.alongDepth)),
      elementsPerSlot(std::max(layout.distance(operand.outer.step(), 0),
                               layout.distance(0, operand.depth.step()))) {
  const Place *source = operand.copiedPlace();
  int64_t vector = operand.fastest().vector;
  copiesAsynchronously = target.sm >= 80 && source &&
                         source->widthAlong(operand.fastest(), vector) == vector &&
                         (vector == 1 || fastStrideOf(operand, layout) == 1) &&
                         vector * bytesOf(operand.value.getType()) >= smallestAsynchronousCopy;
}

int64_t Feeder::bytesPerSlot() const { return elementsPerSlot * bytesOf(operand.value.getType()); }

void Feeder::begin(ThreadBlock &threads, int64_t slots, Index batchOrdinal, Index start) {
  block = &threads;
  layout.flat = block->allocateShared(operand.value.getType(), slots * elementsPerSlot);
  example = block->locate(operand.batch, batchOrdinal);
  outer = block->locate(operand.outer, start);
}

OperandTile Feeder::tileIn(Index slot) const {
  OperandTile tile = layout;
  tile.offset = slot * elementsPerSlot;
  return tile;
}

void Feeder::forEachVector(function_ref<void(Batch::Point, Index)> body) {
  const Dimension &across = operand.outer, &along = operand.depth;
  Index first = tileIn(pendingSlot)
                    .at(block->builder, block->threadIn(across) * across.vector,
                        block->threadIn(along) * along.vector);
  for (int64_t i : llvm::seq(across.unroll))
    for (int64_t k : llvm::seq(along.unroll))
      body(i * across.vector * along.registers() + k * along.vector,
           first + layout.distance(i * across.threads * across.vector,
                                   k * along.threads * along.vector));
}

void Feeder::fetch(Index depth, Index slot) {
  Emitter &b = block->builder;
  pending.emplace(b, *operand.stage,
                  ArrayRef<Coordinates>{example, outer, block->locate(operand.depth, depth)});
  pendingSlot = slot;
  if (!copiesAsynchronously)
    return pending->loadFor(operand.value);

  const Place &source = *operand.copiedPlace();
  int64_t vector = operand.fastest().vector;
  // Only whole vectors may bypass the first cache. Windows overlap, and are better left in it.
  bool bypassesCache = vector * bytesOf(source.elementType()) == vectorBytes && source.isOperand;
  forEachVector([&](Batch::Point point, Index position) {
    Batch::Address address = pending->addressOf(source, point);
    Value offset = selectOrZero(b, address.isPresent, address.offset.value(b));
    // The copy fills with zeros what it does not read.
    Value isRead = emitAnd(b, address.isPresent, pending->isInside(point, operand.depth.mask()));
    Value count = isRead ? selectOrZero(b, isRead, Index(vector).value(b)) : Value();
    nvgpu::DeviceAsyncCopyOp::create(b, b.getType<nvgpu::DeviceAsyncTokenType>(), layout.flat,
                                     position.value(b), source.flat, offset, b.getIndexAttr(vector),
                                     count, bypassesCache ? b.getUnitAttr() : UnitAttr());
  });
}

void Feeder::deposit() {
  if (copiesAsynchronously)
    return;
  Emitter &b = block->builder;
  int64_t distance = operand.alongDepth ? 1 : operand.depth.registers();
  int64_t stride = fastStrideOf(operand, layout);
  forEachVector([&](Batch::Point point, Index position) {
    Value isInside = pending->isInside(point, operand.depth.mask());
    SmallVector<Value> elements;
    for (int64_t element : llvm::seq(operand.fastest().vector))
      elements.push_back(
          selectOrZero(b, isInside, pending->at(operand.value, point + element * distance)));
    if (stride == 1)
      return storeVector(b, elements, layout.flat, position);
    for (auto [element, value] : llvm::enumerate(elements))
      storeVector(b, value, layout.flat, position + static_cast<int64_t>(element) * stride);
  });
}

} // namespace sdfuse::sd::gpu
