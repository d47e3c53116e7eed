#include "jit/formats/samediff/Training.h"

namespace sdfuse::samediff {

llvm::ArrayRef<UpdaterClass> updaterClasses() {
  static const std::vector<llvm::StringRef> betas = {"beta1", "beta2", "epsilon"};
  static const std::vector<UpdaterClass::State> moments = {{"M", "m"}, {"V", "v"}};
  static const std::vector<UpdaterClass> classes = {
      {"Sgd", Updater::sgd()},
      {.name = "NoOp", .defaults = Updater::sgd(1), .hasRate = false},
      {"Nesterovs", Updater::nesterovs(), {"momentum"}, {{"V", "v"}}},
      {.name = "AdaGrad",
       .defaults = Updater::adaGrad(),
       .hyperparameters = {"epsilon"},
       .states = {{"grad", "h"}},
       .startsAtEpsilon = true},
      {.name = "RmsProp",
       .defaults = Updater::rmsProp(),
       .hyperparameters = {"rmsDecay", "epsilon"},
       .states = {{"G", "h"}},
       .startsAtEpsilon = true},
      {.name = "AdaDelta",
       .defaults = Updater::adaDelta(),
       .hyperparameters = {"rho", "epsilon"},
       .states = {{"msg", "h"}, {"msdx", "k"}},
       .hasRate = false},
      {"Adam", Updater::adam(), betas, moments},
      {"Nadam", Updater::nadam(), betas, moments},
      {"AdaMax", Updater::adaMax(), betas, moments},
      {"AMSGrad", Updater::amsGrad(), betas, {{"M", "m"}, {"V", "v"}, {"V_HAT", "h"}}},
  };
  return classes;
}

llvm::ArrayRef<ScheduleClass> scheduleClasses() {
  static const std::vector<ScheduleClass> classes = {
      {"FixedSchedule", "constant", {"value"}},
      {"ExponentialSchedule", "exponential", {"initialValue", "gamma"}},
      {"StepSchedule", "step", {"initialValue", "decayRate", "step"}},
      {"InverseSchedule", "inverse", {"initialValue", "gamma", "power"}},
      {"PolySchedule", "nd4j_polynomial", {"initialValue", "power", "maxIter"}},
      {"SigmoidSchedule", "sigmoid", {"initialValue", "gamma", "stepSize"}},
      {"CycleSchedule",
       "cycle",
       {"initialLearningRate", "maxLearningRate", "cycleLength", "annealingLength",
        "annealingDecay"}},
      {"MapSchedule", "map"},
  };
  return classes;
}

} // namespace sdfuse::samediff
