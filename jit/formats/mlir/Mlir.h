// The .mlir format: one function of named ops, with the rest of the graph in attributes.
// docs/files.md describes it. Files outlive releases, so the meaning of these names never changes.

#pragma once

#include "jit/formats/Format.h"

namespace sdfuse {

bool isMlir(llvm::StringRef bytes);
void readMlir(const Source &source, const Graph &graph);
void writeMlir(const Graph &graph, llvm::raw_ostream &stream);

namespace mlir_format {

inline constexpr int64_t version = 1;

// On the module.
inline constexpr llvm::StringLiteral versionName = "sdfuse.format";
// On the function.
inline constexpr llvm::StringLiteral lossesName = "sdfuse.losses", featuresName = "sdfuse.features",
                                     labelsName = "sdfuse.labels", stepsName = "sdfuse.steps",
                                     seedsName = "sdfuse.seeds", trainingName = "sdfuse.training";
// On an argument.
inline constexpr llvm::StringLiteral nameName = "sdfuse.name", kindName = "sdfuse.kind",
                                     contentsName = "sdfuse.contents";
// On an op.
inline constexpr llvm::StringLiteral namesName = "sdfuse.names";

/// The group of external resources that holds the large arrays.
inline constexpr llvm::StringLiteral resourceGroup = "sdfuse";

inline constexpr std::pair<llvm::StringLiteral, double TrainingOptions::*> numberOptions[] = {
    {"clip_value", &TrainingOptions::clipValue},
    {"clip_norm", &TrainingOptions::clipNorm},
    {"clip_global_norm", &TrainingOptions::clipGlobalNorm},
    {"l1", &TrainingOptions::l1},
    {"l2", &TrainingOptions::l2},
    {"weight_decay", &TrainingOptions::weightDecay}};

inline constexpr std::pair<llvm::StringLiteral, bool TrainingOptions::*> flagOptions[] = {
    {"weight_decay_ignores_rate", &TrainingOptions::weightDecayIgnoresRate},
    {"maximize", &TrainingOptions::maximize}};

} // namespace mlir_format
} // namespace sdfuse
