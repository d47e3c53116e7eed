#include "jit/call/Callable.h"

#include "jit/call/Explain.h"
#include "jit/compile/Compiler.h"
#include "jit/graph/Specialize.h"
#include "jit/support/Fail.h"

namespace sdfuse {

/// The programs of a deferred slice, for the calls that came last.
class Callable::Variants {
public:
  struct Variant {
    std::shared_ptr<const Program> program;
    /// As `Specialization`'s.
    std::vector<size_t> inputs;
  };

  Variants(Slice slice, CompileOptions options)
      : slice(std::move(slice)), options(std::move(options)) {}

  std::shared_ptr<const Variant> variantFor(std::span<const ArrayView> inputs, Caller &caller) {
    std::unique_lock lock(mutex);
    if (const auto *known = cache.find(keyOf(slice, inputs, deciders)))
      return *known;
    Deciders found = deciders;
    lock.unlock();

    caller.willBlock();
    Specialization special = specialize(slice, inputs, found);
    auto variant = std::make_shared<Variant>(special.slice.compile(options), special.inputs);
    std::shared_ptr<const Variant> dropped;
    std::lock_guard relock(mutex);
    deciders.elements.insert(found.elements.begin(), found.elements.end());
    deciders.extents |= found.extents;
    dropped = cache.store(keyOf(slice, inputs, found), variant);
    return variant;
  }

private:
  static constexpr size_t capacity = 16;

  Slice slice;
  CompileOptions options;
  runtime::ForkSafeMutex<> mutex;
  Deciders deciders;
  BoundedCache<std::shared_ptr<const Variant>> cache{capacity};
};

Callable::Callable(const Slice &slice, const CompileOptions &options) : parts(slice.parts()) {
  if (slice.isDeferred()) {
    checkOptions(options);
    slice.refuseWhatIsMissing();
    variants = std::make_unique<Variants>(slice, options);
    // A step may turn out to draw random numbers, which read the graph's count of steps.
    parts.contentsMutex = slice.graph().contentsMutex;
  } else {
    program = slice.compile(options);
  }
  for (const Node &node : llvm::ArrayRef(slice.arguments()).take_front(parts.inputs.size()))
    defaults.push_back(node.contents);
  takesInputsAsGiven = program && llvm::none_of(parts.inputs, std::mem_fn(&TensorInfo::hasDefault));
}

Callable::~Callable() = default;

Callable::Bound Callable::bind(std::span<const ArrayView> inputs, Caller &caller) const {
  llvm::SmallVector<ArrayView, 8> all(inputs.begin(), inputs.end());
  while (all.size() < defaults.size() && defaults[all.size()])
    all.emplace_back();
  if (all.size() != defaults.size())
    failForCount("inputs", parts.inputs, inputs.size());
  for (auto [input, fallback] : llvm::zip(all, defaults))
    if (fallback && input.isAbsent())
      input = fallback->read();
  if (program)
    return {program, all};

  for (auto [info, input] : llvm::zip(parts.inputs, all))
    checkInput(info, input);
  std::shared_ptr<const Variants::Variant> variant = variants->variantFor(all, caller);
  Bound bound{variant->program};
  for (size_t position : variant->inputs)
    bound.inputs.push_back(all[position]);
  return bound;
}

void Callable::callIndirectly(std::span<const ArrayView> inputs, Program::Outputs outputs,
                              Caller &caller) const {
  auto lock = acquire<std::shared_lock>(parts.contentsMutex.get(), caller);
  callLocked(inputs, outputs, caller);
}

void Callable::callLocked(std::span<const ArrayView> inputs, Program::Outputs outputs,
                          Caller &caller) const {
  if (takesInputsAsGiven)
    return program->callLocked(inputs, outputs, caller);
  Bound bound = bind(inputs, caller);
  bound.program->callLocked(bound.inputs, outputs, caller);
}

Explanation Callable::explain(std::optional<std::span<const ArrayView>> inputs) const {
  if (!inputs && program)
    return sdfuse::explain(*program, std::nullopt);
  if (!inputs && !llvm::all_of(parts.inputs, std::mem_fn(&TensorInfo::hasDefault)))
    fail("the kernels depend on the inputs' ranks or elements, so explaining them needs inputs");
  ArrayCollector nobody;
  auto lock = acquire<std::shared_lock>(parts.contentsMutex.get(), nobody);
  Bound bound = bind(inputs.value_or(std::span<const ArrayView>()), nobody);
  lock = {};
  return sdfuse::explain(*bound.program, bound.inputs);
}

} // namespace sdfuse
