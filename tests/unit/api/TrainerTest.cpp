#include "Support.h"

#include <cmath>

namespace sdfuse::test {
namespace {

constexpr double rounding = 1e-6;

/// The gradient of the loss is `(w - x)`, summed over the rows of `x`.
class TrainerTest : public testing::Test {
protected:
  Array afterOneStep(const TrainingOptions &options) {
    g.trainer(loss, Updater::sgd(0.1), options).step({zero});
    return g.value(w);
  }

  Graph g;
  Value x = g.placeholder("x", DType::Float32, {-1, 2});
  Value w = g.var("w", floats({2}, {3, -4}));
  Value loss = g.sum(g.math().square(w - x)) / 2;
  Array zero = Array::zeros(DType::Float32, {1, 2});
};

TEST_F(TrainerTest, AStepReturnsTheLossBeforeItsUpdate) {
  Trainer trainer = g.trainer(loss, Updater::sgd(0.5));
  EXPECT_EQ(trainer.step({zero}).item(), 12.5);
  EXPECT_THAT(g.value(w), holds({1.5, -2}));
  EXPECT_EQ(trainer.iteration(), 1);
}

TEST_F(TrainerTest, EachUpdaterFollowsItsOp) {
  for (const auto &[updater, numStates] : {std::pair(Updater::sgd(0.1), 0),
                                           {Updater::nesterovs(), 1},
                                           {Updater::adaGrad(), 1},
                                           {Updater::rmsProp(), 1},
                                           {Updater::adaDelta(), 2},
                                           {Updater::adam(0.1), 2},
                                           {Updater::amsGrad(0.1), 3},
                                           {Updater::nadam(0.1), 2},
                                           {Updater::adaMax(0.1), 2}}) {
    Trainer trainer = g.trainer(loss, updater);
    Arguments arguments{.targs = updater.hyperparameters};
    if (updater.op != "ada_delta_updater")
      arguments.targs.insert(arguments.targs.begin(), updater.learningRate(0));
    std::vector<Array> operands(1 + numStates, Array::zeros(DType::Float32, {2}));
    for (int64_t iteration = 0; iteration < 3; ++iteration) {
      if (arguments.targs.size() == 4)
        arguments.iargs = {iteration};
      Array before = operands[0] = g.value(w);
      operands = execOp(updater.op, operands, arguments);
      trainer.step({zero});
      EXPECT_THAT(g.value(w),
                  holds(execOp("subtract", {before, operands[0]})[0].toDoubles(), rounding))
          << updater.op << " at iteration " << iteration;
    }
  }
}

TEST_F(TrainerTest, ClipsEachElement) {
  EXPECT_THAT(afterOneStep({.clipValue = 3.5}), holds({2.7, -3.65}, rounding));
}

TEST_F(TrainerTest, ClipsEachTensorsNorm) {
  Value v = g.var("v", floats({}, {1}));
  loss = loss + v * 0.5;
  EXPECT_THAT(afterOneStep({.clipNorm = 1}), holds({2.94, -3.92}, rounding));
  EXPECT_THAT(g.value(v), holds({0.95}, rounding));
}

TEST_F(TrainerTest, ClipsTheJointNorm) {
  Value v = g.var("v", floats({}, {1}));
  loss = loss + v * 12;
  EXPECT_THAT(afterOneStep({.clipGlobalNorm = 1.3}), holds({2.97, -3.96}, rounding));
  EXPECT_THAT(g.value(v), holds({0.88}, rounding));
}

TEST_F(TrainerTest, AddsPenaltiesToTheGradient) {
  EXPECT_THAT(afterOneStep({.l1 = 1, .l2 = 2}), holds({2, -2.7}, rounding));
}

TEST_F(TrainerTest, DecaysWeightsApartFromTheUpdater) {
  g.trainer(loss, Updater::adaGrad(0.1, 0), {.weightDecay = 0.5}).step({zero});
  EXPECT_THAT(g.value(w), holds({2.75, -3.7}, rounding));
}

TEST_F(TrainerTest, TrainsOnlyTheChosenVariables) {
  Value v = g.var("v", floats({}, {1}));
  loss = loss * v;
  EXPECT_THAT(afterOneStep({.variables = {"v"}}), holds({3, -4}));
  EXPECT_THAT(g.value(v), holds({-0.25}, rounding));
}

TEST_F(TrainerTest, UpdatesFromTheValuesBeforeTheStep) {
  Value a = g.var("a", floats({2, 2}, {1, 2, 3, 4})), b = g.var("b", floats({2, 2}, {5, 6, 7, 8}));
  g.trainer(a * g.transpose(b), Updater::sgd(1)).step({});
  EXPECT_THAT(g.value(a), holds({-4, -5, -3, -4}));
  EXPECT_THAT(g.value(b), holds({4, 3, 5, 4}));
}

TEST_F(TrainerTest, KeepsTheStatesOfNarrowVariablesWide) {
  Value half = g.var("half", Array::fromDoubles(DType::Float16, {1}, {1}));
  g.trainer(half * 1e-4, Updater::adaGrad(0.25, 0)).step({});
  EXPECT_THAT(g.value(half), holds({0.75}));
}

TEST_F(TrainerTest, FollowsItsSchedule) {
  Trainer trainer = g.trainer(g.sum(w), Updater::sgd(Schedule::step(1, 0.5, 2)));
  for (int step = 0; step < 3; ++step)
    trainer.step({});
  EXPECT_THAT(g.value(w), holds({0.5, -6.5}));
}

TEST(Schedule, FollowsItsFormula) {
  EXPECT_DOUBLE_EQ(Schedule::exponential(2, 0.5)(3), 0.25);
  EXPECT_DOUBLE_EQ(Schedule::inverse(8, 0.5, 2)(2), 2);
  EXPECT_DOUBLE_EQ(Schedule::polynomial(8, 2, 4)(2), 2);
  EXPECT_DOUBLE_EQ(Schedule::cosine(3, 10, 1)(5), 2);
  EXPECT_DOUBLE_EQ(Schedule::cosine(3, 10, 1)(99), 1);
  Schedule warmed = Schedule::exponential(2, 0.5).withWarmup(4);
  EXPECT_THAT((std::array{warmed(0), warmed(3), warmed(4), warmed(5)}), ElementsAre(0.5, 2, 2, 1));
}

TEST_F(TrainerTest, DrawsANewDropoutMaskEachStep) {
  Value many = g.var("many", Array::zeros(DType::Float32, {200}));
  Trainer trainer = g.trainer(g.nn().dropout(many, 0.5), Updater::sgd(1));
  trainer.step({});
  trainer.step({});
  EXPECT_THAT(g.value(many).toDoubles(), testing::IsSupersetOf({0.0, -1.0, -2.0}));

  std::vector<Array> masks =
      g.compile({g.nn().dropout(many + 9, 0.5), g.nn().dropout(many + 9, 0.5)})();
  EXPECT_NE(masks[0].toDoubles(), masks[1].toDoubles());
}

TEST_F(TrainerTest, AFailedStepChangesNothing) {
  Value labels = g.placeholder("labels", DType::Int32, {-1});
  Trainer trainer = g.trainer(loss + g.sum(g.gather(counting({5}), labels)), Updater::sgd(1));
  EXPECT_THAT(ERROR_OF(trainer.step({zero, Array::from<int32_t>({1}, {5})})),
              HasSubstr("gather: "));
  EXPECT_THAT(g.value(w), holds({3, -4}));
  EXPECT_EQ(trainer.iteration(), 0);
}

TEST_F(TrainerTest, ExplainingTrainsNothing) {
  EXPECT_FALSE(g.trainer(loss, Updater::adam()).explain({zero}).kernels.empty());
  EXPECT_THAT(g.value(w), holds({3, -4}));
}

TEST_F(TrainerTest, RefusesWhatItCannotTrain) {
  EXPECT_EQ(ERROR_OF(g.trainer(x, Updater::sgd())),
            "trainer: the loss 'x' depends on no float variable");
  EXPECT_EQ(ERROR_OF(afterOneStep({.variables = {x}})), "trainer: 'x' is no variable");
  EXPECT_THAT(ERROR_OF(afterOneStep({.l2 = -1})), HasSubstr("l2 must be finite and not negative"));
  EXPECT_EQ(ERROR_OF(g.trainer(loss, {"add", 1})), "trainer: the op 'add' is no updater");
}

TEST_F(TrainerTest, RefusesSettingsThatMakeNoSense) {
  std::string rate = "the learning rate of iteration 0 must be finite and not negative, but is ";
  for (const auto &[updater, message] : std::vector<std::pair<Updater, std::string>>{
           {Updater::sgd(-0.1), rate + "-0.1"},
           {Updater::adam(NAN), rate + "nan"},
           {Updater::sgd(Schedule::cosine(INFINITY, 10).withWarmup(2)), rate},
           {Updater::nesterovs(0.1, -0.5),
            "momentum must be at least 0 and at most 1, but is -0.5"},
           {Updater::rmsProp(0.1, 1.5), "decay must be at least 0 and at most 1, but is 1.5"},
           {Updater::adaDelta(NAN), "rho must be at least 0 and at most 1, but is nan"},
           {Updater::nadam(0.1, 1), "beta1 must be at least 0 and below 1, but is 1"},
           {Updater::amsGrad(0.1, 0.9, 1), "beta2 must be at least 0 and below 1, but is 1"},
           {Updater::adaGrad(0.1, -1e-6), "epsilon must be finite and not negative, but is -1e-06"},
           {{"adam_updater", 1, {0.9}}, "adam_updater needs the hyperparameter beta2"},
           {{"sgd_updater", 1, {0.9}}, "sgd_updater got 1 hyperparameters too many"}})
    EXPECT_THAT(ERROR_OF(g.trainer(loss, updater)), testing::StartsWith("trainer: " + message));
  EXPECT_FALSE(g.training());
}

TEST_F(TrainerTest, AStepWithARateThatMakesNoSenseChangesNothing) {
  Trainer trainer = g.trainer(loss, Updater::sgd(Schedule::exponential(0.5, -1)));
  trainer.step({zero});
  EXPECT_EQ(ERROR_OF(trainer.step({zero})), "trainer: the learning rate of iteration 1 must be "
                                            "finite and not negative, but is -0.5");
  EXPECT_THAT(g.value(w), holds({1.5, -2}));
  EXPECT_EQ(trainer.iteration(), 1);
}

TEST_F(TrainerTest, FitVisitsEachRowOnceAnEpoch) {
  Trainer trainer = g.trainer(g.sum(x) + g.sum(w) * 0, Updater::sgd());
  FitOptions options{.epochs = 2, .batchSize = 4, .shuffle = false, .showProgress = false};
  EXPECT_THAT(trainer.fit({counting({10, 2})}, options).stepLosses,
              ElementsAre(28, 92, 70, 28, 92, 70));

  options.shuffle = true;
  History history = trainer.fit({counting({10, 2})}, options);
  EXPECT_THAT(history.epochLosses, ElementsAre(190.0 / 3, 190.0 / 3));
  EXPECT_NE(history.stepLosses[0], history.stepLosses[3]);
  EXPECT_EQ(trainer.fit({counting({10, 2})}, options).stepLosses, history.stepLosses);
}

TEST_F(TrainerTest, FitTakesBatchesAndStopsWhenTold) {
  Trainer trainer = g.trainer(loss, Updater::sgd(0.5));
  History history =
      trainer.fit([&] { return std::vector{zero}; },
                  {.showProgress = false, .afterStep = [](Progress now) { return now.steps < 2; }});
  EXPECT_THAT(history.stepLosses, ElementsAre(12.5, 3.125));
  EXPECT_THAT(ERROR_OF(trainer.fit({zero, counting({3})})), HasSubstr("same number of rows"));
  EXPECT_EQ(ERROR_OF(trainer.fit({counting({0, 2})})), "fit: epoch 1 has no batches");
}

} // namespace
} // namespace sdfuse::test
