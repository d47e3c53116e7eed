// Running sums. Each thread sums its vectors, the threads of a line pass their totals on in a
// butterfly, and a carry goes from step to step. If there are few lines, each is cut into chunks,
// and a first launch finds the totals of those.

#include "lowering/backend/Arithmetic.h"
#include "lowering/backend/Positions.h"
#include "lowering/gpu/schedule/Batch.h"
#include "lowering/gpu/schedule/Kernel.h"

using namespace mlir;

namespace sdfuse::sd::gpu {
namespace {

constexpr int64_t elementsPerThread = 8;
/// A chunk has at least this many steps, which outweigh the launch that it needs.
constexpr int64_t stepsPerChunk = 8;

class ScanEmitter {
public:
  ScanEmitter(Kernel &kernel, AddToOp addition)
      : kernel(kernel), b(kernel.builder), stage(kernel.analysisOf(kernel.stages().front())),
        sum(runningSumOf(addition)), term(sum->getOperand(1)), result(stage.outputs.front().place),
        lines(dimensionOf(stage, ~stage.reductionLoops)),
        along(dimensionOf(stage, stage.reductionLoops)) {}

  void run() {
    plan();
    if (along.blocks != 1) {
      // Nothing follows the last chunk.
      Index chunks = max(along.blocks - 1, 0);
      chunkTotals = Strided::allocate(b, {chunks, lines.extent}, term.getType()).flat;
      launch(chunks, &ScanEmitter::sumChunk);
    }
    launch(along.blocks, &ScanEmitter::scanChunk);
  }

private:
  void plan() {
    auto threadsFor = [](const Dimension &dimension, int64_t each, int64_t most) {
      return std::min(most, ceilToPowerOfTwo(llvm::divideCeilSigned(dimension.typical(), each)));
    };
    bool isContiguous = !along.loops.empty() && result.strides[along.loops.front()] == 1;
    if (isContiguous) {
      along.vector = result.widthAlong(along, elementsPerThread);
      along.threads = threadsFor(along, elementsPerThread / 2, usualThreads);
      lines.threads = usualThreads / along.threads;
      assignThreadBits({&along, &lines});
    } else {
      bool hasManyLines = lines.typical() >= kernel.target.multiprocessors * usualThreads;
      along.threads = hasManyLines ? 1
                                   : threadsFor(along, elementsPerThread,
                                                usualThreads / threadsFor(lines, 1, warpSize));
      lines.threads = usualThreads / along.threads;
      assignThreadBits({&lines, &along});
    }
    along.unroll = std::min(elementsPerThread / along.vector, along.vectorsPerThread());
    lines.giveEachBlock(lines.step());
    if (lines.blocks.valueOr(0) >= kernel.target.multiprocessors ||
        along.extent.valueOr(INT64_MAX) <= stepsPerChunk * along.step())
      along.giveOneBlockAll();
    else
      along.divideAmong(Index(kernel.enoughBlocks()) / max(lines.blocks, 1), stepsPerChunk);
  }

  void launch(Index chunks, void (ScanEmitter::*body)(ThreadBlock &, const Coordinates &, Index)) {
    ThreadBlock block(b, chunks * lines.blocks, usualThreads, kernel.launchOptions);
    SmallVector<Index> ordinals = digitsOf(block.block(), {chunks, lines.blocks});
    (this->*body)(block, block.locate(lines, ordinals[1] * lines.span), ordinals[0]);
  }

  Value add(Value lhs, Value rhs) { return emitAdd(b, lhs, rhs); }

  Index positionOfTotal(const Coordinates &line, Index chunk) const {
    return chunk * lines.extent + line.vectors.front().varying;
  }

  /// Zero past the end.
  SmallVector<Value> termsOf(Batch &batch) {
    batch.loadFor(term);
    return llvm::map_to_vector(batch.pointsOf(along.mask()), [&](Batch::Point point) {
      return selectOrZero(b, batch.isInside(point, along.mask()), batch.at(term, point));
    });
  }

  void sumChunk(ThreadBlock &block, const Coordinates &line, Index chunk) {
    Carried total = {emitZero(b, term.getType())};
    block.forEachStep(along, chunk, total, [&](Index start) {
      Batch batch(b, stage, {line, block.locate(along, start)});
      for (Value each : termsOf(batch))
        total[0] = add(total[0], each);
    });
    block.allReduce(total, sum, along.threadBits());
    emitIf(b, emitAnd(b, block.isFirstIn(along.threadBits()), line.vectors.front().isInside),
           [&] { storeVector(b, total, chunkTotals, positionOfTotal(line, chunk)); });
  }

  void scanChunk(ThreadBlock &block, const Coordinates &line, Index chunk) {
    Carried carry = {emitZero(b, term.getType())};
    if (chunkTotals) {
      emitLoop(b, block.threadIn(along), chunk, along.threads, carry, [&](Index earlier) {
        carry[0] = add(carry[0], loadVector(b, 1, chunkTotals, positionOfTotal(line, earlier))[0]);
      });
      block.allReduce(carry, sum, along.threadBits());
    }
    block.forEachStep(along, chunk, carry, [&](Index start) {
      Batch batch(b, stage, {line, block.locate(along, start)});
      SmallVector<Value> sums = termsOf(batch);
      scanStep(block, sums, carry[0]);
      batch.store(result, sums, Value());
    });
  }

  void scanStep(ThreadBlock &block, MutableArrayRef<Value> sums, Value &carry) {
    SmallVector<Value> totals;
    for (int64_t element : llvm::seq(std::ssize(sums))) {
      if (element % along.vector != 0)
        sums[element] = add(sums[element - 1], sums[element]);
      if ((element + 1) % along.vector == 0)
        totals.push_back(sums[element]);
    }
    SmallVector<Value> before(totals.size(), emitZero(b, term.getType()));
    for (int64_t bit = along.threadStride; (bit & along.threadBits()) != 0; bit *= 2) {
      Value isLower = block.isFirstIn(bit);
      for (auto [total, prefix, other] :
           llvm::zip_equal(totals, before, block.exchange(totals, bit))) {
        prefix = emitSelect(b, isLower, prefix, add(other, prefix));
        total = add(total, other);
      }
    }
    for (auto [run, total, prefix] : llvm::enumerate(totals, before)) {
      Value offset = add(carry, prefix);
      for (Value &each : sums.slice(run * along.vector, along.vector))
        each = add(offset, each);
      carry = add(carry, total);
    }
  }

  Kernel &kernel;
  Emitter &b;
  const Stage &stage;
  Operation *sum;
  Value term;
  const Place &result;
  Dimension lines, along;
  /// For each chunk, of each line. Null if a line is one chunk.
  Value chunkTotals;
};

} // namespace

Sequels scheduleScan(Kernel &kernel, AddToOp addition) {
  ScanEmitter(kernel, addition).run();
  return {};
}

} // namespace sdfuse::sd::gpu
