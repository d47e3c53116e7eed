#include "jit/formats/onnx/Emitter.h"

#include "jit/formats/onnx/Onnx.h"
#include "jit/graph/GraphState.h"

namespace sdfuse::onnx {

Emitter::Emitter(const Graph &graph) : graph(graph), attributes(GraphState::of(graph).context()) {}

Slot Emitter::slotOf(Value value) {
  values.push_back(std::move(value));
  return {0, std::ssize(values) - 1};
}

mlir::Attribute Emitter::numbersOf(llvm::ArrayRef<Slot> slots) {
  auto &captured = recordings.back().captured;
  llvm::SmallVector<int64_t> numbers;
  for (Slot slot : slots) {
    if (slot.isAbsent() || slot.depth == std::ssize(recordings))
      numbers.push_back(slot.index);
    else
      numbers.push_back(
          captured.try_emplace({slot.depth, slot.index}, -2 - std::ssize(captured)).first->second);
  }
  return attributes.getDenseI64ArrayAttr(numbers);
}

Slots Emitter::add(llvm::StringRef op, llvm::ArrayRef<Slot> inputs,
                   llvm::ArrayRef<mlir::NamedAttribute> stepAttributes,
                   std::vector<Step::Result> results) {
  mlir::DictionaryAttr dictionary = attributes.getDictionaryAttr(stepAttributes);
  Slots slots;
  if (recordings.empty()) {
    Step step = {std::string(onnxKind), op.str(), {}, dictionary, std::move(results)};
    for (Slot input : inputs)
      step.inputs.push_back(input.isAbsent() ? Value() : valueAt(input));
    for (const Value &value : addStep(graph, step))
      slots.push_back(slotOf(value));
    return slots;
  }
  Recording &branch = recordings.back();
  branch.steps.push_back(
      attributes.getDictionaryAttr({{"op", attributes.getStringAttr(op)},
                                    {"attributes", dictionary},
                                    {"inputs", numbersOf(inputs)},
                                    {"count", attributes.getI64IntegerAttr(std::ssize(results))}}));
  while (slots.size() < results.size())
    slots.push_back({std::ssize(recordings), branch.numResults++});
  return slots;
}

Slots Emitter::addMissing(llvm::StringRef op, llvm::ArrayRef<Slot> inputs, llvm::StringRef missing,
                          std::vector<Step::Result> results) {
  return add(op, inputs, {{"missing", attributes.getStringAttr(missing)}}, std::move(results));
}

Slots Emitter::addIf(Slot condition, llvm::function_ref<Slots(llvm::StringRef)> branch,
                     std::vector<Step::Result> results) {
  llvm::SmallVector<mlir::NamedAttribute> branches;
  recordings.emplace_back();
  for (llvm::StringRef name : {"then_branch", "else_branch"}) {
    mlir::Attribute outputs = numbersOf(branch(name));
    Recording &recorded = recordings.back();
    branches.emplace_back(
        name, attributes.getDictionaryAttr(
                  {{"steps", attributes.getArrayAttr(recorded.steps)}, {"outputs", outputs}}));
    recorded.steps.clear();
    recorded.numResults = 0;
  }
  Slots inputs = {condition};
  for (auto [depth, index] : recordings.back().captured.keys())
    inputs.push_back({depth, index});
  recordings.pop_back();
  return add("If", inputs, branches, std::move(results));
}

} // namespace sdfuse::onnx
