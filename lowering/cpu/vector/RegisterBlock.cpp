// The innermost kernel of a matrix product: a block of the result, held in registers.

#include "lowering/Heuristics.h"
#include "lowering/backend/Strided.h"
#include "lowering/cpu/Ops.h"
#include "lowering/cpu/ProductLanes.h"
#include "lowering/cpu/vector/Emitters.h"
#include "lowering/cpu/vector/Lanes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace sdfuse::sd::cpu {
namespace {

/// A shorter sum overlaps with the next block's anyway.
constexpr int64_t shortestSplitSum = 32;
/// Unrolling a long sum gains 1% on Zen 3, whose predictor then foresees the loop's end.
constexpr int64_t shortestUnrolledSum = 128;

class RegisterBlock {
public:
  RegisterBlock(linalg::ContractOp op, bool overwrites, Emitter &builder, const CpuTarget &target)
      : builder(builder), fetch(op.getInputs()[1].getDefiningOp<FetchAlongOp>()),
        a(Strided::of(builder, op.getInputs()[0])),
        b(Strided::of(builder, fetch ? fetch.getSource() : op.getInputs()[1])),
        c(Strided::of(builder, op.getOutputs()[0])),
        width(productLanes(target, bytesOf(c.elementType()))), lanes(builder, width),
        rows(c.sizes[0].valueOr(0)), columns(c.sizes[1].valueOr(0)), depth(a.sizes.back()),
        overwrites(overwrites) {}

  void emit() {
    if (b.strides.back() == 1)
      sumOuterProducts();
    else
      takeDotProducts();
  }

private:
  /// The operands of one step of the sum.
  using Loader = function_ref<Value(Index k, int64_t index)>;

  Value multiplyAdd(Value lhs, Value rhs, Value sum) {
    if (isa<FloatType>(c.elementType()))
      return vector::FMAOp::create(builder, lhs, rhs, sum);
    return arith::AddIOp::create(builder, arith::MulIOp::create(builder, lhs, rhs), sum);
  }

  /// Adds the product of each of A's values and each of B's to `sums`, which is row-major.
  void addStep(MutableArrayRef<Value> sums, Index k, Loader ofA, Loader ofB) {
    int64_t vectors = std::ssize(sums) / rows;
    auto panel = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t v) { return ofB(k, v); });
    for (int64_t row : llvm::seq(rows)) {
      Value element = ofA(k, row);
      for (auto [sum, vector] : llvm::zip_equal(sums.slice(row * vectors, vectors), panel))
        sum = multiplyAdd(element, vector, sum);
    }
  }

  /// Calls `body` with `a`, `b` and `stepsBefore` at each point of the sum's outer axes.
  void forEachRun(size_t axis, Carried &sums, function_ref<void()> body) {
    if (axis + 1 == a.sizes.size())
      return body();
    auto start = std::tuple(a.offset, b.offset, stepsBefore);
    emitLoop(builder, 0, a.sizes[axis], 1, sums, [&](Index position) {
      a.offset = a.offset + position * a.strides[axis];
      b.offset = b.offset + position * b.strides[axis - 1];
      stepsBefore = (stepsBefore + position) * a.sizes[axis + 1];
      forEachRun(axis + 1, sums, body);
    });
    std::tie(a.offset, b.offset, stepsBefore) = start;
  }

  /// The sums of each run's steps below `end`. A small block keeps several sets of them, so that
  /// enough multiply-adds are in flight.
  Carried sumSteps(int64_t vectors, Index end, int64_t step, Loader ofA, Loader ofB) {
    int64_t size = rows * vectors;
    bool isShort = depth.upperBound().value_or(shortestSplitSum * step) < shortestSplitSum * step;
    int64_t sets = isShort ? 1 : std::max<int64_t>(sumsInFlight / size, 1);
    Carried sums(sets * size, lanes.constant(builder.getZeroAttr(c.elementType())));
    auto addTo = [&](int64_t set, Index k) {
      addStep(MutableArrayRef(sums).slice(set * size, size), k, ofA, ofB);
    };
    bool isHot = size > sumsInFlight && end.upperBound().value_or(0) >= shortestUnrolledSum * step;
    int64_t unroll = isHot ? 4 : sets;
    Index whole = roundDown(end, unroll * step);
    forEachRun(1, sums, [&] {
      emitLoop(builder, 0, whole, unroll * step, sums, [&](Index k) {
        for (int64_t index : llvm::seq(unroll))
          addTo(index % sets, k + index * step);
      });
      if (unroll > 1)
        emitLoop(builder, whole, end, step, sums, [&](Index k) { addTo(0, k); });
    });
    for (int64_t index : llvm::seq(size, sets * size))
      sums[index % size] = emitAdd(builder, sums[index % size], sums[index]);
    sums.truncate(size);
    return sums;
  }

  /// One vector of a row of B or C.
  Run across(const Strided &matrix, Index row, int64_t vector) const {
    return {matrix.flat, matrix.offset + row * matrix.strides.end()[-2] + vector * width, 1,
            std::min(width, columns - vector * width)};
  }

  /// Each block of a long sum starts from zero, which rounds less than one unbroken chain.
  void finish(const Run &run, Value sums) {
    lanes.store(run, overwrites ? sums : emitAdd(builder, lanes.load(run), sums));
  }

  void sumOuterProducts() {
    int64_t vectors = llvm::divideCeilSigned(columns, width);
    auto ofA = [&](Index k, int64_t row) {
      Index position = a.offset + k * a.strides.back() + a.strides[0] * row;
      return lanes.splat(memref::LoadOp::create(builder, a.flat, position.value(builder)));
    };
    auto ofB = [&](Index k, int64_t vector) {
      if (fetch && vector == 0)
        lanes.prefetch(b.flat, Index(builder, fetch.getStart()) +
                                   (stepsBefore + k) * Index(builder, fetch.getStep()));
      return lanes.load(across(b, k, vector));
    };
    Carried sums = sumSteps(vectors, depth, 1, ofA, ofB);
    for (int64_t index : llvm::seq(rows * vectors))
      finish(across(c, index / vectors, index % vectors), sums[index]);
  }

  /// Both A's rows and B's columns are contiguous.
  void takeDotProducts() {
    Value mask;
    auto ofA = [&](Index k, int64_t row) {
      return lanes.load({a.flat, a.offset + a.strides[0] * row + k, 1, width, mask});
    };
    auto ofB = [&](Index k, int64_t column) {
      return lanes.load({b.flat, b.offset + b.strides[1] * column + k, 1, width, mask});
    };
    Index whole = roundDown(depth, width);
    Carried sums = sumSteps(columns, whole, width, ofA, ofB);
    emitLoop(builder, whole, depth, width, sums, [&](Index k) {
      mask = lanes.firstLanes(depth - k);
      addStep(sums, k, ofA, ofB);
    });

    auto add = [&](Value lhs, Value rhs) { return emitAdd(builder, lhs, rhs); };
    Pieces dots = lanes.reduceEachRow(Pieces(ArrayRef(sums)), rows * columns, width, add);
    for (int64_t row : llvm::seq(rows)) {
      Pieces line = lanes.pick(dots, columns, [&](int64_t lane) { return row * columns + lane; });
      for (int64_t vector : llvm::seq(std::ssize(line)))
        finish(across(c, row, vector), line[vector]);
    }
  }

  Emitter &builder;
  FetchAlongOp fetch;
  Strided a, b, c;
  int64_t width;
  Lanes lanes;
  int64_t rows, columns;
  /// Of the innermost of the sum's axes.
  Index depth;
  /// Of the sum, before the current run of that axis.
  Index stepsBefore;
  bool overwrites;
};

} // namespace

void emitRegisterBlock(linalg::ContractOp op, bool overwrites, Emitter &builder,
                       const CpuTarget &target) {
  RegisterBlock(op, overwrites, builder, target).emit();
}

} // namespace sdfuse::sd::cpu
