#include "lowering/backend/Arithmetic.h"
#include "lowering/backend/Strided.h"
#include "lowering/gpu/schedule/Multiplier.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace sdfuse::sd::gpu {
namespace {

/// The threads form a square. Each has every `side`-th vector of a row and of a column.
constexpr int64_t side = 16;
static_assert(side * side == usualThreads);

class PlainMultiplier : public Multiplier {
public:
  PlainMultiplier(TileShape shape, Type element)
      : shape(shape), fullVector(vectorBytes / bytesOf(element)) {}

  OperandTile layOut(int64_t outer, bool) const override {
    return {.outerStride = 1, .depthStride = outer + fullVector};
  }

  void multiply(ThreadBlock &block, const OperandTile &lhs, const OperandTile &rhs,
                Carried &sums) const override {
    Emitter &b = block.builder;
    auto [row, column] = placeOf(block);
    // ptxas unrolls this loop sooner than LLVM could compile the copies.
    emitLoop(b, 0, shape.depth, 1, sums, [&](Index depth) {
      SmallVector<Value> left = load(b, lhs, shape.rows, row, depth);
      SmallVector<Value> right = load(b, rhs, shape.columns, column, depth);
      for (auto [position, sum] : llvm::enumerate(sums))
        sum = multiplyAdd(b, left[position / right.size()], right[position % right.size()], sum);
    });
  }

  void distribute(ThreadBlock &block, ArrayRef<Value> sums, Receiver receive) const override {
    auto [row, column] = placeOf(block);
    int64_t height = vectorOf(shape.rows), width = vectorOf(shape.columns);
    Index top = row * height, left = column * width;
    for (int64_t i : llvm::seq(shape.rows / side)) {
      for (int64_t j = 0; j < shape.columns; j += side * width) {
        receive(top + (i / height * side * height + i % height), left + j, sums.take_front(width));
        sums = sums.drop_front(width);
      }
    }
  }

private:
  /// A warp has 4 rows and 8 columns of the square, so that each of its loads is one access.
  static std::pair<Index, Index> placeOf(ThreadBlock &block) {
    SmallVector<Index> digits = digitsOf(block.thread(), {4, 2, 4, 8});
    return {digits[0] * 4 + digits[2], digits[1] * 8 + digits[3]};
  }

  int64_t vectorOf(int64_t outer) const { return std::min(fullVector, outer / side); }

  SmallVector<Value> load(Emitter &b, const OperandTile &tile, int64_t outer, Index place,
                          Index depth) const {
    int64_t vector = vectorOf(outer);
    Index first = tile.at(b, place * vector, depth);
    SmallVector<Value> elements;
    for (int64_t next = 0; next < outer; next += side * vector)
      elements.append(loadVector(b, vector, tile.flat, first + next));
    return elements;
  }

  static Value multiplyAdd(Emitter &b, Value x, Value y, Value sum) {
    if (isa<FloatType>(sum.getType()))
      return math::FmaOp::create(b, x, y, sum);
    return emitAdd(b, sum, arith::MulIOp::create(b, x, y));
  }

  TileShape shape;
  int64_t fullVector;
};

} // namespace

std::unique_ptr<Multiplier> createPlainMultiplier(TileShape shape, Type element) {
  return std::make_unique<PlainMultiplier>(shape, element);
}

} // namespace sdfuse::sd::gpu
