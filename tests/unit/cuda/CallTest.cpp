// Functions and single ops on a GPU.

#include "Support.h"

#include <thread>

namespace sdfuse::test {
namespace {

class GpuCall : public testing::Test {
protected:
  /// Several kernels, with values in the arena between them.
  Value centered() const { return x - g.mean(x); }

  static std::vector<DeviceArray> callOnDevice(const Function &function, const ArrayViews &inputs) {
    DeviceResults results;
    function.call(inputs, results);
    return results.arrays;
  }

  Graph g;
  Value x = g.placeholder("x", DType::Float32, {dynamic});
};

TEST_F(GpuCall, CopiesHostArraysBothWays) {
  Function f = g.compile({g.sum(x * x)}, {x}, onGpu);
  EXPECT_THAT(f(counting({4})), ElementsAre(holds({14}), holds({0, 2, 4, 6})));
  EXPECT_THAT(f(counting({0})), ElementsAre(holds({0}), holds({})));

  Array input = counting({6}), loss = floats({}, {0}), gradient = counting({6});
  Shape shape{3}, everyOther{8};
  f.call({ArrayView{input.data(), DType::Float32, shape, everyOther}},
         {loss.mutableView(), {gradient.data(), DType::Float32, shape, everyOther}});
  EXPECT_THAT(loss, holds({20}));
  EXPECT_THAT(gradient, holds({0, 1, 4, 3, 8, 5}));
}

TEST_F(GpuCall, NeitherCopiesNorWaitsForDeviceArrays) {
  Function f = g.compile({centered()}, {}, onGpu);
  DeviceArray array = DeviceArray::copyOf(counting({5}));
  for (int warmUp = 0; warmUp < 4; ++warmUp)
    array = callOnDevice(f, {array})[0];
  expectCalls({"cuMemcpyHtoD_v2", "cuMemcpyDtoH_v2", "cuMemcpyDtoDAsync_v2", "cuMemAlloc_v2",
               "cuStreamSynchronize", "cuCtxSynchronize"},
              0, [&] { array = callOnDevice(f, {array})[0]; });
  EXPECT_THAT(Array(array), holds({-2, -1, 0, 1, 2}));
}

TEST_F(GpuCall, ReplaysOneGraphForARepeatedCall) {
  Function f = g.compile({centered()}, {}, onGpu);
  DeviceArray input = DeviceArray::copyOf(counting({3}));
  auto calls = [&] {
    for (int call = 0; call < 5; ++call)
      EXPECT_THAT(f(input)[0], holds({-1, 0, 1}));
  };
  calls();
  expectCalls({"cuGraphLaunch"}, 5, calls);
  expectCalls({"cuLaunchKernel", "cuGraphCreate", "cuGraphExecKernelNodeSetParams_v2"}, 0, calls);
}

TEST_F(GpuCall, UpdatesGraphsForOtherAddressesAndExtents) {
  Function f = g.compile({centered()}, {}, onGpu), onCpu = g.compile({centered()});
  std::vector<Array> inputs;
  std::vector<DeviceArray> results;
  // All are queued before any is read.
  for (int64_t size : {3, 3, 5, 700, 1, 9, 0, 5000, 2, 0, 3, 64, 65, 66})
    results.push_back(callOnDevice(f, {inputs.emplace_back(random({size}, inputs.size()))})[0]);
  for (size_t call = 0; call < inputs.size(); ++call)
    EXPECT_THAT(Array(results[call]), holds(onCpu(inputs[call])[0].toDoubles(), 1e-6)) << call;
}

TEST_F(GpuCall, WritesInPlaceOrThroughATemporary) {
  DeviceArray array = DeviceArray::copyOf(counting({4}));
  Function doubled = g.compile({x * 2}, {}, onGpu);
  expectCalls({"cuMemcpyDtoDAsync_v2"}, 0, [&] { doubled.call({array}, {array.mutableView()}); });
  g.compile({g.gather(x, g.constant("back", Array::from<int32_t>({4}, {3, 2, 1, 0})))}, {}, onGpu)
      .call({array}, {array.mutableView()});
  EXPECT_THAT(Array(array), holds({6, 4, 2, 0}));
}

TEST_F(GpuCall, TakesArraysAtAnyAlignment) {
  DeviceArray whole = DeviceArray::copyOf(counting({12}));
  Shape four{4};
  auto part = [&](int start) {
    return MutableView{
        static_cast<float *>(whole.mutableView().data) + start, DType::Float32, four, {}, 0};
  };
  g.compile({-x}, {}, onGpu).call({DeviceArray::borrow(part(1), nullptr)}, {part(7)});
  EXPECT_THAT(Array(whole), holds({0, 1, 2, 3, 4, 5, 6, -1, -2, -3, -4, 11}));
}

TEST_F(GpuCall, SpecializesABroadcastExtent) {
  Function f = g.compile({x + g.placeholder("y", DType::Float32, {dynamic})}, {}, onGpu);
  EXPECT_THAT(f(counting({3}), floats({1}, {10}))[0], holds({10, 11, 12}));
}

TEST_F(GpuCall, ReportsAFailedCheckAndGoesOn) {
  Value indices = g.placeholder("indices", DType::Int32, {1});
  Function f = g.compile({g.gather(x, indices)}, {}, onGpu);
  Array outside = Array::from<int32_t>({1}, {3});
  std::string onCpu = ERROR_OF(g.compile({g.gather(x, indices)})(counting({3}), outside));
  ASSERT_THAT(onCpu, HasSubstr("gather"));
  for (int call = 0; call < 3; ++call) {
    EXPECT_EQ(ERROR_OF(f(counting({3}), outside)), onCpu);
    EXPECT_THAT(f(counting({4}), outside)[0], holds({3}));
  }
}

TEST_F(GpuCall, RunsFromManyThreads) {
  Function f = g.compile({centered() + g.var("shift", floats({}, {1}))}, {}, onGpu);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (float scale : {1, 2, 3, 4})
    threads.emplace_back([&, scale] {
      for (int call = 0; call < 20; ++call)
        EXPECT_THAT(f(floats({2}, {0, 2 * scale}))[0], holds({1 - scale, 1 + scale}));
    });
}

TEST_F(GpuCall, AResultOutlivesItsFunction) {
  DeviceArray result = callOnDevice(g.compile({x + 1}, {}, onGpu), {counting({2})})[0];
  EXPECT_THAT(Array(result), holds({1, 2}));
}

TEST_F(GpuCall, ExplainsAndTimesItsKernels) {
  Explanation explanation = g.compile({centered()}, {}, onGpu).explain({counting({1000})});
  ASSERT_GT(explanation.kernels.size(), 1U);
  EXPECT_GT(explanation.kernels.back().seconds, 0);
  EXPECT_EQ(explanation.kernels.back().bytesWritten, 4000);
  EXPECT_GT(explanation.arenaBytes, 0);
}

TEST_F(GpuCall, RefusesArraysThatAreElsewhereOrStrided) {
  DeviceArray array = DeviceArray::copyOf(counting({4}));
  Function onCpu = g.compile({-x});
  EXPECT_EQ(ERROR_OF(onCpu(array)), "the input 'x' is on cuda:0, but the function runs on the CPU");
  EXPECT_THAT(ERROR_OF(onCpu.call({counting({4})}, {array.mutableView()})),
              HasSubstr("is on cuda:0, but the function runs on the CPU"));
  EXPECT_EQ(ERROR_OF(callOnDevice(onCpu, {counting({4})})),
            "results can stay on a GPU only with the target 'cuda'");
  Shape two{2}, everyOther{8};
  EXPECT_EQ(ERROR_OF(g.compile({-x}, {}, onGpu)(
                ArrayView{array.view().data, DType::Float32, two, everyOther, 0})),
            "an array on a GPU must be contiguous, but one of shape [2] has strides of [8] bytes");
}

TEST_F(GpuCall, RunsAnOpWhereItIsToldOrWhereItsInputsAre) {
  Array host = counting({3});
  DeviceArray array = DeviceArray::copyOf(host);
  auto expectLaunches = [](uint64_t times, ArrayView input, std::string_view target) {
    expectCalls({"cuLaunchKernel"}, times,
                [&] { EXPECT_THAT(execOp("neg", {input}, {}, target)[0], holds({0, -1, -2})); });
  };
  expectLaunches(0, host, "");
  expectLaunches(1, host, "cuda");
  expectLaunches(1, array, "");
  expectLaunches(0, host, "cpu");
  EXPECT_THAT(ERROR_OF(execOp("neg", {array}, {}, "cpu")), HasSubstr("is on cuda:0"));
  // The axes decide the code, so they are read on the host.
  DeviceArray axes = DeviceArray::copyOf(Array::from<int64_t>({1}, {0}));
  EXPECT_THAT(execOp("reduce_sum", {array, axes})[0], holds({3}));
}

TEST(GpuProduct, RoundsToTf32OnlyWhenAllowed) {
  Graph g;
  constexpr int64_t side = 64;
  constexpr double fine = 1 + 0x1p-15;
  Value a = g.placeholder("a", DType::Float32, {side, side});
  Value product = g.mmul(a, g.constant("b", Array::fromDoubles(DType::Float32, {side, side},
                                                               std::vector(side * side, 1.0))));
  Array input = Array::fromDoubles(DType::Float32, {side, side}, std::vector(side * side, fine));
  EXPECT_EQ(g.compile({product}, {}, onGpu)(input)[0].toDoubles()[0], side * fine);
  int major = 0;
  succeed(Driver().cuDeviceGetAttribute(&major, DeviceAttribute::Major, 0));
  EXPECT_EQ(g.compile({product}, {}, {.target = "cuda", .tf32 = true})(input)[0].toDoubles()[0],
            major >= 8 ? side : side * fine);
}

} // namespace
} // namespace sdfuse::test
