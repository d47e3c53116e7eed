// Training configurations and updater state in SameDiff files.

#include "Files.h"

namespace sdfuse::test {
namespace {

/// The loss is the sum of `w`, so each gradient is 1.
File configured(const std::string &configuration) {
  File file;
  file.store("w", row({1}), Kind::Variable);
  file.compute("loss", "reduce_sum", {"w"}, flat::OpType::ReduceSame);
  file.losses = {"loss"};
  file.training = configuration;
  return file;
}

double afterOneStep(const File &file) {
  Graph g = file.load();
  g.trainer().step({});
  return g.value("w").item();
}

void addState(File &file, const std::vector<std::string> &keys) {
  auto &state = *file.updater_states.emplace_back(std::make_unique<flat::UpdaterStateT>());
  state.variable = "w";
  state.keys = keys;
  for (size_t count = 0; count < keys.size(); ++count)
    state.values.push_back(tensor<float>(Type::Float32, {1, 1}, {1, 1}, {2}));
}

TEST(SameDiffTraining, FollowsNd4jsSchedules) {
  auto rate = [](const std::string &schedule) {
    File file = configured(R"({"iterationCount": 3, "epochCount": 1, "updater": {"@class": "a.Sgd",
        "learningRate": "NaN", "learningRateSchedule": {"@class": "a.)" +
                           schedule + "}}}");
    EXPECT_EQ(afterOneStep(File(file.load())), afterOneStep(file)) << schedule;
    return static_cast<float>(1 - afterOneStep(file));
  };
  EXPECT_FLOAT_EQ(rate(R"(ExponentialSchedule", "initialValue": 4, "gamma": 0.5)"), 0.5);
  EXPECT_FLOAT_EQ(
      rate(R"(ExponentialSchedule", "initialValue": 4, "gamma": 0.5, "scheduleType": "EPOCH")"), 2);
  EXPECT_FLOAT_EQ(rate(R"(StepSchedule", "initialValue": 4, "decayRate": 0.5, "step": 1.5)"), 1);
  EXPECT_FLOAT_EQ(rate(R"(InverseSchedule", "initialValue": 8, "gamma": 1, "power": 2)"), 0.5);
  EXPECT_FLOAT_EQ(rate(R"(PolySchedule", "initialValue": 1, "power": 2, "maxIter": 6)"), 2.25);
  EXPECT_FLOAT_EQ(rate(R"(SigmoidSchedule", "initialValue": 1, "gamma": 2, "stepSize": 3)"), 0.5);
  EXPECT_FLOAT_EQ(rate(R"(MapSchedule", "values": {"10": 3, "2": 2, "0": 1})"), 2);
  EXPECT_FLOAT_EQ(rate(R"(CycleSchedule", "initialLearningRate": 1, "maxLearningRate": 3,
      "cycleLength": 6, "annealingLength": 2, "annealingDecay": 0.5)"),
                  2);
}

TEST(SameDiffTraining, HasRegularizationAndADirection) {
  std::string start = R"({"updater": {"@class": "Sgd", "learningRate": 0.5}, )";
  auto penalty = [&](const std::string &name, const std::string &keys) {
    return afterOneStep(configured(start + R"("regularization": [{"@class": ")" + name + "\", " +
                                   keys + R"(: {"@class": "FixedSchedule", "value": 0.25}}]})"));
  };
  EXPECT_EQ(penalty("L1Regularization", R"("l1")"), 0.375);
  EXPECT_EQ(penalty("L2Regularization", R"("l2")"), 0.375);
  EXPECT_EQ(penalty("WeightDecay", R"("applyLR": true, "coeff")"), 0.375);
  EXPECT_EQ(penalty("WeightDecay", R"("applyLR": false, "coeff")"), 0.25);
  EXPECT_EQ(afterOneStep(configured(start + R"("minimize": false})")), 1.5);
}

TEST(SameDiffTraining, RmsPropStartsAtEpsilonOrAtTheSavedState) {
  File file = configured(R"({"updater": {"@class": "RmsProp", "learningRate": 1, "epsilon": 3,
      "rmsDecay": 0.5}})");
  EXPECT_NEAR(afterOneStep(file), 1 - 1 / (std::sqrt(2) + 3), 1e-6);
  addState(file, {"G"});
  EXPECT_NEAR(afterOneStep(file), 1 - 1 / (std::sqrt(1.5) + 3), 1e-6);
  file.updater_states[0]->keys = {"other"};
  EXPECT_THAT(ERROR_OF(file.load()), HasSubstr("the updater's state of 'w': 'G' is missing"));
}

TEST(SameDiffTraining, MomentumHasNd4jsSignWhileMaximizing) {
  File file = configured(R"({"minimize": false,
      "updater": {"@class": "Nesterovs", "learningRate": 0.5, "momentum": 0.5}})");
  addState(file, {"V"});
  // The velocity goes from 2 to 0.5, and ND4J adds the update 0.5 - 0.5 * 0.5.
  EXPECT_EQ(afterOneStep(file), 1.25);
  EXPECT_EQ(afterOneStep(File(file.load())), 1.25);
}

TEST(SameDiffTraining, AnUpdaterThatWeLackIsNamedAndSavedAgain) {
  File file =
      configured(R"({"updater": {"@class": "a.AdaBelief"}, "trainEvaluations": {"e": []}})");
  addState(file, {"M", "S"});
  EXPECT_THAT(ERROR_OF(file.load().trainer()), HasSubstr("the updater 'AdaBelief'"));
  File again(file.load());
  EXPECT_THAT(again.training, testing::AllOf(HasSubstr("a.AdaBelief"), HasSubstr(R"({"e":[]})")));
  EXPECT_THAT(again.updater_states.at(0)->keys, ElementsAre("M", "S"));
}

Graph regression() {
  Graph g;
  Value x = g.placeholder("x", DType::Float32, {-1, 3});
  Value h = g.mmul(g.nn().dropoutInverted(x, 0.8), g.var("w", counting({3, 2})));
  g.setLosses({g.mean(g.math().square(h + g.var("b", counting({2}))))});
  return g;
}

void expectExactResumption(const Updater &updater, const TrainingOptions &options = {}) {
  Graph g = regression();
  Array batch = counting({4, 3});
  Trainer trainer = g.trainer({}, updater, options);
  for (int step = 0; step < 3; ++step)
    trainer.step({batch});
  Graph loaded = File(g).load();
  Trainer resumed = loaded.trainer();
  for (int step = 0; step < 3; ++step)
    EXPECT_EQ(resumed.step({batch}).item(), trainer.step({batch}).item()) << updater.op;
  EXPECT_EQ(resumed.iteration(), 6);
  for (const char *name : {"w", "b"})
    EXPECT_THAT(loaded.value(name), holds(g.value(name).toDoubles())) << updater.op;
}

TEST(SameDiffTraining, ResumesExactlyWithEveryUpdater) {
  for (const Updater &updater :
       {Updater::sgd(), Updater::nesterovs(1e-3, 0.5), Updater::adaGrad(), Updater::rmsProp(),
        Updater::adaDelta(0.8), Updater::adam(0.1, 0.7), Updater::amsGrad(), Updater::nadam(),
        Updater::adaMax()})
    expectExactResumption(updater, {.l1 = 0.1, .l2 = 0.2, .weightDecay = 0.3});
}

TEST(SameDiffTraining, ResumesExactlyWithWhatNd4jLacks) {
  Updater updater = Updater::adam(Schedule::cosine(0.1, 3).withWarmup(2));
  expectExactResumption(updater, {.variables = {"w"}, .clipValue = 9, .clipGlobalNorm = 10});

  Graph g = regression();
  g.trainer({}, Updater::adam(Schedule::polynomial(1, 1, 2)), {.variables = {"w"}});
  File file(g);
  EXPECT_THAT(file.training, HasSubstr(R"("values":{"0":1,"1":0.5,"2":0})"));
  EXPECT_EQ(file.updater_states.size(), 2U) << "ND4J wants a state for every variable";
}

} // namespace
} // namespace sdfuse::test
