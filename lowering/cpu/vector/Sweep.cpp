// The loops of a schedule, and the reductions that are carried through them.

#include "lowering/cpu/vector/Emitters.h"
#include "lowering/cpu/vector/Step.h"

#include "dialect/Structure.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd::cpu {
namespace {

/// A shorter row has too many cache lines that it shares with the next to be worth aligning.
constexpr int64_t shortestAlignedRow = 512;

/// The reductions that an inner loop keeps in registers.
struct Accumulators {
  struct Entry {
    const Output *output;
    size_t first;
    int64_t count;
  };

  const Entry *find(const Output &output) const {
    const auto *entry = llvm::find_if(entries, [&](const Entry &e) { return e.output == &output; });
    return entry == entries.end() ? nullptr : entry;
  }

  SmallVector<Entry> entries;
  Carried values;
};

class SweepEmitter {
public:
  SweepEmitter(linalg::LinalgOp op, Emitter &builder, const CpuTarget &target)
      : builder(builder), stage(op, builder), schedule(stage, target),
        lanes(builder, schedule.lanes), lastCacheBytes(target.cachedBytes()) {}

  void run() { enterOuter(Step(stage, schedule, builder), schedule.outer); }

private:
  using StepBody = function_ref<void(Step)>;

  Index numRows() const { return schedule.row ? stage.sizes[*schedule.row] : 1; }
  Index numColumns() const { return stage.sizes[*schedule.column]; }
  int64_t stepWidth() const { return schedule.unroll * schedule.lanes; }

  void enterOuter(Step step, ArrayRef<unsigned> loops) {
    step.hoist();
    if (!loops.empty())
      return emitLoop(builder, 0, stage.sizes[loops.front()], 1, [&](Index position) {
        enterOuter(step.at(loops.front(), position), loops.drop_front());
      });
    if (!schedule.column) {
      Accumulators none;
      return emitBody(step, none);
    }
    switch (schedule.sweep) {
    case Sweep::Along:
      return sweepAlong(step, 0, numRows());
    case Sweep::Down:
      return sweepDown(step);
    case Sweep::Flat:
      return sweepFlat(step);
    case Sweep::Blocks:
      return sweepBlocks(step);
    }
  }

  //===--------------------------------------------------------------------===//
  // Loops
  //===--------------------------------------------------------------------===//

  void forWholeSteps(const Step &step, Index begin, Index end, Carried &carried, StepBody body) {
    emitLoop(builder, begin, end, stepWidth(), carried,
             [&](Index position) { body(step.atColumns(position, stepWidth())); });
  }

  /// The columns from `begin` on, which are fewer than one step.
  void forLastSteps(const Step &step, Index begin, Carried &carried, StepBody body,
                    bool masksAll = false) {
    Index end = numColumns();
    if (Index rest = end - begin; rest.isStatic()) {
      if (rest != 0)
        body(step.atColumns(begin, rest.valueOr(0)));
      return;
    }
    Index whole =
        schedule.unroll == 1 || masksAll ? begin : begin + roundDown(end - begin, schedule.lanes);
    emitLoop(builder, begin, whole, schedule.lanes, carried,
             [&](Index position) { body(step.atColumns(position, schedule.lanes)); });
    emitLoop(builder, whole, end, schedule.lanes, carried, [&](Index position) {
      body(step.atColumns(position, schedule.lanes, lanes.firstLanes(end - position)));
    });
  }

  /// Splits a loop into runs of `length` if it may be longer than that.
  void forEachRun(Index begin, Index end, int64_t length, function_ref<void(Index, Index)> body) {
    if (begin == 0 && end.upperBound().value_or(length + 1) <= length)
      return body(begin, end);
    bool isEven = (end - begin).isStatic() && (end - begin) % length == 0;
    emitLoop(builder, begin, end, length,
             [&](Index first) { body(first, isEven ? first + length : min(first + length, end)); });
  }

  bool mayStream(const Output &output) const {
    return output.streamedAmong && schedule.column && schedule.sweep != Sweep::Blocks &&
           output.stream.strides[*schedule.column] == 1 &&
           bytesOf(output.value.getType()) * schedule.lanes >= 16;
  }

  /// The columns before a streamed result's first whole cache line, if rows need such a head. Only
  /// whole lines bypass the caches at full speed. The head follows from the position and not the
  /// address, so that sums keep their order wherever the buffer is.
  Index headOf(const Step &row) const {
    const auto *streamed =
        llvm::find_if(stage.outputs, [&](const Output &o) { return mayStream(o); });
    if (streamed == stage.outputs.end() || !schedule.row ||
        numColumns().upperBound().value_or(0) < shortestAlignedRow ||
        streamed->stream.strides[*schedule.row].valueOr(0) % schedule.lanes == 0)
      return 0;
    int64_t line = std::max(schedule.lanes, lineBytes / bytesOf(streamed->value.getType()));
    Index past = row.atColumns(0, 1).runOf(streamed->stream, 0).start % line;
    return min((line - past) % line, numColumns());
  }

  void sweepAlong(const Step &outer, Index firstRow, Index endRow) {
    int64_t length = longestRun * schedule.lanes * std::min(schedule.unroll, schedule.accumulators);
    bool isOneRun = numColumns().upperBound().value_or(length + 1) <= length ||
                    llvm::none_of(stage.outputs, [&](const Output &output) {
                      return isa_and_present<arith::AddFOp>(output.combiner) &&
                             !output.stream.loops[*schedule.column];
                    });
    int64_t widest = std::min(stepWidth(), numColumns().valueOr(stepWidth()));
    emitLoop(builder, firstRow, endRow, 1, [&](Index position) {
      Step row = outer.atRows(position, 1).hoist();
      Index head = headOf(row);
      Index wholeEnd = head + roundDown(numColumns() - head, stepWidth());
      auto run = [&](Index begin, Index end, bool includesRest) {
        accumulate(row.atColumns(0, widest), *schedule.column, [&](Accumulators &sums) {
          auto body = [&](Step step) { emitBody(step, sums); };
          if (includesRest)
            emitLoop(builder, 0, head, schedule.lanes, sums.values, [&](Index column) {
              body(row.atColumns(column, schedule.lanes, lanes.firstLanes(head - column)));
            });
          forWholeSteps(row, begin, end, sums.values, body);
          if (includesRest)
            forLastSteps(row, wholeEnd, sums.values, body, /*masksAll=*/head != 0);
        });
      };
      if (isOneRun)
        return run(head, wholeEnd, /*includesRest=*/true);
      forEachRun(head, wholeEnd, length, [&](Index begin, Index end) { run(begin, end, false); });
      if (wholeEnd != numColumns())
        run(wholeEnd, wholeEnd, /*includesRest=*/true);
    });
  }

  void enterInner(Step step, ArrayRef<unsigned> loops, Carried &carried, StepBody body) {
    if (loops.empty())
      return body(step.hoist());
    emitLoop(builder, 0, stage.sizes[loops.back()], 1, carried, [&](Index position) {
      enterInner(step.at(loops.back(), position), loops.drop_back(), carried, body);
    });
  }

  /// Runs down `rows` at a time, for the columns that `strip` has entered.
  void runDown(Step strip, Index begin, Index end, int64_t rows) {
    strip.hoist();
    accumulate(strip.atRows(0, rows), *schedule.row, [&](Accumulators &sums) {
      enterInner(strip, schedule.inner, sums.values, [&](const Step &inside) {
        emitLoop(builder, begin, end, rows, sums.values, [&](Index position) {
          Step step = inside.atRows(position, rows);
          emitBody(step, sums);
        });
      });
    });
  }

  void sweepDown(const Step &outer) {
    forEachRun(0, numRows(), schedule.rows, [&](Index begin, Index end) {
      Carried nothing;
      auto body = [&](const Step &strip) { runDown(strip, begin, end, 1); };
      Index wholeEnd = roundDown(numColumns(), stepWidth());
      forWholeSteps(outer, 0, wholeEnd, nothing, body);
      forLastSteps(outer, wholeEnd, nothing, body);
    });
  }

  void sweepFlat(const Step &outer) {
    int64_t columns = numColumns().valueOr(0), pieces = schedule.rows * columns / schedule.lanes;
    int64_t steps = longestRun / llvm::divideCeilSigned(pieces, schedule.accumulators);
    Index wholeEnd = roundDown(numRows(), schedule.rows);
    forEachRun(0, wholeEnd, steps * schedule.rows, [&](Index begin, Index end) {
      runDown(outer.atColumns(0, columns), begin, end, schedule.rows);
    });
    sweepAlong(outer, wholeEnd, numRows());
  }

  void sweepBlocks(const Step &outer) {
    int64_t side = schedule.lanes;
    Index rowEnd = roundDown(numRows(), side), columnEnd = roundDown(numColumns(), side);
    // Blocks are taken in squares of whole cache lines. Lines a power of two apart evict each
    // other, so each must be used up at once.
    int64_t square = std::max(side, lineBytes / bytesOf(stage.outputs.front().value.getType()));
    forEachRun(0, rowEnd, square, [&](Index top, Index bottom) {
      forEachRun(0, columnEnd, square, [&](Index left, Index right) {
        emitLoop(builder, top, bottom, side, [&](Index row) {
          Step band = outer.atRows(row, side).hoist();
          emitLoop(builder, left, right, side, [&](Index column) {
            Accumulators none;
            Step step = band.atColumns(column, side);
            emitBody(step, none);
          });
        });
      });
    });
    // The edges are gathered, one vector at a time.
    int64_t unroll = std::exchange(schedule.unroll, 1);
    if (columnEnd != numColumns())
      emitLoop(builder, 0, rowEnd, 1, [&](Index row) {
        Accumulators none;
        forLastSteps(outer.atRows(row, 1).hoist(), columnEnd, none.values,
                     [&](Step step) { emitBody(step, none); });
      });
    sweepAlong(outer, rowEnd, numRows());
    schedule.unroll = unroll;
  }

  //===--------------------------------------------------------------------===//
  // The body, and reductions
  //===--------------------------------------------------------------------===//

  /// Calls `loop` with accumulators for the reductions over `inner`, and then adds them to memory.
  /// `model` is as wide as the loop's widest step.
  void accumulate(const Step &model, unsigned inner, function_ref<void(Accumulators &)> loop) {
    Accumulators sums;
    for (const Output &output : stage.outputs) {
      if (!output.combiner || output.stream.loops[inner])
        continue;
      int64_t count = model.numPieces(model.full());
      if (!output.stream.loops[*schedule.column])
        count = std::min(count, schedule.accumulators);
      TypedAttr identity = isa<arith::AddFOp>(output.combiner)
                               ? builder.getZeroAttr(output.value.getType())
                               : *arith::getNeutralElement(output.combiner);
      sums.entries.push_back({&output, sums.values.size(), count});
      sums.values.append(count, lanes.constant(identity));
    }
    loop(sums);
    for (auto [output, first, count] : sums.entries)
      flush(*output, Pieces(ArrayRef(sums.values).slice(first, count)), model);
  }

  /// Reduces the lanes that `output` does not keep, and combines the rest with its memory.
  void flush(const Output &output, Pieces terms, const Step &step) {
    auto merge = [&](Value lhs, Value rhs) {
      return emitCombination(builder, output.combiner, lhs, rhs);
    };
    Directions from = step.full(), to = step.directionsOf(output.stream.loops);
    if (from != to && to.isScalar())
      terms = {lanes.reduceAll(terms, merge)};
    else if (from != to)
      terms = to.rows ? lanes.reduceEachRow(terms, step.numRows(), step.numColumns(), merge)
                      : lanes.reduceEachColumn(terms, step.numRows(), step.numColumns(), merge);
    for (auto [piece, term] : llvm::enumerate(terms)) {
      Value old = step.load(output.stream, piece);
      if (old.getType() != term.getType())
        term = arith::ExtFOp::create(builder, old.getType(), term);
      // In the other order LLVM makes a maximum a masked store, which is slow on AMD.
      step.store(output.stream, piece, merge(term, old));
    }
  }

  /// The two factors of a sum's term, if the product has no other use and so need not be rounded.
  static ValueRange factorsOf(const Output &output) {
    auto product = output.value.getDefiningOp<arith::MulFOp>();
    bool fuses = isa<arith::AddFOp>(output.combiner) && product && product->hasOneUse();
    return fuses ? product->getOperands() : ValueRange();
  }

  Value addTerm(const Output &output, Value sum, Step &step, int64_t piece) {
    ValueRange factors = factorsOf(output);
    Value next;
    if (factors.empty()) {
      next = emitCombination(builder, output.combiner, sum,
                             step.get(output.value, step.full(), piece));
    } else {
      Value lhs = step.get(factors[0], step.full(), piece);
      next = vector::FMAOp::create(builder, lhs, step.get(factors[1], step.full(), piece), sum);
    }
    // Lanes that keep their column are never mixed, so there the spare ones do no harm.
    Value valid =
        output.stream.loops[*schedule.column] ? Value() : step.validLanes(step.full(), piece);
    return emitSelect(builder, valid, next, sum);
  }

  void emitBody(Step &step, Accumulators &sums) {
    Directions full = step.full();
    SmallVector<Pieces> values(stage.outputs.size());
    auto streams = [&](const Output &output) { return step.hasWholePieces() && mayStream(output); };
    // One piece at a time keeps few registers live. Its loads all precede its stores, since a
    // result may overwrite an input.
    for (int64_t piece : llvm::seq(step.numPieces(full))) {
      for (auto [output, pieces] : llvm::zip_equal(stage.outputs, values)) {
        if (const auto *entry = sums.find(output)) {
          Value &sum = sums.values[entry->first + piece % entry->count];
          sum = addTerm(output, sum, step, piece);
        } else {
          pieces.push_back(step.get(output.value, full, piece));
        }
      }
      for (auto [output, pieces] : llvm::zip_equal(stage.outputs, values))
        if (!output.combiner && !streams(output))
          step.store(output.stream, piece, pieces.back());
      for (AddToOp add : stage.body().getOps<AddToOp>())
        step.addTo(add, piece);
    }
    for (auto [output, pieces] : llvm::zip_equal(stage.outputs, values)) {
      if (output.combiner && !pieces.empty())
        flush(output, pieces, step);
      if (output.combiner || !streams(output))
        continue;
      Index bytes = *output.streamedAmong;
      lanes.stream(output.stream.flat, step.runOf(output.stream, 0).start, pieces,
                   bytes.isStatic() ? Value() : isLess(builder, lastCacheBytes, bytes));
    }
  }

  Emitter &builder;
  Stage stage;
  Schedule schedule;
  Lanes lanes;
  int64_t lastCacheBytes;
};

} // namespace

void emitSweep(linalg::LinalgOp op, Emitter &builder, const CpuTarget &target) {
  SweepEmitter(op, builder, target).run();
}

} // namespace sdfuse::sd::cpu
