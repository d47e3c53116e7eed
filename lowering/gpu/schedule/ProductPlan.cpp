#include "lowering/gpu/schedule/ProductPlan.h"

#include "lowering/gpu/schedule/LoopPlan.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace sdfuse::sd::gpu {
namespace {

/// A thread's 64 or 128 sums, with their operands, are what its registers hold.
constexpr int64_t largestSide = 128;
/// Smaller tiles load too much for each product.
constexpr int64_t smallestUsefulSide = 32;
/// A part of a split sum takes at least this many steps, and a sum of twice as many is not split.
constexpr int64_t stepsPerPart = 4;
/// A sum of this depth is worth a block of its own, and so a larger tile.
constexpr int64_t usefulDepth = 1024;
/// The sum of a result with a dynamic extent is split only if it is longer than this.
constexpr int64_t longDepth = 2048;

/// The 16-bit value that `wide` is a conversion of, or null. See primitives/Scalars.cpp.
Value beforeWidening(Value wide, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::Float16) {
    auto widening = wide.getDefiningOp<arith::ExtFOp>();
    return widening && widening.getIn().getType().isF16() ? widening.getIn() : Value();
  }
  Value bits, shift;
  auto decoding = m_Op<arith::BitcastOp>(
      m_Op<arith::ShLIOp>(m_Op<arith::ExtUIOp>(matchers::m_Any(&bits)), matchers::m_Any(&shift)));
  bool isDecoded = matchPattern(wide, decoding) && bits.getType().isInteger(16) &&
                   getConstantIntValue(shift) == 16;
  return isDecoded ? bits : Value();
}

class Planner {
public:
  Planner(const Kernel &kernel, linalg::ContractOp product, Guess guess)
      : kernel(kernel), guess(guess), target(kernel.target), stage(kernel.analysisOf(product)),
        operands{&product->getOpOperand(0), &product->getOpOperand(1)},
        element(stage.outputs.front().place.elementType()) {}

  ProductPlan run() {
    assignRoles();
    plan.operands = {describe(*operands[0], plan.rows), describe(*operands[1], plan.columns)};
    chooseArithmetic();
    chooseShape();
    divideAmongBlocks();
    layOutLoads(plan.operands[0], plan.shape.rows);
    layOutLoads(plan.operands[1], plan.shape.columns);
    return plan;
  }

private:
  void assignRoles() {
    ArrayRef<unsigned> inResult = stage.outputs.front().place.axisLoops;
    auto has = [&](size_t operand, unsigned loop) {
      return llvm::is_contained(loopsOf(*operands[operand]), loop);
    };
    auto own = llvm::filter_to_vector(inResult,
                                      [&](unsigned loop) { return has(0, loop) != has(1, loop); });
    if (!own.empty() && has(0, own.back()))
      std::swap(operands[0], operands[1]);
    auto among = [&](ArrayRef<unsigned> loops, function_ref<bool(unsigned)> isWanted) {
      return Dimension(llvm::filter_to_vector(loops, isWanted), stage.extents);
    };
    plan.batch = among(inResult, [&](unsigned loop) { return has(0, loop) && has(1, loop); });
    plan.rows = among(own, [&](unsigned loop) { return has(0, loop); });
    plan.columns = among(own, [&](unsigned loop) { return has(1, loop); });
    // The sum runs in the order of an operand that is contiguous along it.
    bool leftLeads = stage.reductionLoops[loopsOf(*operands[0]).back()];
    plan.depth = among(loopsOf(*operands[leftLeads ? 0 : 1]),
                       [&](unsigned loop) { return stage.reductionLoops[loop]; });
  }

  OperandPlan describe(OpOperand &operand, const Dimension &outer) const {
    OperandPlan result{&stage, stage.body()->getArgument(operand.getOperandNumber()), plan.batch,
                       outer, plan.depth};
    SmallVector<unsigned> axes = loopsOf(operand);
    result.alongDepth = stage.reductionLoops[axes.back()];
    linalg::LinalgOp prologue = kernel.prologueOf(operand.get());
    if (!prologue)
      return result;

    // A prologue's loops are the operand's axes.
    result.stage = &kernel.analysisOf(prologue);
    result.value = result.stage->outputs.front().value;
    LoopMask innermost;
    for (Dimension *dimension : {&result.batch, &result.outer, &result.depth}) {
      for (unsigned &loop : dimension->loops)
        loop = llvm::find(axes, loop) - axes.begin();
      if (dimension != &result.batch && !dimension->loops.empty())
        innermost.set(dimension->loops.back());
    }
    if (std::optional<unsigned> fastest = fastestLoop(*result.stage, innermost))
      result.alongDepth = result.depth.mask()[*fastest];
    return result;
  }

  void chooseArithmetic() {
    plan.arithmetic =
        element.isF32() && target.tf32 && target.sm >= 80 ? Arithmetic::Tf32 : Arithmetic::Plain;
    for (auto [arithmetic, oldestSm] :
         {std::pair(Arithmetic::Float16, 75), std::pair(Arithmetic::BFloat16, 80)}) {
      auto &[lhs, rhs] = plan.operands;
      Value left = beforeWidening(lhs.value, arithmetic);
      Value right = beforeWidening(rhs.value, arithmetic);
      if (element.isF32() && left && right && target.sm >= oldestSm) {
        plan.arithmetic = arithmetic;
        lhs.value = left;
        rhs.value = right;
      }
    }
  }

  static int64_t fullVectorOf(const OperandPlan &operand) {
    return vectorBytes / bytesOf(operand.value.getType());
  }

  /// The vector that all of the operand's large sources allow.
  static int64_t vectorOf(const OperandPlan &operand) {
    int64_t vector = fullVectorOf(operand);
    for (Value source : operand.stage->sourcesOf(operand.value)) {
      const Place &place = operand.stage->sources.find(source)->second;
      if ((place.loops & operand.outer.mask()).any() && (place.loops & operand.depth.mask()).any())
        vector = std::min(vector, place.widthAlong(operand.fastest(), vector));
    }
    return vector;
  }

  /// Registers that loads and prologues need are not there for sums.
  static bool isLight(const OperandPlan &operand) {
    constexpr int64_t mostSources = 2, mostInstructions = 48;
    return operand.copiedPlace() || (operand.stage->cost() <= mostInstructions &&
                                     std::ssize(operand.stage->sources) <= mostSources);
  }

  bool hasStaticResult() const {
    return plan.batch.extent.isStatic() && plan.rows.extent.isStatic() &&
           plan.columns.extent.isStatic();
  }

  double typicalTiles() const {
    auto along = [](const Dimension &dimension, int64_t size) {
      return static_cast<double>(llvm::divideCeilSigned(dimension.typical(), size));
    };
    return along(plan.batch, 1) * along(plan.rows, plan.shape.rows) *
           along(plan.columns, plan.shape.columns);
  }

  /// Whether nearly every multiprocessor gets a block.
  bool fillsTheDevice(double blocks) const {
    return guess == Guess::Large || blocks >= 0.9 * static_cast<double>(target.multiprocessors);
  }

  /// The largest tile that fills the device.
  void chooseShape() {
    bool isPlain = plan.arithmetic == Arithmetic::Plain;
    bool hasFullVectors = llvm::all_of(plan.operands, [](const OperandPlan &operand) {
      return vectorOf(operand) == fullVectorOf(operand);
    });
    bool mayBeLarge =
        llvm::all_of(plan.operands, isLight) && (isPlain ? bytesOf(element) == 4 : hasFullVectors);
    auto sideFor = [&](const Dimension &dimension) {
      return std::clamp(ceilToPowerOfTwo(dimension.typical()),
                        smallestUsefulSide / (isPlain ? 2 : 1), largestSide / (mayBeLarge ? 1 : 2));
    };
    TileShape &shape = plan.shape = {sideFor(plan.rows), sideFor(plan.columns)};
    // An epilogue that reduces rows needs them whole.
    bool hasWholeRows = (plan.columns.mask() & kernel.sharedLoops()).none();
    auto parts = static_cast<double>(
        hasStaticResult() ? std::max<int64_t>(1, plan.depth.typical() / usefulDepth) : 1);
    auto isTooLarge = [&] {
      int64_t bytes = shape.rows * plan.resultPitch() * bytesOf(element);
      return !fillsTheDevice(typicalTiles() * parts) ||
             bytes + ThreadBlock::scratchBytes(usualThreads) > target.sharedBytes();
    };
    while (isTooLarge()) {
      int64_t &side = shape.rows > shape.columns || hasWholeRows ? shape.rows : shape.columns;
      if (side <= smallestUsefulSide)
        break;
      side /= 2;
    }

    if (isPlain)
      choosePlainDepth();
    else
      chooseWarps(hasWholeRows);
  }

  /// Each thread loads about four elements of the longer side, and at least one of the other.
  void choosePlainDepth() {
    TileShape &shape = plan.shape;
    auto [shorter, longer] = std::minmax(shape.rows, shape.columns);
    shape.threads = usualThreads;
    shape.depth =
        std::max(std::min<int64_t>(4 * usualThreads / longer, 32), usualThreads / shorter);
  }

  void chooseWarps(bool hasWholeRows) {
    TileShape &shape = plan.shape;
    bool areCopies = target.sm >= 80 && llvm::all_of(plan.operands, [](const OperandPlan &operand) {
                       const Place *source = operand.copiedPlace();
                       return source && source->widthAlong(operand.fastest(), vectorBytes) ==
                                            fullVectorOf(operand);
                     });
    plan.usesWarpgroups = target.hasWarpgroups() && areCopies &&
                          plan.arithmetic != Arithmetic::Tf32 && shape.rows == largestSide &&
                          shape.columns >= swizzledSide;
    if (plan.usesWarpgroups) {
      shape.threads = usualThreads;
      shape.depth = swizzledSide;
      // Its operands need no registers, which leaves room for twice the sums.
      if (!hasWholeRows && shape.columns == largestSide && plan.columns.typical() > largestSide &&
          fillsTheDevice(typicalTiles() / 2))
        shape.columns *= 2;
      return;
    }
    // Operands that pass through registers are shared among more threads.
    bool isLarge = shape.rows * shape.columns >= largestSide * largestSide / 2;
    shape.threads = isLarge && !areCopies ? usualThreads : usualThreads / 2;
    shape.depth = 4 * fullVectorOf(plan.operands[0]);
  }

  void divideAmongBlocks() {
    plan.batch.giveEachBlock(1);
    plan.rows.giveEachBlock(plan.shape.rows);
    plan.columns.giveEachBlock(plan.shape.columns);
    plan.depth.unroll = plan.shape.depth;
    if (isWorthSplitting())
      plan.depth.divideAmong(Index(2 * target.multiprocessors) / max(plan.tiles(), 1),
                             stepsPerPart);
    else
      plan.depth.giveOneBlockAll();
  }

  /// It takes a second launch, which is in vain if a dynamic result turns out to have many tiles.
  bool isWorthSplitting() const {
    Index depth = plan.depth.extent;
    if (!hasStaticResult())
      return depth.valueOr(0) > longDepth && !fillsTheDevice(8 * typicalTiles());
    return depth.valueOr(INT64_MAX) > 2 * stepsPerPart * plan.shape.depth &&
           !fillsTheDevice(1.5 * typicalTiles());
  }

  void layOutLoads(OperandPlan &operand, int64_t outer) const {
    operand.outer.span = outer;
    operand.depth.span = plan.shape.depth;
    Dimension &fast = operand.alongDepth ? operand.depth : operand.outer;
    Dimension &slow = operand.alongDepth ? operand.outer : operand.depth;
    layOutTile(slow, fast, plan.shape.threads, vectorOf(operand));
    slow.unroll = slow.span.valueOr(1) / slow.threads;
  }

  const Kernel &kernel;
  Guess guess;
  const GpuTarget &target;
  const Stage &stage;
  std::array<OpOperand *, 2> operands;
  Type element;
  ProductPlan plan;
};

} // namespace

const Place *OperandPlan::copiedPlace() const {
  const auto *source = stage->sources.find(value);
  if (source == stage->sources.end())
    return nullptr;
  auto read = value.getDefiningOp<ReadOp>();
  bool isZeroOutside = !read || read.getChecked().empty() ||
                       matchPattern(read.getOutside(), m_Zero()) ||
                       matchPattern(read.getOutside(), m_PosZeroFloat());
  return isZeroOutside ? &source->second : nullptr;
}

ProductPlan planProduct(const Kernel &kernel, linalg::ContractOp product, Guess guess) {
  return Planner(kernel, product, guess).run();
}

} // namespace sdfuse::sd::gpu
