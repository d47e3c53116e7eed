#include "sdfuse/Exec.h"

#include "jit/call/Layout.h"
#include "jit/graph/AddOp.h"
#include "jit/graph/Slice.h"
#include "jit/support/Fail.h"
#include "ops/Catalogue.h"

namespace sdfuse {
namespace {

/// After this many shapes, the extents in which an op's calls differ become dynamic.
constexpr size_t maxStaticVariants = 3;
constexpr size_t maxCachedCalls = 256;

using Extents = llvm::SmallVector<int64_t, 16>;

/// One op's call, apart from the data that only the compiled code reads.
class OpCall {
public:
  OpCall(const sd::OpInfo &op, std::span<const ArrayView> inputs, const Arguments &arguments,
         std::string_view target = {})
      : op(op), inputs(inputs), arguments(arguments), target(target) {
    for (auto [index, input] : llvm::enumerate(inputs)) {
      if (input.isAbsent() || isStatic(index))
        continue;
      passed.push_back(input);
      device = std::max(device, input.device);
      llvm::append_range(extents, input.shape);
    }
  }

  /// The same for calls that differ only in `extents`.
  CacheKey key() const {
    CacheKey key;
    key.add(reinterpret_cast<uintptr_t>(&op));
    key.add(static_cast<uint64_t>(device) << 32 | inputs.size());
    key.addList(std::span(target));
    for (auto [index, input] : llvm::enumerate(inputs)) {
      key.add(input.isAbsent() ? 0 : input.shape.size() << 32 | static_cast<uint32_t>(input.dtype));
      if (!input.isAbsent() && isStatic(index)) {
        Array dense(input);
        key.addList(input.shape);
        key.addList(std::span(static_cast<const char *>(dense.data()), dense.bytes()));
      }
    }
    key.addList(std::span(arguments.iargs));
    key.addList(std::span(arguments.targs));
    key.addList(std::span(arguments.dargs));
    for (bool flag : arguments.bargs)
      key.add(flag);
    return key;
  }

  /// Adds the op on placeholders whose shapes are `pattern`, one after the other.
  std::vector<NodeId> addTo(GraphState &graph, llvm::ArrayRef<int64_t> pattern) const {
    auto lock = graph.open();
    // An op that needs to know more must fail, since these programs are not specialized.
    graph.isResolving = true;
    Operands operands;
    for (auto [index, input] : llvm::enumerate(inputs)) {
      if (input.isAbsent()) {
        operands.emplace_back();
        continue;
      }
      checkedBytes(input);
      if (isStatic(index)) {
        operands.emplace_back(input);
        continue;
      }
      Shape shape = pattern.take_front(input.shape.size()).vec();
      pattern = pattern.drop_front(shape.size());
      operands.emplace_back(
          graph.handle(graph.addPlaceholder("input " + std::to_string(index), input.dtype, shape)));
    }
    return addOp(graph, op, operands, arguments);
  }

  std::shared_ptr<const Program> compile(llvm::ArrayRef<int64_t> pattern) const {
    auto graph = std::make_shared<GraphState>();
    auto lock = graph->open();
    Slice slice(*graph, addTo(*graph, pattern));
    CompileOptions options;
    if (!target.empty() || device != onHost)
      options.target = target.empty() ? "cuda:" + std::to_string(device) : std::string(target);
    return llvm::is_contained(pattern, dynamic) ? slice.compile(options)
                                                : slice.compileOnce(options);
  }

  /// The inputs that the compiled code takes, and their shapes one after the other.
  llvm::SmallVector<ArrayView, 8> passed;
  Extents extents;

private:
  bool isStatic(size_t index) const {
    return roleAt(op, arguments, index, inputs.size()) == sd::Role::Static;
  }

  const sd::OpInfo &op;
  std::span<const ArrayView> inputs;
  const Arguments &arguments;
  std::string_view target;
  /// Where the inputs are.
  int device = onHost;
};

struct Variant {
  Extents pattern;
  std::shared_ptr<const Program> program;
};

/// The code for the calls with one key, oldest first.
using Variants = std::vector<Variant>;

/// Compiles for `call`, which none of `variants` serves, and adds the code to them.
void extend(Variants &variants, const OpCall &call) {
  if (variants.size() >= maxStaticVariants) {
    Extents pattern = call.extents;
    for (const Variant &variant : variants)
      for (auto [extent, seen] : llvm::zip(pattern, variant.pattern))
        if (extent != seen)
          extent = dynamic;
    // This throws the call's own error, so that a wrong call changes nothing.
    auto graph = std::make_shared<GraphState>();
    call.addTo(*graph, call.extents);
    variants.resize(maxStaticVariants);
    try {
      variants.push_back({pattern, call.compile(pattern)});
      return;
    } catch (const Error &) {
      // The op needs to know one of those extents, so the oldest shape makes room.
      variants.erase(variants.begin());
    }
  }
  variants.push_back({call.extents, call.compile(call.extents)});
}

/// Never destroyed, since ops may run while the process exits.
BoundedCache<Variants> &cachedCalls() {
  static auto &cache = *new BoundedCache<Variants>(maxCachedCalls);
  return cache;
}

std::shared_ptr<const Program> programFor(const OpCall &call, Caller &caller) {
  static constinit runtime::ForkSafeMutex<> mutex;
  CacheKey key = call.key();
  Variants variants;
  {
    std::lock_guard lock(mutex);
    if (const Variants *known = cachedCalls().find(key)) {
      for (const Variant &variant : *known)
        if (fits(call.extents, variant.pattern))
          return variant.program;
      variants = *known;
    }
  }
  caller.willBlock();
  extend(variants, call);
  Variants dropped;
  std::lock_guard lock(mutex);
  dropped = cachedCalls().store(key, variants);
  return variants.back().program;
}

/// Makes inputs of an updater's arguments, since its rate and iteration change with every step.
/// Returns the arguments that are left.
Arguments passAsInputs(const sd::OpInfo &updater, const Arguments &arguments,
                       llvm::SmallVectorImpl<ArrayView> &inputs) {
  llvm::ArrayRef targs(arguments.targs);
  llvm::ArrayRef iargs(arguments.iargs);
  while (inputs.size() < updater.operands.size()) {
    const sd::OperandInfo &next = updater.operands[inputs.size()];
    if (next.role == sd::Role::Scalar && !targs.empty())
      inputs.push_back({&targs.consume_front(), DType::Float64});
    else if (next.name == "iteration" && iargs.size() == 1 && iargs[0] >= 0)
      inputs.push_back({&iargs.consume_front(), DType::Int64});
    else
      break;
  }
  return {iargs.vec(), targs.vec(), arguments.bargs, arguments.dargs};
}

void exec(std::string_view name, std::span<const ArrayView> inputs, const Arguments &arguments,
          Program::Outputs outputs, Caller &caller, std::string_view target) {
  auto run = [&](const OpCall &call) {
    programFor(call, caller)->call(call.passed, outputs, caller);
  };
  const sd::OpInfo &op = opNamed(name);
  if (!isUpdater(op))
    return run({op, inputs, arguments, target});
  llvm::SmallVector<ArrayView, 12> extended(inputs.begin(), inputs.end());
  Arguments rest = passAsInputs(op, arguments, extended);
  run({op, extended, rest, target});
}

} // namespace

std::vector<std::string> opNames() {
  std::vector<std::string> names;
  for (const sd::OpInfo &op : sd::catalogue())
    names.push_back(op.name.str());
  return names;
}

OpDescription describeOp(std::string_view name) {
  const sd::OpInfo &op = opNamed(name);
  return {.name = op.name.str(),
          .aliases = std::vector<std::string>(op.aliases.begin(), op.aliases.end()),
          .tensorflowName = op.tensorflowName.str(),
          .onnxName = op.onnxName.str(),
          .numResults = op.numResults};
}

std::vector<TensorInfo> resultTypes(std::string_view name, const ArrayViews &inputs,
                                    const Arguments &arguments) {
  OpCall call(opNamed(name), inputs, arguments);
  auto graph = std::make_shared<GraphState>();
  std::vector<TensorInfo> types;
  for (NodeId id : call.addTo(*graph, call.extents))
    types.push_back(graph->nodes()[id].info());
  return types;
}

std::vector<Array> execOp(std::string_view name, const ArrayViews &inputs,
                          const Arguments &arguments, std::string_view target) {
  ArrayCollector collector;
  execOp(name, inputs, arguments, collector, target);
  return std::move(collector.arrays);
}

void execOp(std::string_view name, const ArrayViews &inputs, const Arguments &arguments,
            const std::vector<MutableView> &outputs, std::string_view target) {
  ArrayCollector unused;
  exec(name, inputs, arguments, &outputs, unused, target);
}

void execOp(std::string_view name, std::span<const ArrayView> inputs, const Arguments &arguments,
            Caller &caller, std::string_view target) {
  exec(name, inputs, arguments, nullptr, caller, target);
}

} // namespace sdfuse
