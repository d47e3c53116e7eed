// More than 2^31 elements, through the C++ and C interfaces. tests/python/test_large.py has the
// ops.

#include "Support.h"

#include "sdfuse/c_api.h"

#include <algorithm>

#include <sys/mman.h>

namespace sdfuse::test {
namespace {

constexpr int64_t count = (int64_t{1} << 31) + 77;

/// Bytes that are all zero but the last, and so take almost no memory.
class LargeTensor : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_NE(memory, MAP_FAILED);
    static_cast<uint8_t *>(memory)[count - 1] = 3;
  }
  ~LargeTensor() override { munmap(memory, count); }

  void *memory = mmap(nullptr, count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Shape shape{count};
};

TEST_F(LargeTensor, DISABLED_PassesThroughCpp) {
  Graph graph;
  Value x = graph.placeholder("x", DType::UInt8, {dynamic});
  ArrayView input;
  input.data = memory;
  input.dtype = DType::UInt8;
  input.shape = shape;
  std::vector<Array> results = graph.compile({x * x, graph.argmax(x)})(input);

  std::span<uint8_t> squares = results[0].elements<uint8_t>();
  ASSERT_EQ(std::ssize(squares), count);
  EXPECT_EQ(std::ranges::count(squares, 0), count - 1);
  EXPECT_EQ(squares.back(), 9);
  EXPECT_THAT(results[1], holds({count - 1}));
}

TEST_F(LargeTensor, DISABLED_PassesThroughC) {
  sdfuse_view input{memory, SDFUSE_UINT8, 1, shape.data()};
  ASSERT_TRUE(sdfuse_exec_op_into("square", &input, 1, nullptr, &input, 1)) << sdfuse_last_error();
  EXPECT_EQ(static_cast<uint8_t *>(memory)[count - 1], 9);

  int64_t position = 0;
  sdfuse_view output{&position, SDFUSE_INT64};
  ASSERT_TRUE(sdfuse_exec_op_into("argmax", &input, 1, nullptr, &output, 1)) << sdfuse_last_error();
  EXPECT_EQ(position, count - 1);
}

} // namespace
} // namespace sdfuse::test
