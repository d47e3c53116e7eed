#include "jit/call/Overlaps.h"

#include "jit/call/Layout.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/STLExtras.h"

namespace sdfuse {
namespace {

struct Target {
  AddressRange range;
  size_t result;
};

using Targets = llvm::SmallVector<Target, 32>;

void addTarget(Targets &targets, const ArrayView &view, size_t result) {
  if (AddressRange range = addressRange(view); !range.empty())
    targets.push_back({range, result});
}

void addOutputs(Targets &targets, const std::vector<MutableView> &outputs,
                const std::vector<TensorInfo> &results) {
  if (outputs.size() != results.size())
    failForCount("outputs", results, outputs.size());
  for (auto [result, output] : llvm::enumerate(llvm::map_range(outputs, readOnly))) {
    checkedBytes(output);
    if (mayOverlapItself(output))
      fail("the output '{0}' overlaps itself", results[result].name);
    addTarget(targets, output, result);
  }
}

void sortAndRefuseOverlaps(Targets &targets, const Program::Parts &parts) {
  std::ranges::sort(targets, {}, [](const Target &target) { return target.range.start(); });
  for (auto [lower, upper] : llvm::zip(targets, llvm::drop_begin(targets))) {
    if (!lower.range.intersects(upper.range))
      continue;
    auto [first, second] = std::minmax(lower.result, upper.result);
    size_t returned = parts.results.size();
    auto nameOf = [&](size_t result) {
      return result < returned ? parts.results[result].name : parts.updates[result - returned].name;
    };
    fail("the {0} '{1}' and '{2}' overlap", first < returned ? "outputs" : "updated arrays",
         nameOf(first), nameOf(second));
  }
}

} // namespace

llvm::SmallBitVector findDetours(const Program::Parts &parts, const Signature &signature,
                                 std::span<const ArrayView> inputs, Program::Outputs outputs) {
  llvm::SmallBitVector detours(signature.results.size());
  auto mayOverwrite = [&](size_t result, size_t argument) {
    return llvm::is_contained(signature.results[result].mayOverwrite, argument);
  };

  // The graph's own memory overlaps nothing, so only the caller's counts.
  Targets targets;
  if (outputs)
    addOutputs(targets, *outputs, parts.results);
  for (auto [index, update] : llvm::enumerate(parts.updates)) {
    size_t result = parts.results.size() + index;
    if (!mayOverwrite(result, update.argument))
      detours.set(result);
    if (const Array *memory = parts.stored[update.argument - inputs.size()]->borrowed())
      addTarget(targets, *memory, result);
  }
  if (targets.empty())
    return detours;
  sortAndRefuseOverlaps(targets, parts);

  auto noteRead = [&](const ArrayView &view, size_t argument) {
    AddressRange read = addressRange(view);
    auto *target = llvm::partition_point(
        targets, [&](const Target &each) { return each.range.end() <= read.start(); });
    for (; target != targets.end() && target->range.intersects(read); ++target)
      if (target->range != read || !mayOverwrite(target->result, argument))
        detours.set(target->result);
  };
  for (auto [argument, input] : llvm::enumerate(inputs))
    noteRead(input, argument);
  for (auto [position, array] : llvm::enumerate(parts.stored))
    if (const Array *memory = array->borrowed())
      noteRead(*memory, inputs.size() + position);
  return detours;
}

} // namespace sdfuse
