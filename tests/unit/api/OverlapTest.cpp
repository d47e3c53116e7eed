// Calls and steps whose arrays share memory.

#include "Support.h"

namespace sdfuse::test {
namespace {

class OverlapTest : public testing::Test {
protected:
  /// A square of `memory` from the element `first` on.
  MutableView square(int64_t first, ShapeRef strides = {}) {
    return {&memory.elements<float>()[first], DType::Float32, shape, strides};
  }
  ArrayView input(int64_t first, ShapeRef strides = {}) {
    return {square(first).data, DType::Float32, shape, strides};
  }

  static constexpr int64_t side = 40, size = side * side;
  Shape shape{side, side}, transposed{4, 4 * side};
  Array memory = counting({3 * size});
  Graph g;
  Value x = g.placeholder("x", DType::Float32, shape);
  Value w = g.var("w", Array::zeros(DType::Float32, shape));
};

TEST_F(OverlapTest, AnOutputThatOverlapsItselfIsRefused) {
  Function f = g.compile({(-x).rename("y")});
  for (const Shape &strides :
       {Shape{0, 4}, {4 * side, 0}, {4, 4}, {4 * side - 4, 4}, {4 * side, 2}})
    EXPECT_EQ(ERROR_OF(f.call({input(0)}, {square(size, strides)})),
              "the output 'y' overlaps itself");
  EXPECT_THAT(memory, holds(counting({3 * size}).toDoubles()));
}

TEST_F(OverlapTest, AnyTwoOfManyOutputsThatOverlapAreRefused) {
  Function f = g.compile({(-x).rename("a"), (x + 1).rename("b"), (x + 2).rename("c")});
  Array given = counting(shape);
  Shape backwards{-4 * side, -4};
  EXPECT_EQ(ERROR_OF(f.call({given}, {square(size - 1), square(2 * size), square(0)})),
            "the outputs 'a' and 'c' overlap");
  EXPECT_EQ(ERROR_OF(f.call({given}, {square(0), square(size), square(3 * size - 2, backwards)})),
            "the outputs 'b' and 'c' overlap");
  f.call({given}, {square(0), square(size), square(3 * size - 1, backwards)});
  EXPECT_EQ(memory.toDoubles().back(), 2);
}

TEST_F(OverlapTest, AnInputMayLieAcrossSeveralOutputs) {
  Function f = g.compile({g.transpose(x), x + 1});
  std::vector<Array> expected = f(Array(input(size / 2)));
  f.call({input(size / 2)}, {square(0), square(size)});
  EXPECT_THAT(Array(input(0)), holds(expected[0].toDoubles()));
  EXPECT_THAT(Array(input(size)), holds(expected[1].toDoubles()));
}

TEST_F(OverlapTest, AnOutputMayBeAVariable) {
  g.share(w, square(0));
  Function f = g.compile({g.transpose(w) + 1});
  Array expected = f()[0];
  f.call({}, {square(0)});
  EXPECT_THAT(g.value(w), holds(expected.toDoubles()));
}

TEST_F(OverlapTest, AStepMayTakeItsOwnVariableAsAnInput) {
  g.share(w, square(0));
  g.trainer(w * g.transpose(x), Updater::sgd(1)).step({input(0)});
  Array before = counting(shape);
  EXPECT_THAT(g.value(w),
              holds(execOp("subtract", {before, execOp("transpose", {before})[0]})[0].toDoubles()));
}

TEST_F(OverlapTest, AStepRefusesToUpdateOnePlaceTwice) {
  Value v = g.var("v", Array::zeros(DType::Float32, shape));
  g.share(w, square(0));
  g.share(v, square(size - 1));
  Trainer trainer = g.trainer(w * v, Updater::sgd(1));
  EXPECT_EQ(ERROR_OF(trainer.step({})), "the updated arrays 'w' and 'v' overlap");
  EXPECT_THAT(memory, holds(counting({3 * size}).toDoubles()));
  EXPECT_EQ(trainer.iteration(), 0);
}

TEST_F(OverlapTest, AVariableMayBeAssignedAViewOfItself) {
  g.share(w, square(0));
  Array expected(input(0, transposed));
  g.assign(w, input(0, transposed));
  EXPECT_THAT(g.value(w), holds(expected.toDoubles()));
}

} // namespace
} // namespace sdfuse::test
