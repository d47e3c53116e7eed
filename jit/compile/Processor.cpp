#include "jit/compile/Processor.h"

#include "jit/compile/Host.h"
#include "jit/runtime/Fork.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <map>

namespace sdfuse {
namespace {

using InstructionSets = std::map<std::string, Processor, std::less<>>;

InstructionSets knownInstructionSets() {
  InstructionSets sets{{"armv8-a", {"aarch64-unknown-linux-gnu", "generic", {"+neon"}}}};
  // The levels of the x86-64 psABI, which LLVM knows as models.
  for (const char *level : {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"}) {
    llvm::SmallVector<llvm::StringRef> features;
    llvm::X86::getFeaturesForCPU(level, features, /*NeedPlus=*/true);
    sets[level] = {"x86_64-unknown-linux-gnu", level, {features.begin(), features.end()}};
  }
  return sets;
}

} // namespace

// Neither is ever destroyed, since a thread may compile while the process exits.

const Processor &Processor::host() {
  runtime::ForkDelay delay;
  static const auto &host = *new Processor(detectHost());
  return host;
}

const Processor &Processor::withOnly(std::string_view instructionSet) {
  runtime::ForkDelay delay;
  static const auto &sets = *new InstructionSets(knownInstructionSets());
  auto found = sets.find(instructionSet);
  if (found == sets.end())
    fail("there is no instruction set '{0}'; the choices are {1}", instructionSet,
         llvm::join(llvm::make_first_range(sets), ", "));
  return found->second;
}

std::string_view Processor::architecture() const {
  return llvm::StringRef(triple).split('-').first;
}

bool Processor::has(const std::string &feature) const {
  return llvm::is_contained(features, "+" + feature);
}

std::vector<std::string> Processor::usedFeatures() const {
  constexpr llvm::StringLiteral families[] = {"avx",  "bmi",   "egpr",     "f16c",   "fma",
                                              "gfni", "lzcnt", "movbe",    "popcnt", "sse",
                                              "ssse", "bf16",  "fullfp16", "neon",   "sve"};
  std::vector<std::string> used;
  for (llvm::StringRef feature : features)
    if (feature.consume_front("+") &&
        llvm::any_of(families, [&](llvm::StringRef family) { return feature.starts_with(family); }))
      used.push_back(feature.str());
  return used;
}

} // namespace sdfuse
