// A file's training configuration, which is JSON, and its updater state.

#pragma once

#include "jit/formats/samediff/Origin.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace sdfuse::samediff {

/// Sets the graph's training run and its data mapping, if the file has a configuration.
void readTraining(const flat::Graph &file, GraphState &graph, Origin &origin);

std::string writeConfiguration(const GraphState &graph, const TrainingRun &run,
                               const Origin &origin);
std::vector<flatbuffers::Offset<flat::UpdaterState>>
writeUpdaterStates(flatbuffers::FlatBufferBuilder &builder, const GraphState &graph,
                   const TrainingRun &run, const Origin &origin);

/// One of ND4J's updaters. Java's names are the keys of the JSON.
struct UpdaterClass {
  struct State {
    llvm::StringRef key;
    /// Of the op.
    llvm::StringRef operand;
  };

  llvm::StringRef name;
  /// Has the op, and the defaults that ND4J has.
  Updater defaults;
  std::vector<llvm::StringRef> hyperparameters;
  std::vector<State> states;
  bool hasRate = true;
  /// Set where ND4J does not start the state at 0.
  double (*initialState)(const Updater &updater) = nullptr;
};

llvm::ArrayRef<UpdaterClass> updaterClasses();

/// One of ND4J's schedules. "map" has its numbers in one object, and so has no `keys`.
struct ScheduleClass {
  llvm::StringRef name;
  /// Of `Schedule::Form`.
  llvm::StringRef kind;
  std::vector<llvm::StringRef> keys;
};

llvm::ArrayRef<ScheduleClass> scheduleClasses();

/// Holds what ND4J's configuration cannot say. ND4J skips it.
inline constexpr llvm::StringLiteral ownKey = "sdfuse";

inline constexpr std::pair<llvm::StringLiteral, double TrainingOptions::*> clippingKeys[] = {
    {"clipValue", &TrainingOptions::clipValue},
    {"clipNorm", &TrainingOptions::clipNorm},
    {"clipGlobalNorm", &TrainingOptions::clipGlobalNorm}};

struct RegularizationClass {
  llvm::StringLiteral name, key;
  double TrainingOptions::*coefficient;
};

inline constexpr RegularizationClass regularizationClasses[] = {
    {"L1Regularization", "l1", &TrainingOptions::l1},
    {"L2Regularization", "l2", &TrainingOptions::l2},
    {"WeightDecay", "coeff", &TrainingOptions::weightDecay}};

/// The dtype of the updater's arrays for a variable.
inline DType stateDType(DType variable) {
  return variable == DType::Float64 ? DType::Float64 : DType::Float32;
}

} // namespace sdfuse::samediff
