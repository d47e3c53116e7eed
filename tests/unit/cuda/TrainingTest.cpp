// Variables that live on a GPU.

#include "Support.h"

namespace sdfuse::test {
namespace {

/// A classifier with one hidden layer, and a batch for it.
struct Model {
  Trainer trainer(const CompileOptions &options) const {
    return g.trainer(loss, Updater::adam(Schedule::exponential(0.02, 0.99)),
                     {.clipGlobalNorm = 1, .weightDecay = 0.01, .compile = options});
  }

  Graph g;
  Value x = g.placeholder("x", DType::Float32, {dynamic, 6});
  Value labels = g.placeholder("labels", DType::Int32, {dynamic});
  Value hidden = g.op(
      "tanh", {g.nn().linear(x, g.var("w0", random({6, 20}, 1)), g.var("b0", random({20}, 2)))})[0];
  Value loss = g.mean(
      g.loss().sparseSoftmaxCrossEntropy(g.mmul(hidden, g.var("w1", random({20, 3}, 3))), labels));
  std::vector<Array> batch{random({9, 6}, 4),
                           Array::from<int32_t>({9}, {0, 1, 2, 2, 1, 0, 0, 1, 2})};
};

void expectSameVariables(const Model &got, const Model &wanted) {
  for (const char *name : {"w0", "b0", "w1"})
    EXPECT_THAT(got.g.value(name), holds(wanted.g.value(name).toDoubles(), 1e-4)) << name;
}

TEST(GpuTraining, FollowsTheCpu) {
  Model cpu, gpu;
  FitOptions options{.epochs = 15, .batchSize = 4, .showProgress = false};
  History wanted = cpu.trainer({}).fit(cpu.batch, options);
  History got = gpu.trainer(onGpu).fit({DeviceArray::copyOf(gpu.batch[0]), gpu.batch[1]}, options);
  EXPECT_LT(got.epochLosses.back(), got.epochLosses.front() / 10);
  EXPECT_THAT(got.stepLosses, testing::Pointwise(testing::DoubleNear(1e-4), wanted.stepLosses));
  expectSameVariables(gpu, cpu);
}

TEST(GpuTraining, KeepsVariablesAndStatesOnTheDevice) {
  Graph g;
  Value w = g.var("w", counting({100}));
  Trainer trainer = g.trainer(g.sum(w * w), Updater::adam(1), {.compile = onGpu});
  auto step = [&] {
    DeviceResults loss;
    trainer.step({}, loss);
  };
  step();
  expectCalls({"cuMemcpyHtoD_v2", "cuMemcpyDtoH_v2", "cuMemcpyDtoDAsync_v2"}, 0, step);
  expectCalls({"cuMemcpyDtoH_v2"}, 1, [&] {
    EXPECT_NEAR(g.value(w).toDoubles()[99], 97, 1e-3);
    EXPECT_EQ(g.value(w).toDoubles()[0], 0);
  });
}

TEST(GpuTraining, SharesVariablesWithTheHost) {
  Model cpu, mixed;
  Function predict = mixed.g.compile({mixed.loss}),
           predictOnGpu = mixed.g.compile({mixed.loss}, {}, onGpu);
  Function wanted = cpu.g.compile({cpu.loss});
  std::array reference{cpu.trainer({}), cpu.trainer({})},
      trainers{mixed.trainer(onGpu), mixed.trainer({})};
  auto expectSameLoss = [&] {
    double loss = wanted.call(cpu.batch)[0].item();
    EXPECT_NEAR(predict.call(cpu.batch)[0].item(), loss, 1e-5);
    EXPECT_NEAR(predictOnGpu.call(cpu.batch)[0].item(), loss, 1e-5);
  };
  for (int turn : {0, 0, 1, 0, 1, 1, 0}) {
    reference[turn].step(cpu.batch);
    trainers[turn].step(cpu.batch);
    expectSameLoss();
  }
  reference[0].step(cpu.batch);
  trainers[0].step(cpu.batch);
  cpu.g.assign("w1", random({20, 3}, 5));
  mixed.g.assign("w1", DeviceArray::copyOf(random({20, 3}, 5)));
  expectSameLoss();
  expectSameVariables(mixed, cpu);
}

TEST(GpuTraining, AFailedStepAndAnExplanationChangeNothing) {
  Model cpu, gpu;
  Trainer reference = cpu.trainer({}), trainer = gpu.trainer(onGpu);
  Array wrong = Array::from<int32_t>({9}, {0, 1, 2, 2, 3, 0, 0, 1, 2});
  for (int step = 0; step < 3; ++step) {
    reference.step(cpu.batch);
    trainer.step(gpu.batch);
    EXPECT_THAT(ERROR_OF(trainer.step({gpu.batch[0], wrong})), HasSubstr("label"));
  }
  trainer.explain(gpu.batch);
  EXPECT_EQ(trainer.iteration(), 3);
  expectSameVariables(gpu, cpu);
}

} // namespace
} // namespace sdfuse::test
