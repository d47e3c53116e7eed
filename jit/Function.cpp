#include "sdfuse/Function.h"

#include "jit/Explain.h"

namespace sdfuse {

const std::vector<TensorInfo> &Function::inputs() const { return program->about().inputs; }

const std::vector<TensorInfo> &Function::results() const { return program->about().results; }

std::vector<Array> Function::call(const ArrayViews &inputs) const {
  ArrayCollector collector;
  collector.arrays.reserve(results().size());
  call(inputs, collector);
  return std::move(collector.arrays);
}

void Function::call(const ArrayViews &inputs, const std::vector<MutableView> &outputs) const {
  ArrayCollector unused;
  program->call(inputs, &outputs, unused);
}

void Function::call(std::span<const ArrayView> inputs, Caller &caller) const {
  program->call(inputs, nullptr, caller);
}

Explanation Function::explain() const { return sdfuse::explain(*program, std::nullopt); }

Explanation Function::explain(const ArrayViews &inputs) const {
  return sdfuse::explain(*program, inputs);
}

} // namespace sdfuse
