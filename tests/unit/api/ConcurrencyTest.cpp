// Graphs, functions and trainers that several threads use at once, and forks among them.

#include "Support.h"

#include <latch>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace sdfuse::test {
namespace {

using testing::Each;

constexpr int numThreads = 4;

/// Calls `work` with each thread's number, on all of them at once.
void onThreads(auto work) {
  std::latch ready(numThreads);
  std::array<std::jthread, numThreads> threads;
  for (int number = 0; number < numThreads; ++number)
    threads[number] = std::jthread([&, number] {
      ready.arrive_and_wait();
      work(number);
    });
}

/// Does `work` over and over, until the thread is dropped.
std::jthread repeating(auto work) {
  return std::jthread([work](const std::stop_token &stop) {
    while (!stop.stop_requested())
      work();
  });
}

/// The wait status of a forked child, which is 0 if `work` returns true there. An exception must
/// end the child with its message, and not unwind into the parent's tests.
// NOLINTNEXTLINE(bugprone-exception-escape)
int statusInChild(auto work) noexcept {
  pid_t child = fork();
  if (child == 0) {
    alarm(600);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return status;
}

Array filled(const Shape &shape, double value) {
  return Array::fromDoubles(DType::Float32, shape, std::vector(elementCount(shape), value));
}

TEST(Threads, ShareAFunctionItsVariantsAndItsErrors) {
  Graph g;
  Function f = g.compile({g.sum(g.placeholder("x", DType::Float32, {-1, -1}) *
                                g.placeholder("y", DType::Float32, {-1, -1}))});
  onThreads([&](int number) {
    Array x = filled({300, 200}, number), y = filled({300, 200}, 2), row = filled({1, 200}, 3);
    for (int call = 0; call < 20; ++call) {
      EXPECT_EQ(f(x, y)[0].item(), 120'000 * number);
      EXPECT_EQ(f(x, row)[0].item(), 180'000 * number);
    }
    EXPECT_THAT(ERROR_OF(f(x, filled({2, 200}, 0))), testing::StartsWith("multiply: "));
  });
}

TEST(Threads, SpecializeOneFunctionForSeveralRanks) {
  Graph g;
  Function f = g.compile({g.sum(g.placeholder("x", DType::Float32))});
  onThreads([&](int number) {
    for (int call = 0; call < 6; ++call) {
      size_t rank = (number + call) % 3;
      EXPECT_EQ(f(filled(Shape(rank, 2), number))[0].item(), number << rank);
    }
  });
}

TEST(Threads, BuildAndCompileOneGraph) {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {-1});
  onThreads([&](int number) {
    Value w = g.var("w" + std::to_string(number), filled({}, number));
    EXPECT_THAT(g.compile({g.sum(x * w)}, {w})(counting({4})),
                ElementsAre(holds({6.0 * number}), holds({6})));
  });
  EXPECT_EQ(g.variables().size(), numThreads);
}

TEST(Threads, CompileAndDropGraphsOfTheirOwn) {
  onThreads([](int number) {
    Graph g;
    Value product = g.mmul(g.placeholder("x", DType::Float32, {-1, 8}), filled({8, 3}, number));
    EXPECT_THAT(g.compile({g.nn().softmax(product) * product})(filled({1, 8}, 3))[0],
                holds(std::vector(3, 8.0 * number), 1e-5));
  });
}

TEST(Threads, RunOneOpAtManyShapes) {
  onThreads([](int number) {
    for (int64_t size = 1; size < 8; ++size)
      EXPECT_EQ(execOp("reduce_sum", {filled({size + number}, 1)})[0].item(), size + number);
  });
}

/// Each step lowers every element of `w` by the rate.
class Training : public testing::Test {
protected:
  static constexpr int64_t width = 128;

  /// Whether all are equal, as they are between two steps.
  static bool isWhole(const Array &elements) {
    std::vector<double> values = elements.toDoubles();
    return std::ranges::count(values, values.front()) == std::ssize(values);
  }

  Graph g;
  Value w = g.var("w", filled({width, width}, 0));
  Value loss = g.sum(w);
  /// Its function packs `w` again after each step.
  Value columnSums = g.mmul(g.placeholder("ones", DType::Float32, {8, width}), w);
  Array ones = filled({8, width}, 1);
};

TEST_F(Training, StepsOnManyThreadsEachTakeTheRateOfTheirOwnIteration) {
  Schedule rising([](int64_t iteration) {
    std::this_thread::yield();
    return static_cast<double>(iteration + 1);
  });
  Trainer trainer = g.trainer(loss, Updater::sgd(rising));
  constexpr int steps = 25 * numThreads;
  onThreads([&](int) {
    for (int step = 0; step < steps / numThreads; ++step)
      trainer.step({});
  });
  EXPECT_EQ(trainer.iteration(), steps);
  EXPECT_THAT(g.value(w).toDoubles(), Each(-0.5 * steps * (steps + 1)));
}

TEST_F(Training, AStreamOfCallsSeesWholeStepsAndDoesNotHoldThemOff) {
  Trainer trainer = g.trainer(loss, Updater::sgd(1));
  Function f = g.compile({columnSums});
  std::array<std::jthread, numThreads> callers;
  for (std::jthread &caller : callers)
    caller = repeating([&] { EXPECT_TRUE(isWhole(f(ones)[0]) && isWhole(g.value(w))); });
  for (int step = 0; step < 30; ++step)
    trainer.step({});
  EXPECT_THAT(f(ones)[0].toDoubles(), Each(-30 * width));
}

TEST_F(Training, AStreamOfStepsHoldsOffNoCompileCallOrAssignment) {
  Trainer trainer = g.trainer(loss, Updater::sgd(1));
  Value packed = g.mmul(w, g.constant("c", filled({width, width}, 0)));
  std::array trainers{repeating([&] { trainer.step({}); }), repeating([&] { trainer.step({}); })};
  Function f = g.compile({packed + w}, {w});
  for (int call = 0; call < 10; ++call) {
    g.assign(w, filled({width, width}, call));
    EXPECT_TRUE(isWhole(f()[0]));
  }
}

TEST_F(Training, AChildForkedAmongBusyThreadsFindsWholeStepsAndCanDoAnything) {
  // A child that starts no thread suits ThreadSanitizer too.
  CompileOptions alone{.threads = 1};
  Trainer trainer = g.trainer(loss, Updater::sgd(1), {.compile = alone});
  Function f = g.compile({columnSums}, {}, alone);
  auto call = [&] { return isWhole(f(ones)[0]); };
  auto compile = [&] { return isWhole(g.compile({-w}, {}, alone)()[0]); };
  auto exec = [] { return execOp("neg", {filled({}, 2)})[0].item() == -2; };
  auto step = [&] { return trainer.step({}).size() == 1; };
  auto isCounted = [&] {
    return isWhole(g.value(w)) &&
           g.value(w).toDoubles()[0] == static_cast<double>(-trainer.iteration());
  };

  auto doAnything = [&] {
    return isCounted() && step() && call() && compile() && exec() && isCounted();
  };

  std::array busy{repeating(call), repeating(compile), repeating(exec), repeating(step)};
  for (int round = 0; round < 8; ++round) {
    for (int64_t seen = trainer.iteration(); trainer.iteration() == seen;)
      std::this_thread::yield();
    EXPECT_EQ(statusInChild(doAnything), 0);
  }
}

TEST_F(Training, AChildForkedAtAnyPointOfAStepCanTakeTheNext) {
  Trainer trainer = g.trainer(g.sum(g.var("tiny", filled({}, 0))), Updater::sgd(1));
  auto step = [&] { return trainer.step({}).size() == 1; };
  std::jthread busy = repeating(step);
  for (int round = 0; round < 300; ++round)
    ASSERT_EQ(statusInChild(step), 0);
}

} // namespace
} // namespace sdfuse::test
