// That guard pages catch each kind of stray access. The op table and the schedule tests use them.

#include "jit/runtime/GuardPages.h"
#include "jit/runtime/CallRuntime.h"

#include "sdfuse/sdfuse.h"

#include <gtest/gtest.h>

#include <csignal>
#include <cstring>
#include <functional>
#include <sys/mman.h>
#include <unistd.h>

namespace sdfuse::runtime {
namespace {

/// Of an operand, which needs no alignment, and of the other buffers.
constexpr int64_t operandBytes = 13, alignedBytes = 3 * abi::alignment;

/// What a tile of the test's only kernel is given.
struct Tile {
  int64_t number;
  volatile char *input, *output, *persistent, *arena, *scratch;
};

/// Stands in for generated code. It copies its input, and then does as it is told in each tile.
class Code : Caller {
public:
  explicit Code(std::function<void(const Tile &)> action) : action(std::move(action)) {}

  int64_t run(bool isPreparation = false, bool isInPlace = false) {
    auto word = [](const void *address) { return reinterpret_cast<abi::Word>(address); };
    CallRuntime runtime(persistent, {}, *this);
    return runGuarded({.entry = entry,
                       .words = {word(input), word(isInPlace ? input : output), word(this)},
                       .operands = {{0, operandBytes, false}, {1, operandBytes, true}},
                       .persistentBytes = alignedBytes,
                       .isPreparation = isPreparation},
                      runtime);
  }

  char input[operandBytes] = "twelve bytes", output[operandBytes] = {};

private:
  void *allocateResult(DType, ShapeRef) override { return nullptr; }

  static int64_t entry(abi::Runtime *runtime, const abi::Word *words) {
    auto pointer = [&](int position) { return reinterpret_cast<char *>(words[position]); };
    Code &code = *reinterpret_cast<Code *>(words[2]);
    code.shared = {0, pointer(0), pointer(1), static_cast<char *>(runtime->persistent),
                   static_cast<char *>(runtime->reserve(runtime, alignedBytes, alignedBytes))};
    std::memmove(pointer(1), pointer(0), operandBytes);
    runtime->launch(runtime, kernel, &words[2], /*tiles=*/3, /*cycles=*/1);
    return abi::ok;
  }

  static void kernel(const abi::Word *arguments, int64_t number, int64_t, void *scratch) {
    const Code &code = *reinterpret_cast<Code *>(*arguments);
    Tile tile = code.shared;
    tile.number = number;
    tile.scratch = static_cast<char *>(scratch);
    code.action(tile);
  }

  std::function<void(const Tile &)> action;
  Tile shared{};
  char persistent[alignedBytes] = {};
};

class GuardPages : public testing::Test {
protected:
  /// Other tests have left threads behind.
  GuardPages() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void expectFault(const std::function<void()> &action) {
    // A sanitizer would catch the signal, and exit.
    EXPECT_EXIT((std::signal(SIGSEGV, SIG_DFL), action()), testing::KilledBySignal(SIGSEGV), "");
  }
};

TEST_F(GuardPages, CatchAReadOfOneByteOutsideAnyBuffer) {
  for (auto [buffer, bytes] : {std::pair{&Tile::input, operandBytes},
                               {&Tile::output, operandBytes},
                               {&Tile::persistent, alignedBytes},
                               {&Tile::arena, alignedBytes},
                               {&Tile::scratch, alignedBytes}}) {
    auto read = [buffer](int64_t offset) {
      // The last tile is the second worker's.
      return Code([=](const Tile &tile) {
               [[maybe_unused]] char value = (tile.*buffer)[tile.number == 2 ? offset : 0];
             })
          .run();
    };
    EXPECT_EQ(read(bytes - 1), abi::ok);
    expectFault([&] { read(bytes); });
    expectFault([&] { read(-1); });
  }
}

TEST_F(GuardPages, CatchAWriteToAnInputUnlessItIsAlsoAResult) {
  Code code([](const Tile &tile) {
    tile.input[tile.number] = static_cast<char>(tile.input[tile.number] + 1);
  });
  expectFault([&] { code.run(); });
  EXPECT_EQ(code.run(/*isPreparation=*/false, /*isInPlace=*/true), abi::ok);
  EXPECT_STREQ(code.input, "uxflve bytes");
}

TEST_F(GuardPages, CatchAWriteToPersistentMemoryAfterItsPreparation) {
  Code code([](const Tile &tile) { *tile.persistent = 1; });
  EXPECT_EQ(code.run(/*isPreparation=*/true), abi::ok);
  expectFault([&] { code.run(); });
}

TEST_F(GuardPages, CatchResultsThatAreLeftToChance) {
  EXPECT_THROW(Code([](const Tile &tile) { *tile.output = *tile.arena; }).run(), Error);
  EXPECT_THROW(Code([](const Tile &tile) { *tile.output = *tile.scratch; }).run(), Error);
  EXPECT_THROW(Code([](const Tile &tile) { *tile.output = static_cast<char>(tile.number); }).run(),
               Error);
}

/// Only the copy for a rehearsal reads the last element here, which is on an inaccessible page.
TEST_F(GuardPages, AreTurnedOnByTheEnvironment) {
  int64_t page = sysconf(_SC_PAGESIZE);
  void *memory = mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_EQ(mprotect(memory, page, PROT_READ), 0);
  auto takeFirst = [&] {
    Graph graph;
    Value x = graph.placeholder("x", DType::Float64, {dynamic});
    Shape shape{page / 8 + 1};
    return graph.compile(graph.op("gather", {x}, {.iargs = {0, 0}}))(
        ArrayView{memory, DType::Float64, shape});
  };
  EXPECT_EQ(takeFirst()[0].item(), 0);
  expectFault([&] {
    setenv("SDFUSE_GUARD", "1", /*replace=*/1);
    takeFirst();
  });
  munmap(memory, 2 * page);
}

} // namespace
} // namespace sdfuse::runtime
