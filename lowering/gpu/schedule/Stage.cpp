#include "lowering/gpu/schedule/Stage.h"

#include "lowering/Heuristics.h"
#include "lowering/backend/Positions.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::gpu {
namespace {

/// A product, taken apart so that two can be compared.
struct Factors {
  int64_t known = 1;
  SmallVector<Value> unknown;

  void multiply(OpFoldResult factor) {
    if (std::optional<int64_t> number = getConstantIntValue(factor)) {
      known *= *number;
    } else if (auto product = cast<Value>(factor).getDefiningOp<arith::MulIOp>()) {
      multiply(OpFoldResult(product.getLhs()));
      multiply(OpFoldResult(product.getRhs()));
    } else {
      unknown.push_back(cast<Value>(factor));
    }
  }

  Factors &times(Index factor) {
    if (factor.isStatic())
      known *= factor.valueOr(1);
    else
      multiply(factor.dynamicValue());
    return *this;
  }

  bool operator==(const Factors &other) const {
    return known == other.known &&
           (known == 0 || std::ranges::is_permutation(unknown, other.unknown));
  }
};

int64_t costOf(Operation &op) {
  if (isa<math::SinOp, math::CosOp, math::TanOp, math::AsinOp, math::AcosOp, math::SinhOp,
          math::CoshOp, math::AsinhOp, math::AcoshOp, math::AtanhOp, math::PowFOp, math::Atan2Op,
          arith::RemFOp>(op))
    return 120;
  if (isa<math::ExpOp, math::ExpM1Op, math::LogOp, math::Log1pOp, math::TanhOp, math::ErfOp,
          arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return 30;
  return isa<arith::DivFOp, math::SqrtOp, ReadOp>(op) ? 10 : 1;
}

double trafficOf(const Stage &stage, const Place &place) {
  return stage.typicalVolume(place.loops) * static_cast<double>(bytesOf(place.elementType()));
}

} // namespace

Type Place::elementType() const { return getElementTypeOrSelf(buffer); }

Place Place::movedTo(const Strided &view) const {
  Place moved = *this;
  moved.flat = view.flat;
  moved.offset = view.offset;
  for (auto [loop, size, stride] : llvm::zip(axisLoops, view.sizes, view.strides)) {
    if (!loops[loop])
      continue;
    moved.strides[loop] = stride;
    moved.extents[loop] = size;
  }
  return moved;
}

bool Place::continues(unsigned outer, unsigned inner) const {
  return Factors().times(strides[outer]) == Factors().times(strides[inner]).times(extents[inner]);
}

int64_t Place::widthAlong(const Dimension &dimension, int64_t most) const {
  if (!flat || dimension.loops.empty() || strides[dimension.loops.back()] != 1)
    return 1;
  LoopMask run;
  int64_t width = 1;
  std::optional<unsigned> inner;
  for (auto [loop, extent] : llvm::reverse(llvm::zip_equal(dimension.loops, dimension.extents))) {
    if (irregular[loop] || (inner && !continues(loop, *inner)))
      break;
    width = std::min(width * alignmentOf(extent), most);
    run.set(loop);
    inner = loop;
  }
  width = std::min({width, vectorBytes / bytesOf(elementType()), alignmentOf(offset)});
  for (auto [loop, stride] : llvm::enumerate(strides))
    if (!run[loop])
      width = std::min(width, alignmentOf(stride));
  for (const Axis &axis : computedAxes)
    width = std::min(width, alignmentOf(axis.stride));
  return width;
}

void layOutAlong(Strided &view, ArrayRef<unsigned> axisLoops, const Dimension &dimension,
                 Index start, Index stride) {
  view.offset = view.offset - start * stride;
  for (auto [loop, extent] : llvm::reverse(llvm::zip_equal(dimension.loops, dimension.extents))) {
    size_t axis = llvm::find(axisLoops, loop) - axisLoops.begin();
    view.sizes[axis] = extent;
    view.strides[axis] = std::exchange(stride, stride * extent);
  }
}

Stage::Stage(LinalgOp op, const BufferKernel &kernel, Emitter &builder)
    : extents(kernel.extentsOf(op)), block(op.getBlock()) {
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    loops[loop] = extents[loop] != 1;
    reductionLoops[loop] = loops[loop] && kind == utils::IteratorType::reduction;
  }
  for (OpOperand *input : op.getDpsInputOperands()) {
    Value argument = op.getMatchingBlockArgument(input);
    if (!isBuffer(input->get()))
      scalars[argument] = input->get();
    else if (!argument.use_empty())
      dependence[argument] = (sources[argument] = placeOf(*input, kernel)).loops;
  }
  for (OpOperand &result : op.getDpsInitsMutable())
    outputs.push_back({placeOf(result, kernel), contributionTo(result), combinerOf(result),
                       kernel.identityOf(result.get())});
  propagateDependence(*block, loops, dependence);
  for (Operation &each : *block) {
    if (auto read = dyn_cast<ReadOp>(each))
      sources[read] = placeOf(read, builder);
    else if (auto addition = dyn_cast<AddToOp>(each))
      outputs.push_back({placeOf(addition, builder), addition.getValue()});
  }
}

Place Stage::placeOf(OpOperand &operand, const BufferKernel &kernel) const {
  Place place{.buffer = operand.get(),
              .strides = SmallVector<Index>(extents.size()),
              .extents = extents,
              .isOperand = true,
              .axisLoops = loopsOf(operand)};
  for (unsigned loop : place.axisLoops)
    place.loops[loop] = loops[loop];
  return place.movedTo(kernel.whole(operand.get()));
}

template <typename Op>
Place Stage::placeOf(Op access, Emitter &builder) const {
  Strided view = Strided::of(builder, access.getBuffer());
  Place place{access.getBuffer(), view.flat, view.offset, SmallVector<Index>(extents.size()),
              extents};
  for (auto [axis, index, size, stride] :
       llvm::enumerate(access.getIndices(), view.sizes, view.strides)) {
    place.loops |= dependenceOf(index);
    auto linear = asLinearIndex(builder, cast<LinalgOp>(block->getParentOp()), index);
    if (linear) {
      place.offset = place.offset + linear->offset * stride;
      for (auto [loop, step] : llvm::enumerate(linear->steps))
        if (loops[loop])
          place.strides[loop] = place.strides[loop] + stride * step;
    }
    bool isChecked = llvm::is_contained(access.getChecked(), static_cast<int64_t>(axis));
    if (isChecked || !linear) {
      place.computedAxes.push_back({index, size, linear ? 0 : stride, isChecked});
      place.irregular |= dependenceOf(index);
    }
  }
  return place;
}

SmallVector<Value> Stage::sourcesOf(ArrayRef<Value> values) const {
  DenseSet<Value> needed(values.begin(), values.end());
  for (Operation &op : llvm::reverse(*block))
    if (llvm::any_of(op.getResults(), [&](Value result) { return needed.contains(result); }))
      needed.insert_range(op.getOperands());
  return llvm::filter_to_vector(llvm::to_vector(sources.keys()),
                                [&](Value source) { return needed.contains(source); });
}

SmallVector<const Place *> Stage::placesInMemory() const {
  SmallVector<const Place *> places;
  for (const Output &output : outputs)
    places.push_back(&output.place);
  llvm::append_range(places, llvm::make_pointer_range(sources.values()));
  llvm::erase_if(places, [](const Place *place) { return !place->flat; });
  return places;
}

int64_t Stage::cost() const {
  int64_t cost = 0;
  for (Operation &op : *block) {
    bool isWide = op.getNumResults() == 1 && op.getResult(0).getType().isIntOrFloat() &&
                  op.getResult(0).getType().getIntOrFloatBitWidth() == 64;
    cost += costOf(op) * (isWide ? 2 : 1);
  }
  return cost;
}

double Stage::typicalVolume(LoopMask given) const {
  double volume = 1;
  for (auto [loop, extent] : llvm::enumerate(extents))
    if (given[loop])
      volume *= static_cast<double>(extent.valueOr(typicalExtent));
  return volume;
}

std::optional<unsigned> fastestLoop(const Stage &stage, LoopMask candidates) {
  std::optional<unsigned> fastest;
  double most = 0;
  for (unsigned loop : llvm::seq(stage.extents.size())) {
    double traffic = 0;
    for (const Place *place : stage.placesInMemory())
      traffic += place->strides[loop] == 1 ? trafficOf(stage, *place) : 0;
    // Of a window and the place within it, which are equally contiguous, the longer is better.
    traffic *= 1 + 1e-12 * std::min(stage.typicalVolume(LoopMask().set(loop)), 1e3);
    if (candidates[loop] && traffic > 0 && traffic >= most) {
      most = traffic;
      fastest = loop;
    }
  }
  return fastest;
}

Dimension dimensionOf(const Stage &stage, LoopMask loops) {
  std::optional<unsigned> fastest = fastestLoop(stage, loops);
  SmallVector<unsigned> order;
  for (unsigned loop : llvm::seq(stage.extents.size()))
    if (loops[loop] && loop != fastest)
      order.push_back(loop);
  if (fastest)
    order.push_back(*fastest);
  return {order, stage.extents};
}

} // namespace sdfuse::sd::gpu
