#include "lowering/cpu/vector/Schedule.h"

#include "dialect/Structure.h"
#include "lowering/Heuristics.h"
#include "lowering/cpu/vector/Lanes.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace sdfuse::sd::cpu {
namespace {

/// What a dynamic stride is taken to be.
constexpr int64_t typicalStride = 1 << 20;
/// Bounds the code of one `Flat` step, in vectors and in the length of a row.
constexpr int64_t mostFlatPieces = 16, longestFlatRow = 32;

int64_t typicalSize(const Stage &stage, unsigned loop) {
  return stage.sizes[loop].upperBound().value_or(typicalExtent);
}

SmallVector<unsigned> listOf(const Stage &stage, LoopMask mask) {
  return llvm::filter_to_vector(llvm::seq<unsigned>(stage.sizes.size()),
                                [&](unsigned loop) { return mask[loop]; });
}

/// The widest float sets the lanes: a few wide integers beside it, such as labels, take two
/// registers.
int64_t chooseLanes(const Stage &stage, const CpuTarget &target) {
  unsigned floatBits = 0, integerBits = 32;
  auto note = [&](Value value) {
    Type type = value.getType();
    if (type.isIntOrFloat()) {
      unsigned &bits = isa<FloatType>(type) ? floatBits : integerBits;
      bits = std::max({bits, type.getIntOrFloatBitWidth(), 32U});
    }
  };
  for (Value input : llvm::make_first_range(stage.inputs))
    if (stage.dependenceOf(input) == stage.loops)
      note(input);
  for (const Output &output : stage.outputs)
    note(output.value);
  for (Operation *access : llvm::make_first_range(stage.accesses))
    note(access->getOperands().back());
  return target.vectorBits / (floatBits > 0 ? floatBits : integerBits);
}

/// Whether lanes along `loop` could add to one element.
bool mayCollide(const Stage &stage, unsigned loop) {
  return llvm::any_of(stage.body().getOps<AddToOp>(),
                      [&](AddToOp add) { return stage.strideOf(add, loop).value_or(0) == 0; });
}

/// The rows that fill whole vectors, if rows of `column` can be laid end to end.
std::optional<int64_t> flatRows(const Stage &stage, unsigned row, unsigned column, int64_t lanes) {
  int64_t length = stage.sizes[column].valueOr(longestFlatRow + 1);
  if (length > longestFlatRow || !stage.accesses.empty())
    return std::nullopt;
  for (const Stream *stream : stage.streams())
    if (stream->loops[row] && stream->loops[column] &&
        (stream->strides[column] != 1 || stream->strides[row] != length))
      return std::nullopt;
  // A full vector of rows is best for reducing each; otherwise enough to hide latency.
  bool reducesRows = llvm::any_of(stage.outputs, [&](const Output &output) {
    return output.stream.loops[row] && !output.stream.loops[column];
  });
  int64_t rows = lanes / std::gcd(lanes, length);
  while (rows < lanes && 2 * rows * length <= (reducesRows ? mostFlatPieces : 4) * lanes)
    rows *= 2;
  if (rows * length > mostFlatPieces * lanes || rows == 1 || typicalSize(stage, row) < rows)
    return std::nullopt;
  return rows;
}

/// Estimated instructions for each element, with vectors along `column`.
double costOf(const Stage &stage, unsigned column, int64_t lanes) {
  auto accessCost = [&](std::optional<Index> stride, bool writes) -> double {
    int64_t distance = std::abs(stride ? stride->valueOr(typicalStride) : typicalStride);
    if (distance <= 1)
      return static_cast<double>(distance);
    if (writes)
      return static_cast<double>(3 * lanes);
    return static_cast<double>(distance <= widestShuffledStride ? distance + 1 : 2 * lanes);
  };
  int64_t size = typicalSize(stage, column), steps = llvm::divideCeilSigned(size, lanes);
  bool isFlat = llvm::any_of(listOf(stage, stage.loops), [&](unsigned row) {
    return row != column && flatRows(stage, row, column, lanes);
  });

  auto perStep = static_cast<double>(stage.body().getOperations().size());
  double perRow = 2;
  // An operand that other loops do not move is mostly in a register or is rarely touched.
  auto share = [&](const Stream &stream) { return stream.loops == stage.loops ? 1 : 0.25; };
  for (const Stream &input : llvm::make_second_range(stage.inputs))
    perStep += share(input) * accessCost(input.strides[column], /*writes=*/false);
  for (const Output &output : stage.outputs) {
    perStep += share(output.stream) * accessCost(output.stream.strides[column], /*writes=*/true);
    perRow += output.stream.loops[column] ? 0 : 8;
  }
  for (Operation *access : llvm::make_first_range(stage.accesses))
    perStep += accessCost(stage.strideOf(access, column), isa<AddToOp>(access));
  if (isFlat)
    return (perStep + perRow / 2) / static_cast<double>(lanes);
  return (perStep * static_cast<double>(steps) + perRow) / static_cast<double>(size);
}

/// The cheapest of `loops` to run vectors along, and of equals the last.
std::optional<unsigned> chooseColumn(const Stage &stage, ArrayRef<unsigned> loops, int64_t lanes) {
  std::optional<unsigned> column;
  double best = HUGE_VAL;
  for (unsigned loop : loops) {
    if (double cost = costOf(stage, loop, lanes); cost <= best && !mayCollide(stage, loop)) {
      best = cost;
      column = loop;
    }
  }
  return column;
}

/// How far a step of `loop` moves in the largest operand.
int64_t distanceAlong(const Stage &stage, unsigned loop) {
  for (const Stream *stream : stage.streams())
    if (stream->loops == stage.loops)
      return std::abs(stream->strides[loop].valueOr(typicalStride));
  for (Operation *access : llvm::make_first_range(stage.accesses))
    if (std::optional<Index> stride = stage.strideOf(access, loop))
      return std::abs(stride->valueOr(typicalStride));
  return 0;
}

int64_t chooseUnroll(const Stage &stage, const Schedule &schedule) {
  auto reductions = llvm::count_if(stage.outputs, [](const Output &o) { return o.combiner; });
  Index size = stage.sizes[*schedule.column];
  // Unrolling costs compile time, and gains little where there is little to do or much in each
  // step.
  if (!size.isStatic() && typicalSize(stage, *schedule.column) <= 4 * schedule.lanes)
    return 1;
  if (stage.inputs.empty() && stage.accesses.empty())
    return 1;
  if (schedule.interleave > 1)
    return schedule.interleave;
  return reductions > 2 || stage.body().getOperations().size() > 24 ? 2 : 4;
}

/// A window's rows and columns are then reduced in one go.
void moveShortReductionsInside(const Stage &stage, Schedule &schedule) {
  int64_t terms = typicalSize(stage, *schedule.row);
  for (unsigned loop : llvm::to_vector(llvm::reverse(schedule.outer))) {
    auto isReduced = [&](const Output &output) {
      return output.combiner && !output.stream.loops[loop] && !output.stream.loops[*schedule.row];
    };
    if (!llvm::all_of(stage.outputs, isReduced) || terms * typicalSize(stage, loop) > longestRun)
      continue;
    terms *= typicalSize(stage, loop);
    schedule.inner.push_back(loop);
    llvm::erase(schedule.outer, loop);
  }
}

} // namespace

bool isLongFunction(Operation *op) {
  return isa<math::ExpOp, math::ExpM1Op, math::LogOp, math::Log1pOp, math::SinOp, math::CosOp,
             math::TanOp, math::AsinOp, math::AcosOp, math::SinhOp, math::CoshOp, math::TanhOp,
             math::AsinhOp, math::AcoshOp, math::AtanhOp, math::ErfOp, math::PowFOp, math::Atan2Op>(
      op);
}

Schedule::Schedule(const Stage &stage, const CpuTarget &target)
    : lanes(chooseLanes(stage, target)) {
  outer = listOf(stage, stage.loops);
  std::ranges::sort(outer, {},
                    [&](unsigned loop) { return std::pair(-distanceAlong(stage, loop), loop); });
  column = chooseColumn(stage, outer, lanes);
  if (!column)
    return;
  llvm::erase(outer, *column);
  bool isLong = llvm::any_of(llvm::make_pointer_range(stage.body()), isLongFunction);
  // On AVX2 a Poisson loss takes 82, 72 and 65 us with 1, 2 and 4 exponentials in flight.
  interleave = isLong ? 4 : 1;
  unroll = chooseUnroll(stage, *this);
  // Enough chains to hide an addition's latency, unless a long function does that.
  accumulators = isLong ? 2 : 4;
  if (!outer.empty())
    chooseSweep(stage, target);
}

void Schedule::chooseSweep(const Stage &stage, const CpuTarget &target) {
  // Registers should hold the reductions that keep the columns, unless that spills the others.
  auto isSummedDown = [&](unsigned loop) {
    auto keeps = [&](unsigned kept, unsigned reduced) {
      return llvm::any_of(stage.outputs, [&](const Output &output) {
        return output.stream.loops[kept] && !output.stream.loops[reduced];
      });
    };
    return keeps(*column, loop) && !keeps(loop, *column);
  };
  auto isTransposed = [&](unsigned loop) {
    return stage.reductionLoops.none() && stage.accesses.empty() &&
           typicalSize(stage, loop) >= lanes && typicalSize(stage, *column) >= lanes &&
           llvm::any_of(llvm::make_second_range(stage.inputs), [&](const Stream &input) {
             return input.strides[loop] == 1 && input.loops[*column];
           });
  };
  row = outer.back();
  if (std::optional<int64_t> flat = flatRows(stage, *row, *column, lanes)) {
    sweep = Sweep::Flat;
    rows = *flat;
  } else if (auto down = llvm::find_if(llvm::reverse(outer), isSummedDown); down != outer.rend()) {
    sweep = Sweep::Down;
    row = *down;
    // Rows that are far apart are separate streams, of which the prefetcher follows only a few.
    int64_t bytesApart = distanceAlong(stage, *row) * target.vectorBits / 8 / lanes;
    rows = bytesApart <= 1024 ? 32 : 8;
  } else if (auto *across = llvm::find_if(outer, isTransposed); across != outer.end()) {
    sweep = Sweep::Blocks;
    row = *across;
  }
  llvm::erase(outer, *row);
  if (sweep == Sweep::Down)
    moveShortReductionsInside(stage, *this);
}

} // namespace sdfuse::sd::cpu
