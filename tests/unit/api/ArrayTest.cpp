#include "Support.h"

#include <cmath>

namespace sdfuse::test {
namespace {

TEST(Array, RoundsToEachDType) {
  std::vector<double> values{0, 1.001, -2.7, 1e30};
  auto as = [&](DType dtype) { return Array::fromDoubles(dtype, {4}, values).toDoubles(); };
  EXPECT_THAT(as(DType::Bool), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(as(DType::UInt8), ElementsAre(0, 1, 0, 255));
  EXPECT_THAT(as(DType::Int32), ElementsAre(0, 1, -2, INT32_MAX));
  EXPECT_THAT(as(DType::Float16), ElementsAre(0, 1.0009765625, -2.69921875, HUGE_VAL));
  EXPECT_THAT(as(DType::BFloat16), ElementsAre(0, 1, -2.703125, 0x1.94p99));
  EXPECT_EQ(as(DType::Float64), values);
}

TEST(Array, NamesOfDTypesRoundTrip) {
  for (DType dtype : allDTypes)
    EXPECT_EQ(dtypeFromName(toString(dtype)), dtype);
  EXPECT_THAT(ERROR_OF(dtypeFromName("int16")), HasSubstr("'int16' is not supported"));
  EXPECT_EQ(ERROR_OF(byteSize(DType{4})), "4 is not the code of a supported dtype");
}

TEST(Array, CopiesAStridedView) {
  Array source = counting({2, 3});
  Shape shape{3, 2}, strides{-4, 12};
  Array copy(ArrayView{&source.elements<float>()[2], DType::Float32, shape, strides});
  EXPECT_THAT(copy, holds({2, 5, 1, 4, 0, 3}));
}

TEST(Array, ACopyHasElementsOfItsOwn) {
  Array original = counting({2}), copy = original;
  copy.elements<float>()[0] = 7;
  EXPECT_THAT(original, holds({0, 1}));
}

TEST(Array, RefusesWhatIsBeyondTheLimits) {
  EXPECT_EQ(ERROR_OF(Array::zeros(DType::Bool, Shape(33, 1))), "rank 33 is beyond the limit of 32");
  EXPECT_THAT(ERROR_OF(Array::zeros(DType::Bool, {0, INT64_MAX, 4})),
              HasSubstr("beyond the limit"));
  EXPECT_EQ(ERROR_OF(Array::zeros(DType::Bool, {2, -1})),
            "the shape [2, -1] has a negative extent");
  EXPECT_EQ(ERROR_OF(floats({3}, {1, 2})), "the shape [3] has 3 elements but got 2");
  EXPECT_EQ(ERROR_OF(counting({1}).elements<double>()), "the array holds float32, not float64");
}

TEST(Initializers, HaveTheirVariance) {
  Shape shape{2, 2, 100, 300};
  for (const auto &[array, variance] : {std::pair(init::xavierNormal(shape, 1), 2.0 / 1600),
                                        {init::xavierUniform(shape, 2), 2.0 / 1600},
                                        {init::heNormal(shape, 3), 2.0 / 400},
                                        {init::heUniform(shape, 4), 2.0 / 400},
                                        {init::lecunNormal(shape, 5), 1.0 / 400},
                                        {init::lecunUniform(shape, 6), 1.0 / 400},
                                        {init::truncatedNormal(shape, 0, 1, 7), 0.7737}}) {
    std::vector<double> values = array.toDoubles();
    double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    EXPECT_NEAR(squares / values.size(), variance, variance * 0.015);
  }
}

TEST(Initializers, FollowTheirSeed) {
  EXPECT_EQ(init::normal({9}, 0, 1, 5).toDoubles(), init::normal({9}, 0, 1, 5).toDoubles());
  EXPECT_NE(init::normal({9}, 0, 1, 5).toDoubles(), init::normal({9}, 0, 1, 6).toDoubles());
  EXPECT_THAT(ERROR_OF(init::heNormal({9}, 0)), HasSubstr("[..., inputs, outputs], but got [9]"));
}

} // namespace
} // namespace sdfuse::test
