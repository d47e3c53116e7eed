// Machines that cannot run a function, and faults planted in the code that we generate.

#include "Support.h"

#include <filesystem>
#include <fstream>
#include <regex>
#include <sys/wait.h>

namespace sdfuse::test {
namespace {

namespace fs = std::filesystem;

/// A folder that the test's own processes share.
struct Scratch {
  Scratch() { fs::create_directories(path); }
  Scratch(const Scratch &) = delete;
  ~Scratch() { fs::remove_all(path); }

  const fs::path path = fs::canonical("/proc/self/exe").parent_path() /
                        testing::UnitTest::GetInstance()->current_test_info()->name();
};

Function negation(const std::string &target) {
  Graph g;
  return g.compile({-g.placeholder("x", DType::Float32, {2})}, {}, {.target = target});
}

void negate() { negation("cuda")(counting({2})); }

TEST(GpuErrors, NoDriver) {
  Scratch folder;
  std::ofstream(folder.path / "libcuda.so.1") << "no library";
  expectEmulatedError(
      {{"LD_LIBRARY_PATH", folder.path}}, negate,
      "the target 'cuda' needs the NVIDIA driver, which cannot be loaded: .*libcuda");
}

TEST(GpuErrors, NoDevice) {
  expectEmulatedError({{"SDFUSE_EMULATOR_DEVICES", "0"}}, negate,
                      "the target 'cuda' needs an NVIDIA GPU, but the driver finds none");
  expectEmulatedError(
      {}, [] { negation("cuda:1"); }, "there is no device cuda:1; the driver finds 1");
}

TEST(GpuErrors, OldDriverOrDevice) {
  expectEmulatedError({{"SDFUSE_EMULATOR_DRIVER", "11080"}}, negate,
                      "driver is too old: it supports CUDA 11.8, but sdfuse needs 12.0 or later");
  expectEmulatedError({{"SDFUSE_EMULATOR_SM", "61"}}, negate,
                      "is too old: it is an sm_61, but sdfuse needs sm_70 or later");
  expectEmulatedError(
      {{"SDFUSE_EMULATOR_SM", "86"}}, [] { negation("cuda:sm_90"); },
      "the target 'cuda:sm_90' is later than the GPU, which is an sm_86");
}

TEST(GpuErrors, UnknownTarget) {
  for (const char *name : {"gpu", "cuda:", "cuda:-1", "cuda:sm_", "cuda:1x", "sm_80"})
    EXPECT_THAT(ERROR_OF(negation(name)), HasSubstr("is not supported; use 'cpu', 'cuda'")) << name;
  EXPECT_EQ(ERROR_OF(negation("cuda:sm_60")),
            "the target 'cuda:sm_60' is too old; sdfuse needs sm_70 or later");
}

TEST(GpuErrors, MemoryRunsOutAndComesBack) {
  EXPECT_THAT(ERROR_OF(DeviceArray::uninitialized(DType::Float64, Shape{maxElements})),
              HasSubstr("out of memory on cuda:0 for a float64 array of shape [1099511627776]: it "
                        "needs 8796093022208 bytes"));
  EXPECT_THAT(negation("cuda")(counting({2}))[0], holds({0, -1}));

  Environment small{{"SDFUSE_EMULATOR_MEBIBYTES", "1"}};
  auto blocksAreFreed = [] {
    for (int64_t kibibytes : {600, 900, 500})
      DeviceArray::uninitialized(DType::UInt8, Shape{kibibytes << 10});
  };
  expectEmulatedError(small, blocksAreFreed, "no error");
  auto arenaIsTooLarge = [] {
    Graph g;
    Value x = g.placeholder("x", DType::Float32, {dynamic, 1});
    g.compile({g.sum(g.mmul(x, g.op("transpose", {x})[0]))}, {},
              {.target = "cuda", .fuse = false})(counting({1000, 1}));
  };
  expectEmulatedError(small, arenaIsTooLarge,
                      "out of memory on cuda:0 for the intermediate values of a call");
}

TEST(GpuErrors, UseAfterFork) {
  Graph g;
  Value w = g.var("w", counting({2}));
  std::optional trainer = g.trainer(g.sum(w), Updater::sgd(1), {.compile = onGpu});
  std::optional array = DeviceArray::copyOf(counting({2}));
  trainer->step({});
  pid_t child = fork();
  if (child == 0) {
    bool isRefused = true;
    for (const std::string &error :
         {ERROR_OF(trainer->step({})), ERROR_OF(g.value(w)), ERROR_OF(negate())})
      isRefused &= error.starts_with("CUDA cannot be used in a child that was forked");
    trainer.reset();
    array.reset();
    _exit(isRefused && negation("cpu")(counting({2}))[0].toDoubles()[1] == -1 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(g.value(w), holds({-1, 0}));
}

TEST(GpuErrors, EachOfTwoDevicesKeepsToItself) {
  auto train = [] {
    Graph g;
    Value w = g.var("w", counting({3}));
    for (const char *target : {"cuda:0", "cuda:1", "cuda:0"})
      g.trainer(g.sum(w), Updater::sgd(1), {.compile = {.target = target}}).step({});
    DeviceArray second = DeviceArray::copyOf(DeviceArray::copyOf(g.value(w)), 1);
    std::cerr << testing::PrintToString(execOp("neg", {second})[0].toDoubles()) << " ";
    negation("cuda")(DeviceArray::copyOf(counting({2}), 1));
  };
  expectEmulatedError({{"SDFUSE_EMULATOR_DEVICES", "2"}}, train,
                      "3, 2, 1 . the input 'x' is on cuda:1, but the function runs on cuda:0");
}

/// Runs a softmax, whose rows take a block each, with each match in its PTX changed.
class PlantedFault : public testing::Test {
protected:
  void expectCaught(const char *original, const char *changed, const std::string &report) {
    Graph g;
    Shape shape{3, 5003};
    Value y = g.nn().softmax(g.placeholder("x", DType::Float32, shape));
    std::string ptx = g.lower({y}, {}, "ptx", onGpu);
    ASSERT_THAT(ptx, testing::ContainsRegex(original));
    Scratch folder;
    std::ofstream(folder.path / "planted.ptx")
        << std::regex_replace(ptx, std::regex(original, std::regex::extended), changed);
    auto compare = [&] {
      Array x = random(shape, 0);
      if (!testing::Value(g.compile({y}, {}, onGpu)(x)[0],
                          holds(g.compile({y})(x)[0].toDoubles(), 1e-8)))
        throw Error("the results differ from the CPU's");
    };
    expectEmulatedError({{"SDFUSE_EMULATOR_REPLACE", folder.path / "planted.ptx"},
                         {"SDFUSE_EMULATOR_SM", "90"},
                         {"SDFUSE_EMULATOR_MULTIPROCESSORS", "132"}},
                        compare, report);
  }
};

TEST_F(PlantedFault, None) { expectCaught("ret;", "ret;", "no error"); }

TEST_F(PlantedFault, MissingBarrier) {
  expectCaught("bar.sync[^;]*;", "", "(race|uninitialized): .* shared memory");
  // Without the barrier between a read and the next write, the results here would still be right.
  expectCaught("bar.sync[^;]*;(([^;]*;){0,2}[^;]*st.shared)", "$1",
               "race: .* read .* shared memory");
}

TEST_F(PlantedFault, WrongIndex) {
  expectCaught("(shfl.sync.bfly.b32[^,]*,[^,]*), [0-9]+,", "$1, 0,", "the results differ");
  expectCaught("(ld.global[^;]*\\[%rd[0-9]+)[^]]*", "$1+4", "the results differ|out of bounds");
  expectCaught("%ctaid.x", "%ctaid.y", "the results differ");
}

TEST_F(PlantedFault, OutOfBounds) {
  expectCaught("(st.global[^;]*\\[%rd[0-9]+)[^]]*", "$1+-16", "out of bounds");
  expectCaught("(st.shared[^;]*\\[[^]+]*)[^]]*", "$1+262144", "out of bounds: .* shared memory");
}

TEST_F(PlantedFault, Misaligned) {
  expectCaught("(ld.global[^;]*\\[%rd[0-9]+)[^]]*", "$1+2", "misaligned");
}

TEST_F(PlantedFault, WhatADriverRefuses) {
  expectCaught("\\.version [0-9.]+", ".version 8.1",
               "cannot load the kernels .*unsupported toolchain");
  expectCaught("\\.(maxntid|reqntid) [0-9]+", ".$1 1", "cannot have that many threads");
  expectCaught("ret;", "griddepcontrol.wait;", "the emulator cannot run griddepcontrol");
}

} // namespace
} // namespace sdfuse::test
