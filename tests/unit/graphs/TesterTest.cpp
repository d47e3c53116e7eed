// The tester itself: what it draws, what it objects to, and how it shrinks.

#include "Draft.h"
#include "Generator.h"
#include "Judge.h"
#include "Rounding.h"
#include "Shrink.h"

#include "sdfuse/Exec.h"

#include <gmock/gmock.h>

#include <sstream>

namespace sdfuse::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

Recipe parsed(const std::string &text) {
  std::istringstream in(text);
  return readRecipe(in);
}

/// The ops of a recipe, and what else it exercises.
std::set<std::string> featuresOf(const Recipe &recipe) {
  std::set<std::string> features;
  auto note = [&](const std::string &feature, bool holds = true) {
    if (holds)
      features.insert(feature);
  };
  std::multiset<Name> uses;
  for (const Step &step : recipe.steps) {
    note(step.op);
    uses.insert(step.operands.begin(), step.operands.end());
  }
  for (const Step &step : recipe.steps) {
    note("shared value", uses.count(step.results[0]) > 1);
    note("op after a gradient", step.isGradient() && uses.contains(step.results[0]));
  }
  for (const Source &source : recipe.sources) {
    note(toString(source.dtype));
    note("dynamic extent", !source.dynamicAxes.empty());
    note("variable", source.kind == Source::Kind::Variable);
    note("empty", elementCount(source.shape) == 0);
    note("large", elementCount(source.shape) > 20000);
    for (auto [position, value] : source.planted)
      note(std::isnan(value) ? "NaN" : std::to_string(value));
  }
  note("several results", recipe.results.size() > 1);
  note("unfused", !recipe.fuse);
  return features;
}

TEST(Generator, DrawsEveryOpOfTheCatalogueAndEveryFeature) {
  std::set<std::string> missing = {gradOp,
                                   "shared value",
                                   "op after a gradient",
                                   "dynamic extent",
                                   "variable",
                                   "empty",
                                   "large",
                                   "NaN",
                                   "inf",
                                   "-inf",
                                   "several results",
                                   "unfused"};
  std::ranges::copy(opNames(), std::inserter(missing, missing.end()));
  for (DType dtype : allDTypes)
    missing.insert(toString(dtype));
  for (uint64_t seed = 0; seed < 5000 && !missing.empty(); ++seed)
    for (const std::string &feature : featuresOf(drawRecipe(seed)))
      missing.erase(feature);
  EXPECT_THAT(missing, IsEmpty());
}

TEST(Generator, ASeedGivesOneRecipeWhichReadsBackFromItsText) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Recipe recipe = drawRecipe(seed);
    std::string text = toString(recipe);
    EXPECT_EQ(toString(drawRecipe(seed)), text);
    EXPECT_EQ(toString(parsed(text)), text);
    EXPECT_TRUE(Draft::of(recipe)) << text;
  }
}

TEST(Rounding, AgreesWithTheLibrarysArrays) {
  Random random(1);
  Doubles values = {0, 65519.9, 65520, 0x1p-25, 0x1.8p-24, 3.4e38, 1e39, NAN, -HUGE_VAL};
  for (int i = 0; i < 1000; ++i)
    values.push_back(random.sign() * std::exp(random.uniform(-30, 30)));
  for (DType dtype : allDTypes) {
    Doubles wanted = Array::fromDoubles(dtype, {std::ssize(values)}, values).toDoubles();
    for (size_t i = 0; i < values.size(); ++i)
      EXPECT_THAT(converted(values[i], dtype), testing::NanSensitiveDoubleEq(wanted[i]))
          << values[i] << " as " << toString(dtype);
  }
}

/// The judge's objection after `spoil` has changed the middle element of the last result.
std::optional<std::string> objectionTo(const std::string &text,
                                       const std::function<float(float)> &spoil) {
  Recipe recipe = parsed(text);
  BuiltGraph graph(recipe);
  Judge judge(recipe);
  Tally tally;
  std::vector<Array> results = graph.run(recipe.results, {});
  EXPECT_EQ(judge.objection(results, tally), std::nullopt);
  float &element = results.back().elements<float>()[results.back().size() / 2];
  element = spoil(element);
  return judge.objection(results, tally);
}

const std::string inputs = R"(x = placeholder float32 shape=9,33 real=-2,2 seed=1
                              w = placeholder float32 shape=33,5 real=-2,2 seed=2
                              )";

TEST(Judge, ObjectsToOneBitWhereEachOpRoundsOnce) {
  EXPECT_THAT(objectionTo(inputs + "a = square x\n b = divide x,a\n return b",
                          [](float right) { return std::nextafter(right, HUGE_VALF); }),
              Optional(HasSubstr("element 148 of b")));
}

TEST(Judge, ObjectsToASmallErrorOrANaNInOneElementOfASum) {
  std::string text = inputs + "a = tanh x\n b = matmul a,w\n return b";
  EXPECT_TRUE(objectionTo(text, [](float right) { return right + 1e-4F; }));
  EXPECT_TRUE(objectionTo(text, [](float) { return NAN; }));
}

TEST(Judge, ObjectsToASmallErrorOrANaNInOneElementOfAGradient) {
  std::string text = inputs + "a = matmul x,w\n b = sigmoid a\n dx,dw = grad b,x,w\n return dx,dw";
  EXPECT_THAT(objectionTo(text, [](float right) { return right + 0.01F; }),
              Optional(HasSubstr("slope")));
  EXPECT_TRUE(objectionTo(text, [](float) { return NAN; }));
}

TEST(Judge, ObjectsToAFiniteNumberInPlaceOfNaN) {
  EXPECT_TRUE(objectionTo("x = placeholder float32 shape=9 real=1,2 seed=1 plant=0,nan\n"
                          "y = softmax x\n return y",
                          [](float) { return 0; }));
}

TEST(Judge, LetsAJumpFallOnEitherSide) {
  EXPECT_EQ(
      objectionTo(inputs + "a = softmax x\n b = reduce_sum a iargs=1\n c = floor b\n return c",
                  [](float right) { return 1 - right; }),
      std::nullopt);
}

TEST(Shrink, KeepsOnlyWhatTheFailureNeeds) {
  Recipe large = parsed(inputs + R"(a = tanh x
                                    b = matmul a,w
                                    c = softmax b
                                    d = exp x
                                    e = neg c
                                    return d,e)");
  auto hasLongSoftmax = [](const Recipe &recipe) {
    return std::ranges::any_of(recipe.steps, [&](const Step &step) {
      return step.op == "softmax" && BuiltGraph(recipe)[step.results[0]].shape()[0] > 4;
    });
  };
  Recipe small = shrink(large, hasLongSoftmax);
  EXPECT_EQ(small.steps.size(), 1U) << toString(small);
  ASSERT_EQ(small.sources.size(), 1U);
  EXPECT_EQ(small.sources[0].shape, Shape({5, 1}));
}

} // namespace
} // namespace sdfuse::test
