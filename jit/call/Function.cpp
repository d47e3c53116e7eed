#include "sdfuse/Function.h"

#include "jit/call/Callable.h"

namespace sdfuse {

const std::vector<TensorInfo> &Function::inputs() const { return callable->about().inputs; }

const std::vector<TensorInfo> &Function::results() const { return callable->about().results; }

std::vector<Array> Function::call(const ArrayViews &inputs) const {
  ArrayCollector collector;
  collector.arrays.reserve(results().size());
  call(inputs, collector);
  return std::move(collector.arrays);
}

void Function::call(const ArrayViews &inputs, const std::vector<MutableView> &outputs) const {
  ArrayCollector unused;
  callable->call(inputs, &outputs, unused);
}

void Function::call(std::span<const ArrayView> inputs, Caller &caller) const {
  callable->call(inputs, nullptr, caller);
}

Explanation Function::explain() const { return callable->explain(std::nullopt); }

Explanation Function::explain(const ArrayViews &inputs) const { return callable->explain(inputs); }

} // namespace sdfuse
