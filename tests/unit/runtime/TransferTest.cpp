#include "jit/compile/Transfer.h"

#include <gmock/gmock.h>

namespace sdfuse {
namespace {

ObjectCode codeWith(Formula assumed) {
  return {.signature = {.argumentShapes = {{dynamic, 2}},
                        .assumptions = {{std::move(assumed), true}},
                        .checks = {"a check"}},
          .files = {"object"}};
}

TEST(Transfer, TakesNothingButTheWhole) {
  ObjectCode code = codeWith({Formula::Kind::Symbol});
  std::string bytes = toBytes(code);
  EXPECT_EQ(fromBytes<ObjectCode>(bytes).value().files, code.files);
  EXPECT_FALSE(fromBytes<ObjectCode>(bytes + '\0'));
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(fromBytes<ObjectCode>(bytes.substr(0, size))) << size;
}

TEST(Transfer, BelievesNoLength) {
  size_t length = size_t{1} << 50;
  EXPECT_FALSE(fromBytes<ObjectCode>(toBytes(length)));
  EXPECT_FALSE(fromBytes<std::string>(toBytes(length)));
}

TEST(Transfer, RefusesAFormulaThatWouldOverflowTheStack) {
  Formula outer{Formula::Kind::Add, 0, {{}}}, leaf{};
  std::string opening = toBytes(outer), bytes;
  opening.resize(toBytes(leaf).size());
  for (int depth = 0; depth < 1'000'000; ++depth)
    bytes += opening;
  EXPECT_FALSE(fromBytes<Formula>(bytes + toBytes(leaf)));
}

} // namespace
} // namespace sdfuse
