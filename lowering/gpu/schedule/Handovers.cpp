#include "lowering/gpu/schedule/Handovers.h"

#include "lowering/linalg/Buffers.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

Handovers::Handovers(const LoopPlan &plan, unsigned numShared) : numShared(numShared) {
  DenseMap<Value, std::optional<Key>> written;
  for (const Sweep &sweep : plan.sweeps) {
    for (const Place &place : sweep.stage->sources.values())
      if (auto writer = written.find(place.buffer); writer != written.end())
        if (!writer->second || writer->second != keyOf(sweep, place))
          reloaded.insert(place.buffer);
    for (const Output *output : sweep.outputs)
      written[output->place.buffer] = keyOf(sweep, output->place);
  }
}

std::optional<Handovers::Key> Handovers::keyOf(const Sweep &sweep, const Place &place) const {
  if (!place.isOperand)
    return std::nullopt;
  Key key{rootBuffer(place.buffer).getAsOpaquePointer(), {}};
  // Shared loops have the same number in every stage.
  for (unsigned loop : place.axisLoops)
    key.second.push_back(loop < numShared ? int64_t{loop} : -1);
  for (const Dimension &own : sweep.own) {
    if ((own.mask() & place.loops).none())
      continue;
    if (own.isSerial())
      return std::nullopt;
    llvm::append_values(key.second, -own.vector, own.threads, own.unroll,
                        own.threads == 1 ? 0 : own.threadStride);
    for (auto [loop, extent] : llvm::zip_equal(own.loops, own.extents))
      llvm::append_values(key.second, llvm::find(place.axisLoops, loop) - place.axisLoops.begin(),
                          extent.valueOr(0));
  }
  return key;
}

void Handovers::keepResult(const Sweep &sweep, const Place &place, ArrayRef<Value> values) {
  if (std::optional<Key> key = keyOf(sweep, place))
    kept[*key].assign(values);
}

void Handovers::keepInput(const Sweep &sweep, const Place &place, ArrayRef<Value> values) {
  // What is loaded inside a loop is gone after it.
  if (llvm::none_of(sweep.own, std::mem_fn(&Dimension::isSerial)))
    keepResult(sweep, place, values);
}

ArrayRef<Value> Handovers::find(const Sweep &sweep, const Place &place) const {
  std::optional<Key> key = keyOf(sweep, place);
  auto found = key ? kept.find(*key) : kept.end();
  return found == kept.end() ? ArrayRef<Value>() : found->second;
}

} // namespace sdfuse::sd::gpu
